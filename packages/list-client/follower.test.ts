import { expect, onTestFinished, test } from 'vitest'
import { eventually, family, READ, service } from '../../test/support/service.js'
import { generateKey, Verifier } from '../core/index.js'
import { followRevocations } from './follower.js'

async function verifierOf({ url, publisher, home }, { trust }, options) {
  const { clock } = home.options
  const revocations = await followRevocations(url, { publisher, clock, ...options })
  onTestFinished(() => revocations.close())
  const verifier = new Verifier({ trust, revocations, clock })
  return { revocations, code: ({ credential }) => verifier.check(credential, READ).code }
}

test("one verifier's revocation holds there at once, and is pushed to another", async () => {
  const tree = await family()
  const { lead, coder, helper, sibling } = tree
  const api = await service({ trust: tree.trust })
  const [here, there] = [await verifierOf(api, tree), await verifierOf(api, tree)]
  expect(there.code(helper)).toBe('allowed')
  expect(await here.revocations.revoke(lead.signer, { token: coder.token })).toEqual({ state: 'delivered' })
  expect(here.code(helper)).toBe('revoked')
  await eventually(() => there.code(helper)).toBe('revoked')
  expect(there.code(sibling)).toBe('allowed')
  await here.revocations.revoke(lead.signer, { token: sibling.token, claim: 'scope:read' })
  await eventually(() => there.code(sibling)).toBe('revoked')
  await here.revocations.revoke(lead.signer, { key: lead.signer.publicKey, token: lead.token })
  await eventually(() => there.code(lead)).toBe('revoked')
})

test('without the service it works until the list expires, queues, and recovers unaided', async () => {
  const tree = await family()
  const { lead, coder, sibling, trust } = tree
  const api = await service({ trust, listTtl: 100 })
  const { revocations, code } = await verifierOf(api, tree)
  await api.close()
  const late = await verifierOf(api, tree)
  expect(await revocations.revoke(lead.signer, { token: coder.token })).toMatchObject({ state: 'queued' })
  expect([code(coder), code(sibling), late.code(sibling)]).toEqual(['revoked', 'allowed', 'stale_revocations'])
  api.home.advance(100)
  expect(code(sibling)).toBe('stale_revocations')
  await service({ trust, port: api.port }, api.home)
  await eventually(() => [code(sibling), late.code(coder), revocations.queued]).toEqual(['allowed', 'revoked', 0])
})

test('a list is renewed before it expires', async () => {
  const tree = await family()
  const api = await service({ listTtl: 100 })
  const { revocations } = await verifierOf(api, tree)
  const { expires } = revocations.seen
  api.home.advance(26)
  await eventually(() => revocations.seen.expires).toBeGreaterThan(expires + 25)
})

test('it refuses the wrong publisher, an older list than an earlier run saw, and a signer with no right', async () => {
  const tree = await family()
  const api = await service({ trust: tree.trust })
  const { revocations, code } = await verifierOf(api, tree)
  const refusal = (options) => verifierOf(api, tree, options).catch((error) => error.code)
  expect(await refusal({ publisher: generateKey().publicKey })).toBe('untrusted_publisher')
  expect(await refusal({ seen: { ...revocations.seen, sequence: 1 } })).toBe('older_list')
  await expect(revocations.revoke(tree.helper.signer, { token: tree.coder.token })).rejects.toThrow(/not that token's/)
  expect(code(tree.coder)).toBe('allowed')
})

test('an earlier run may have heard from a replica that signed the same list later', async () => {
  const tree = await family()
  const api = await service({ trust: tree.trust })
  api.home.advance(300)
  const { seen } = (await verifierOf(await service({}, api.home), tree)).revocations
  expect((await verifierOf(api, tree, { seen })).code(tree.coder)).toBe('allowed')
})
