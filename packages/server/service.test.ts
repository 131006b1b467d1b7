import { once } from 'node:events'
import net from 'node:net'
import { describe, expect, test } from 'vitest'
import { passDays } from '../../test/support/days.js'
import { eventually, family, READ, service } from '../../test/support/service.js'
import { sha256Hex } from '../core/bytes.js'
import { draftMessage } from '../core/format/draft.js'
import { PAGE_ENTRIES } from '../core/format/revocation-list.js'
import { REVOCATION, signRevocation } from '../core/format/signed-revocation.js'
import { generateKey, issue } from '../core/index.js'
import { revoke } from '../guard/revocation/revoke.js'

async function setUp(options) {
  const tree = await family()
  return { ...tree, api: await service({ trust: tree.trust, ...options }) }
}

/** Skips the checks that `signRevocation` makes. */
function byHand(signer, { id, chain }) {
  const { toBeSigned, seal } = draftMessage(REVOCATION, { signer: signer.publicKey, link: id })
  return ['caprevoke1', ...chain.texts, seal(signer.sign(toBeSigned))].join('.')
}

describe('taking revocations', () => {
  test('from the issuer, once, and it reaches descendants and nobody else', async () => {
    const { api, lead, coder, helper, sibling } = await setUp()
    expect(await api.submit(byHand(lead.signer, coder))).toEqual({ status: 200, added: true })
    expect(await api.revoke(coder.signer, coder)).toEqual({ status: 200, added: false })
    expect(await api.pages()).toMatchObject([{ latest: 1, entries: [{ target: coder.id }], publisher: api.publisher }])
    const codes = await Promise.all([lead, coder, helper, sibling].map(api.authorize))
    expect(codes).toEqual(['allowed', 'revoked', 'revoked', 'allowed'])
  })

  test('not from a sibling, a descendant, a stranger or an unknown root', async () => {
    const { api, coder, helper, sibling } = await setUp()
    for (const signer of [sibling.signer, helper.signer, generateKey()]) {
      expect(await api.submit(byHand(signer, coder))).toMatchObject({ status: 403, code: 'not_yours' })
    }
    const other = await family()
    expect(await api.revoke(other.root, other.coder)).toMatchObject({ status: 403, code: 'untrusted_root' })
    expect(await api.listed()).toEqual([])
  })

  test('of a claim, and of a key by itself', async () => {
    const { api, lead, coder, helper, sibling } = await setUp()
    await api.revoke(lead.signer, coder, 'scope:read')
    await api.submit(await signRevocation(sibling.signer, { key: sibling.signer.publicKey, token: sibling.token }))
    expect(await Promise.all([lead, helper, sibling].map(api.authorize))).toEqual(['allowed', 'revoked', 'revoked'])
  })

  test('a holder cannot flood the list, nor stop others from revoking', async () => {
    const { api, lead, coder, sibling, child } = await setUp({ quota: 1 })
    const statuses = []
    for (let count = 0; count < 70; count++) {
      const puppet = await child(coder, 'puppet')
      for (const signer of [coder.signer, puppet.signer]) statuses.push((await api.revoke(signer, puppet)).status)
    }
    expect((await api.listed()).length).toBe(63)
    expect(statuses.slice(-2)).toEqual([429, 429])
    expect((await api.revoke(sibling.signer, sibling)).added).toBe(true)
    expect((await api.revoke(lead.signer, coder)).added).toBe(true)
  })

  test('a chain that has expired keeps its quota', async () => {
    const { api, coder, child } = await setUp({ quota: 1 })
    const [first, second] = [await child(coder, 'first'), await child(coder, 'second')]
    expect((await api.revoke(coder.signer, first)).added).toBe(true)
    passDays(api.home, 20)
    expect((await api.revoke(coder.signer, second)).code).toBe('quota_spent')
  })

  test('a chain whose root is revoked adds nothing', async () => {
    const { api, root, coder } = await setUp()
    await api.submit(await signRevocation(root, { key: root.publicKey }))
    expect(await api.revoke(root, coder)).toEqual({ status: 200, added: false })
    expect(await api.listed()).toEqual([root.publicKey])
  })
})

describe('the list', () => {
  test("has an ETag, deltas and its workspace's own revocations, and drops what has expired", async () => {
    const { api, root, lead, coder, child } = await setUp()
    const get = (etag = '') => fetch(`${api.url}/v1/revocations`, { headers: { 'if-none-match': etag } })
    const etag = (await get()).headers.get('etag')
    expect((await get(etag)).status).toBe(304)
    await api.revoke(root, await child(lead, 'brief', { ttl: 60 }))
    expect((await get(etag)).status).toBe(200)
    revoke(api.home.workspace, { token: coder.id })
    await eventually(() => api.pages('?after=1')).toMatchObject([{ after: 1, entries: [{ target: coder.id }] }])
    expect(await api.pages('?after=1&log=another')).toMatchObject([{ after: 0, latest: 2 }])
    expect(await api.pages('?after=7')).toMatchObject([{ after: 2, latest: 2 }])
    api.home.advance(1000)
    await eventually(api.listed).toEqual([coder.id])
  })

  test('comes in pages when it is long', async () => {
    const { api } = await setUp()
    const { db, revocations } = api.home.workspace.store
    const ids = Array.from({ length: 2 * PAGE_ENTRIES }, (_, index) => sha256Hex(String(index)))
    db.transaction(() => ids.map((target) => revocations.add({ kind: 'link', target })))
    await eventually(async () => (await api.pages()).map(({ through }) => through)).toEqual([4096, 8192])
    expect(await api.listed()).toEqual(ids)
  })
})

describe('/v1/authorize', () => {
  test('spends the nonce, and a budget that the subtree shares', async () => {
    const { api, lead, child } = await setUp()
    const limited = await child(lead, 'limited', { maxUses: 2 })
    const presentation = await api.present(limited)
    expect(await api.ask(presentation)).toMatchObject({ status: 200, authorized: true, agent: 'limited' })
    expect(await api.ask(presentation)).toMatchObject({ status: 403, authorized: false, code: 'replayed' })
    const below = await child(limited, 'below')
    expect([await api.authorize(below), await api.authorize(below)]).toEqual(['allowed', 'budget_spent'])
  })

  test('takes only a presentation for this request, audience and context, and logs no secret', async () => {
    const { api, lead, coder, child } = await setUp()
    const code = async (text, more) => (await api.ask(text, more)).code
    const admin = { ...READ, scope: 'admin' }
    for (const text of [coder.token, coder.credential]) expect(await code(text)).toBe('bad_proof')
    expect(await code(await api.present(coder), { audience: 'another' })).toBe('bad_proof')
    expect(await code(await api.present(coder), { request: admin })).toBe('bad_proof')
    expect(await code(await api.present(coder, admin), { request: admin })).toBe('not_granted')
    const bound = await child(lead, 'bound', { context: { swarm: '1' } })
    expect(await api.authorize(bound)).toBe('wrong_context')
    expect(await code(await api.present(bound), { context: { swarm: '1' } })).toBe('allowed')
    expect(JSON.stringify(api.logged)).not.toContain(coder.signer.exportSeed())
  })

  test("the publisher's key cannot mint", async () => {
    const { api } = await setUp()
    const minted = await issue(api.home.workspace.keyring.signer('publisher'), { agent: 'a', allow: ['read memory:*'] })
    expect(await api.authorize(minted)).toBe('untrusted_root')
  })
})

describe('running it', () => {
  test('every path in its description answers', async () => {
    const { api, root, coder } = await setUp()
    await api.revoke(root, coder)
    const get = (path) => fetch(api.url + path)
    const { paths } = await (await get('/openapi.json')).json()
    for (const [path, methods] of Object.entries(paths)) {
      if (methods.get) expect((await get(path)).status).toBe(path === '/v1/forward-auth' ? 403 : 200)
      if (methods.post) expect(await api.post(path, {})).toMatchObject({ status: 400, code: 'malformed' })
    }
    expect(await (await get('/metrics')).text()).toMatch(/^capchain_revocations_total 1$/m)
    const { keys } = await (await get('/.well-known/jwks.json')).json()
    expect(keys.filter(({ purpose }) => purpose === 'publisher')).toMatchObject([{ x: api.publisher }])
    expect(keys.filter((key) => 'd' in key || 'seed' in key)).toEqual([])
    expect([(await get('/nothing')).status, (await get('/v1/revocations?after=-1')).status]).toEqual([404, 400])
  })

  test('it limits bodies', async () => {
    const { api } = await setUp()
    expect(await api.submit('x'.repeat(300_000))).toMatchObject({ status: 413, code: 'too_large' })
    expect((await fetch(`${api.url}/v1/authorize`, { method: 'POST', body: '{' })).status).toBe(400)
  })

  test('it limits the rate, but not of an unchanged list', async () => {
    const { api } = await setUp({ rate: 2 })
    await api.pages()
    const burst = (path) => Promise.all(Array.from({ length: 20 }, async () => (await fetch(api.url + path)).status))
    expect(await burst('/healthz')).toContain(429)
    expect(new Set(await burst('/v1/revocations'))).toEqual(new Set([200]))
  })

  test('it limits connections', async () => {
    const { api } = await setUp({ maxConnections: 1 })
    const first = net.connect(api.port, '127.0.0.1')
    await once(first, 'connect')
    await once(net.connect(api.port, '127.0.0.1').resume(), 'close')
    expect(first.destroyed).toBe(false)
    first.destroy()
  })

  test('it says when its port is taken', async () => {
    const { api } = await setUp()
    await expect(service({ port: api.port })).rejects.toMatchObject({ code: 'cannot_listen' })
  })
})
