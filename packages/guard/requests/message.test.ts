import { describe, expect, test } from 'vitest'
import { orders, rich, tables } from '../../../test/support/requests.js'
import { outcome, team } from '../../../test/support/team.js'
import { generateKey } from '../../core/index.js'
import { signAccessRequest } from './message.js'

describe('the message', () => {
  test('is accepted once, in its time, from the holder of the key, where the token was given', async () => {
    const { guard, worker, advance } = await team(tables, rich)
    const holder = await worker.holder()
    const sign = (by = holder) => signAccessRequest(by, orders, guard.workspace.now())
    const codeOf = async (text) => (await guard.answer(text)).code
    const [first, late] = [await sign(), await sign()]
    expect(await codeOf(`\uFEFF${first}\r\n`)).toBe('allowed')
    expect(await codeOf(first)).toBe('replayed')
    expect(await codeOf(await sign({ id: holder.id, signer: generateKey() }))).toBe('bad_proof')
    expect((await (await team(tables)).guard.answer(late)).code).toBe('unknown_agent')
    advance(60)
    expect(await codeOf(late)).toBe('bad_proof')
    const proof = (await holder.present({ audience: 'a', request: {} })).split('.').at(-1)
    for (const text of [undefined, '', holder.token, `caprequest1.${proof}`, first.slice(0, -4), 'x'.repeat(1e6)]) {
      expect(await codeOf(text)).toBe('malformed')
    }
  })

  test.each([
    {},
    { allow: 'read table:a' },
    { ...orders, purpose: 'a\nb' },
    { ...orders, maxUses: -1 },
    { ...orders, life: 1 },
  ])('%j is an error before it is sent', async (ask) =>
    expect(await outcome((await team(tables)).worker.request(ask))).toBe('invalid_input'),
  )
})
