import { expect, test } from 'vitest'
import { credentialOf, forge, NOW, READ, WRITE } from '../../../test/support/forge.mjs'
import { generateKey, inspect, issue, RevocationSet } from '../../core/index.js'
import { EffectiveRights } from '../../core/verify/effective-rights.js'
import { usableRights } from './usable-rights.js'

const rightsOf = (chain, revocations = new RevocationSet(), now = chain.leaf.notBefore) =>
  usableRights(EffectiveRights.ofUnverified(chain, revocations, now))

const whole = (...rules) => rules.map((rule) => ({ rule, within: [] }))

test('a link that claims more than its parent has shows only what the chain leaves', () => {
  const links = forge(
    { agent: 'lead', allow: [[WRITE, 'file', ['/srv/src/**']]] },
    { agent: 'coder', allow: [[READ | WRITE, 'file', ['/srv/**']]] },
  )
  expect(rightsOf(inspect(credentialOf(links)), undefined, NOW)).toEqual({
    allow: whole('write file:/srv/src/**'),
    deny: [],
  })
})

test("a superior's condition and revoked claims show on the rights below", async () => {
  const allow = [{ rule: 'read table:*', where: { max_rows: { max: 10 } } }, 'read memory:*', 'write file:/srv/**']
  const lead = await issue(generateKey(), { agent: 'lead', allow })
  const { chain } = await lead.delegate({ agent: 'coder', allow: ['read table:prices', 'read memory:a', allow[2]] })
  const revocations = new RevocationSet()
    .addClaim(lead.id, 'resource:memory:*')
    .addClaim(lead.id, 'write file:/srv/pay/**')
  expect(rightsOf(chain, revocations)).toEqual({
    allow: whole(expect.stringMatching(/^read table:prices where max_rows/), 'write file:/srv/**'),
    deny: [{ rule: 'write file:/srv/pay/**', by: undefined, isRevoked: true }],
  })
  expect(rightsOf(chain, revocations.addClaim(lead.id, 'scope:write')).allow).toHaveLength(1)
})

test('two patterns that overlap are both shown', () => {
  const only = (pattern) => ({ allow: [[WRITE, 'file', ['/srv/**']]], deny: [[WRITE, 'file', ['/**'], [pattern]]] })
  const links = forge({ agent: 'lead', ...only('/srv/src/**') }, { agent: 'coder', ...only('/srv/**/*.ts') })
  const allow = [{ rule: 'write file:/srv/**/*.ts', within: [['write file:/srv/src/**']] }]
  expect(rightsOf(inspect(credentialOf(links)), undefined, NOW).allow).toEqual(allow)
})

test('a rule that is handed on with its own exceptions keeps them once', async () => {
  const allow = [{ rule: 'read file:/tmp/**', except: ['file:/tmp/own/**'] }]
  const { chain } = await (await issue(generateKey(), { agent: 'lead', allow })).delegate({ agent: 'coder', allow })
  expect(rightsOf(chain).allow).toEqual(whole('read file:/tmp/** except file:/tmp/own/**'))
})
