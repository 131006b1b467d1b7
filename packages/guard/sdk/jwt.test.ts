import { createLocalJWKSet, decodeJwt, jwtVerify } from 'jose'
import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { temporaryGuard } from '../../../test/support/team.js'
import { nameRule } from '../../core/rules/claim.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { searchAudit } from '../../store/audit-search.js'
import { grant } from '../agents/grant.js'
import { revoke } from '../revocation/revoke.js'
import { readTrustJwks } from '../workspace/trust-file.js'
import { exportJwt } from './jwt.js'

function setUp(policy = {}) {
  const { workspace } = project({ policy })
  const rules = (list = []) => list.map(parseRule)
  const mint = (agent, { allow, deny, ...rest }) =>
    grant(workspace, { agent, isNew: true, allow: rules(allow), deny: rules(deny), ...rest })
  return { workspace, mint, claims: async (agent, options) => decodeJwt(await exportJwt(workspace, agent, options)) }
}

test('a JWT verifies against trust.json, nests the delegation, is short and is recorded', async () => {
  const { workspace, mint } = setUp()
  await mint('lead', { allow: ['read,write memory:*'] })
  await mint('coder', { from: 'lead', allow: ['read memory:notes'], task: 'T-7' })
  const jwt = await exportJwt(workspace, 'coder', { audience: 'api', ttl: '1h' })
  const { payload } = await jwtVerify(jwt, createLocalJWKSet(readTrustJwks(workspace.location)), { audience: 'api' })
  expect(payload).toMatchObject({ sub: 'coder', allow: ['read memory:notes'], task: 'T-7', exp: payload.iat + 300 })
  expect(payload.act).toEqual({ sub: 'coder', act: { sub: 'lead' } })
  const [entry] = searchAudit(workspace.store.db, { pattern: payload.jti })
  expect(entry).toMatchObject({ agent: 'coder', accesses: ['read memory:notes'] })
  revoke(workspace, { agent: 'lead' })
  await expect(exportJwt(workspace, 'coder')).rejects.toThrow('revoked')
})

test("it keeps to the chain's end and audience", async () => {
  const { mint, claims } = setUp()
  const { chain } = await mint('a', { allow: ['read memory:*'], ttl: 20, audience: 'api' })
  expect(await claims('a')).toMatchObject({ exp: chain.expires, aud: 'api' })
  await expect(claims('a', { audience: 'other' })).rejects.toThrow('only for api')
})

test.each([
  [{ allow: ['read file:/a/**', 'read file:/b/**'], deny: ['read file:/A/x/*.pem'] }, ['read file:/b/**']],
  [{ allow: ['read,write file:/a/**'], deny: ['write file:/**/.env'] }, ['read file:/a/**']],
  [{ allow: [{ rule: 'read memory:*', except: ['memory:secret'] }, 'read tasks:1'] }, ['read tasks:1']],
  [{ allow: [{ rule: 'read table:*', where: { max_rows: { max: 5 } } }] }, []],
  [{ allow: ['write file:/**'], deny: [{ rule: 'write file:/**', except: ['file:/a/**'] }] }, ['write file:/a/**']],
  [{ allow: ['execute cmd:git', 'execute cmd:git log'], deny: ['execute cmd:git push'] }, ['execute cmd:git log']],
  [{ allow: ['read memory:*'], maxUses: 5 }, []],
  [{ allow: ['read memory:*'], context: { swarm: '1' } }, []],
])('of %j it claims only %j', async (terms, allow) => {
  const { mint, claims } = setUp()
  await mint('a', terms)
  expect((await claims('a')).allow).toEqual(allow)
})

test('a role under a narrower ancestor gets what both allow', async () => {
  const { mint, claims } = setUp({ roles: { coder: { allow: ['read,write file:/srv/**', 'read memory:*'] } } })
  await mint('lead', { allow: ['read file:/srv/app/**', 'read file:/etc/**'] })
  await mint('coder', { from: 'lead', role: 'coder' })
  expect((await claims('coder')).allow).toEqual(['read file:/srv/app/**'])
})

test('a revoked claim is left out, with the rules that it brought', async () => {
  const { workspace, claims } = setUp({ capabilities: { notes: ['read memory:*'] } })
  const allow = [nameRule('capability', 'notes'), parseRule('read,write tasks:*')]
  const { chain } = await grant(workspace, { agent: 'a', allow })
  expect(await claims('a')).toMatchObject({
    scope: 'capability:notes',
    allow: expect.arrayContaining(['read memory:*']),
  })
  for (const claim of ['capability:notes', 'scope:write']) {
    workspace.store.revocations.add({ kind: 'claim', target: chain.leaf.id, claim })
  }
  const { scope, allow: left } = await claims('a')
  expect([scope, left]).toEqual([undefined, ['read tasks:*']])
})

test("a chain from elsewhere claims nothing that this workspace's policy denies or excludes", async () => {
  const { guard } = temporaryGuard({})
  const policy = { deny: ['read table:users'], exclusive: [['read table:cards', 'read url:*']] }
  const here = temporaryGuard(policy, { trust: guard.trust }).guard
  const allow = ['read table:users', 'read table:orders', 'read table:cards', 'read url:https://example.org']
  here.join(await (await guard.spawn({ agent: 'guest', allow })).holder(), guard.answer)
  expect(decodeJwt(await exportJwt(here.workspace, 'guest')).allow).toEqual(['read table:orders'])
})
