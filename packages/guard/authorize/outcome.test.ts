import { expect, test } from 'vitest'
import { enforce } from './outcome.js'

const denial = (code, more = {}) => ({ allowed: false, code, ...more })
const DOUBT = denial('cannot_tell', { promptable: true })
const ENFORCED = { waiver: undefined, isHosted: true, canAsk: true }

test('a call with no denial is authorized, and nothing was waived', () => {
  expect(enforce([], { ...ENFORCED, waiver: 'pause' })).toMatchObject({
    authorized: true,
    ask: false,
    waived: undefined,
  })
})

test('the person is asked only if the door can ask and every denial is a doubt', () => {
  expect(enforce([DOUBT], ENFORCED)).toMatchObject({ authorized: false, ask: true })
  expect(enforce([DOUBT], { ...ENFORCED, canAsk: false }).ask).toBe(false)
  expect(enforce([DOUBT, denial('not_granted')], ENFORCED)).toMatchObject({
    ask: false,
    denial: { code: 'not_granted' },
  })
})

test.each([
  [denial('denied_by_rule'), false, true],
  [denial('denied_by_rule', { nonOverridable: true }), true, false],
  [denial('expired'), true, true],
  [denial('expired'), false, false],
  ...['revoked', 'protected', 'bad_proof', 'replayed', 'internal_error'].map((code) => [denial(code), true, false]),
])('a pause, for %j and a hosted caller %s, authorizes: %s', (given, isHosted, authorized) => {
  const outcome = enforce([denial('not_granted'), given], { waiver: 'pause', isHosted, canAsk: false })
  expect(outcome).toMatchObject({ authorized, denial: given, waived: authorized ? 'pause' : undefined })
})
