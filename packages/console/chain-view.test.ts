import { expect, test } from 'vitest'
import { credentialOf, forge, NOW, READ, WRITE } from '../../test/support/forge.mjs'
import { generateKey, inspect, issue, RevocationSet } from '../core/index.js'
import { EffectiveRights } from '../core/verify/effective-rights.js'
import { viewOfLinks, viewOfToken } from './chain-view.js'

const viewOf = (chain, now, revocations = new RevocationSet()) =>
  viewOfToken(EffectiveRights.ofUnverified(chain, revocations, now))

test('a link that claims more than its parent has shows only what the chain leaves', () => {
  const links = forge(
    { agent: 'lead', allow: [[WRITE, 'file', ['/srv/src/**']]] },
    { agent: 'coder', allow: [[READ | WRITE, 'file', ['/srv/**']]] },
  )
  const cut = { by: 'lead', code: 'not_granted' }
  expect(viewOf(inspect(credentialOf(links)), NOW).rights).toEqual([
    { rule: 'read file:/srv/**', cut, within: [] },
    { rule: 'write file:/srv/**', cut, within: ['write file:/srv/src/**'] },
  ])
})

test("a superior's condition and a revoked claim show on the rights below", async () => {
  const allow = [{ rule: 'read table:*', where: { max_rows: { max: 10 } } }, 'read memory:*']
  const lead = await issue(generateKey(), { agent: 'lead', allow })
  const { chain } = await lead.delegate({ agent: 'coder', allow: ['read table:prices', 'read memory:notes'] })
  const revocations = new RevocationSet()
  revocations.addClaim(lead.id, 'resource:memory:*')
  expect(viewOf(chain, chain.leaf.notBefore, revocations).rights).toEqual([
    { rule: 'read table:prices', within: [expect.stringMatching(/^read table:\* where max_rows/)] },
    { rule: 'read memory:notes', cut: { by: 'lead', code: 'revoked' }, within: [] },
  ])
})

test('each link lists only what it took away itself', async () => {
  const deny = ['read file:/srv/.env']
  const lead = await issue(generateKey(), { agent: 'lead', allow: ['read,write file:/srv/**'], deny, ttl: '1h' })
  const terms = { allow: ['read file:/srv/**'], deny: [...deny, 'read file:/srv/key'], maxUses: 5, maxDepth: 0 }
  const { chain } = await lead.delegate({ agent: 'reader', ttl: '10m', ...terms })
  expect(viewOfLinks(chain)).toMatchObject([
    { dropped: [], denied: deny, limits: [] },
    {
      dropped: ['write file:/srv/**'],
      denied: ['read file:/srv/key'],
      limits: [expect.stringMatching(/^ends (50m|49m \d+s) sooner$/), 'at most 5 calls', 'cannot delegate'],
    },
  ])
})

test('a rule that is handed on with its own exceptions is not narrowed', async () => {
  const allow = [{ rule: 'read,write file:/tmp/**', except: ['file:/tmp/own/**'] }]
  const lead = await issue(generateKey(), { agent: 'lead', allow })
  const { chain } = await lead.delegate({ agent: 'coder', allow })
  expect(viewOf(chain, chain.leaf.notBefore).rights).toEqual(
    ['read', 'write'].map((scope) => ({ rule: `${scope} file:/tmp/** except file:/tmp/own/**`, within: [] })),
  )
})
