import { describe, expect, test, vi } from 'vitest'
import { passDays } from '../../../test/support/days.js'
import { project } from '../../../test/support/project.js'
import { eventually, family, service } from '../../../test/support/service.js'
import { sha256Hex } from '../../core/bytes.js'
import { PAGE_ENTRIES, signPage } from '../../core/format/revocation-list.js'
import { generateKey, Holder, PrivateKey } from '../../core/index.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { StoredLog } from '../../store/revocation-log.js'
import { grant } from '../agents/grant.js'
import { importToken } from '../agents/tokens.js'
import { trustKeys } from '../keys/trust.js'
import { deliver } from './outbox.js'
import { listHeader, listOf } from './publish.js'
import { revoke } from './revoke.js'
import { follow, keepInSync, sync, unfollow } from './sync.js'

// These tests say when to sync, and a process in the background would race them.
vi.mock('./refresh.js', () => ({ refreshRevocations() {}, refreshInBackground() {} }))
vi.mock('./background.js', () => ({ deliverSoon() {} }))

const policy = {
  main: 'lead',
  roles: { lead: { allow: ['read file:**'], delegates: ['coder'] }, coder: { allow: ['read,write file:**'] } },
}
const refusedAs = (code) => expect.objectContaining({ code })

describe('through files', () => {
  function setUp() {
    const [{ workspace: origin }, copy] = [project(), project({ policy })]
    const key = origin.keyring.signer('publisher')
    const log = new StoredLog(origin.store)
    const list = (...names) =>
      origin.store.db.transaction(() =>
        names.map((name) => origin.store.revocations.add({ kind: 'link', target: sha256Hex(String(name)) })),
      )
    const publish = async (after) => listOf(log, key, await listHeader(log, origin.now(), 100), after)
    const from = (text) => ({ from: copy.write('list.txt', text), publisher: key.publicKey })
    return { copy, key, list, publish, from, take: (text) => sync(copy.workspace, from(text)) }
  }

  test('an older list, a withheld delta and a list cut short are refused', async () => {
    const { list, publish, take } = setUp()
    const empty = await publish()
    list('a')
    expect(await take(await publish())).toMatchObject({ sequence: 1, added: 1 })
    await expect(take(empty)).rejects.toEqual(refusedAs('older_list'))
    list(...Array(PAGE_ENTRIES + 1).keys())
    await expect(take(await publish(2))).rejects.toEqual(refusedAs('list_gap'))
    const delta = await publish(1)
    await expect(take(delta.split('\n')[0])).rejects.toEqual(refusedAs('list_gap'))
    expect(await take(`\uFEFF${delta.replaceAll('\n', '\r\n\r\n')}`)).toMatchObject({ added: 1 })
    for (const text of ['', 'hello']) await expect(take(text)).rejects.toEqual(refusedAs('malformed'))
  })

  test('a list that understates an expiry cannot make a revocation end early', async () => {
    const { copy, key, take } = setUp()
    const { workspace } = copy
    const { coder } = await family()
    const [now, log] = [workspace.now(), 'ab'.repeat(16)]
    const entries = [{ kind: 'link', target: coder.id, expires: now - 86_000 }]
    await take(signPage(key, { log, after: 0, through: 1, latest: 1, issued: now, expires: now + 100, entries }))
    revoke(workspace, { token: coder.token })
    workspace.store.revocations.prune(now)
    expect(workspace.store.revocations.hasLink(coder.id)).toBe(true)
  })

  test('only a trusted publisher is believed, and not once its key is revoked', async () => {
    const { copy, key, publish, from, take } = setUp()
    const text = await publish()
    const refused = refusedAs('untrusted_publisher')
    await expect(sync(copy.workspace, { from: from(text).from })).rejects.toEqual(refused)
    revoke(copy.workspace, { key: key.publicKey })
    await expect(take(text)).rejects.toEqual(refused)
  })

  test('expiry refuses calls only while the source is followed, and its entries count even then', async () => {
    const { copy, list, publish, from, take } = setUp()
    await follow(copy.workspace, from(await publish()))
    expect(await copy.reads({}, 'a.ts')).toBe('allowed')
    copy.advance(100)
    const { code, stderr } = await copy.hook({ tool_name: 'Read', tool_input: { file_path: 'a.ts' } })
    expect([code, stderr]).toEqual(['stale_revocations', expect.stringContaining('capchain revocations sync')])
    list('a')
    copy.advance(10)
    await expect(take(await publish())).rejects.toEqual(refusedAs('stale_revocations'))
    unfollow(copy.workspace)
    expect(await copy.reads({}, 'a.ts')).toBe('allowed')
    expect(copy.workspace.store.revocations.hasLink(sha256Hex('a'))).toBe(true)
  })
})

describe('through a service', () => {
  async function setUp(trusted = true) {
    const shop = project({ policy })
    const { workspace } = shop
    const api = await service({ trust: trusted ? workspace.trust() : [] })
    await follow(workspace, { from: api.url, publisher: api.publisher })
    const coder = await shop.spawn({}, 'a1', 'coder')
    expect(await shop.writes(coder, 'a.ts')).toBe('allowed')
    const key = new PrivateKey(workspace.store.agents.get('a1').seed)
    const holder = Holder.from(workspace.store.grants.unexpired('a1', 0)[0].issued.token, { key })
    const revokeAndDeliver = (target) => deliver(workspace, revoke(workspace, target).named)
    return { shop, workspace, api, coder, holder, revokeAndDeliver }
  }

  test.each([
    ['link', undefined, 'revoked'],
    ['claim', 'scope:write', 'allowed'],
  ])('a listed %s outlasts renewal, and the links issued since are sent back', async (_, claim, reading) => {
    const { shop, workspace, api, coder, holder } = await setUp()
    shop.setPolicy({ ...policy, deny: ['read file:secret'] })
    await shop.reads(coder, 'a.ts')
    const renewed = workspace.store.grants.unexpired('a1', 0)[0].issued.link
    await api.revoke(holder.signer, holder, claim)
    await sync(workspace)
    await deliver(workspace)
    expect(await api.listed()).toEqual([holder.id, renewed])
    shop.setPolicy(policy)
    expect([await shop.writes(coder, 'a.ts'), await shop.reads(coder, 'a.ts')]).toEqual(['revoked', reading])
  })

  /** Both sides tidy up before the issuer syncs again. */
  async function comeBackAfter(days, { shop, workspace, api }) {
    passDays([shop, api.home], days)
    const { url } = await service({ trust: workspace.trust() }, api.home)
    await sync(workspace, { from: url, publisher: api.publisher })
  }

  test.each([
    [1, 'allowed'],
    [3, 'allowed'],
    [29, 'allowed'],
    [35, 'allowed'],
    [45, 'revoked'],
    [100, 'revoked'],
  ])('an issuer that was away for %d days renews no revoked link, and the others are %s', async (days, others) => {
    const parts = await setUp()
    const { shop, api, coder, holder } = parts
    await api.revoke(holder.signer, holder)
    await comeBackAfter(days, parts)
    expect([await shop.reads(coder, 'a.ts'), await shop.reads({}, 'a.ts')]).toEqual(['revoked', others])
    expect(await shop.reads({ session_id: 'new' }, 'a.ts')).toBe('allowed')
  })

  test('an issuer that was away for long keeps its agents if the service has forgotten nothing', async () => {
    const parts = await setUp()
    await comeBackAfter(100, parts)
    expect(await parts.shop.reads(parts.coder, 'a.ts')).toBe('allowed')
  })

  test('an issuer that syncs now and then keeps its idle agents, and forgets their links', async () => {
    const parts = await setUp()
    const { shop, workspace, coder, holder } = parts
    for (const days of [20, 20, 20]) await comeBackAfter(days, parts)
    expect(workspace.store.grants.link(holder.id)).toBeUndefined()
    expect(await shop.reads(coder, 'a.ts')).toBe('allowed')
  })

  test("an agent, a token delegated elsewhere, an agent's key and the root all travel", async () => {
    const { workspace, api, holder, revokeAndDeliver } = await setUp()
    const outside = await holder.delegate({ agent: 'outside' })
    const [{ publicKey }, root] = [holder.signer, workspace.keyring.current('root').key]
    expect(await revokeAndDeliver({ token: outside.id })).toMatchObject({ state: 'local' })
    for (const target of [{ token: outside.credential }, { agent: 'a1' }, { key: publicKey }, { key: root }]) {
      expect(await revokeAndDeliver(target)).toEqual({ state: 'delivered' })
    }
    expect(await api.listed()).toEqual([outside.id, holder.id, publicKey, root])
  })

  test("another's token or key holds only here, but the links that were issued to that key travel", async () => {
    const { workspace, api, revokeAndDeliver } = await setUp()
    const { publicKey } = generateKey()
    const { chain } = await grant(workspace, { agent: 'far', holder: publicKey, allow: [parseRule('read memory:*')] })
    for (const target of [{ token: (await family()).coder.token }, { key: publicKey }]) {
      expect(await revokeAndDeliver(target)).toMatchObject({ state: 'local' })
    }
    expect(await api.listed()).toEqual([chain.leaf.id])
  })

  test("what only another publisher's list held is sent before the service is said to have it", async () => {
    const { workspace, api, holder, revokeAndDeliver } = await setUp()
    const other = await service({ trust: workspace.trust() })
    await other.revoke(holder.signer, holder)
    await sync(workspace, { from: other.url, publisher: other.publisher })
    expect(await revokeAndDeliver({ agent: 'a1' })).toEqual({ state: 'delivered' })
    expect(await api.listed()).toEqual([holder.id])
  })

  test('a replica whose edition of the same list is earlier will do, and does not shorten it', async () => {
    const { shop, workspace, api } = await setUp()
    for (const each of [shop, api.home]) each.advance(300)
    const restarted = await service({}, api.home)
    const { expires } = await sync(workspace, { from: restarted.url, publisher: api.publisher })
    expect(await sync(workspace)).toMatchObject({ added: 0 })
    expect(workspace.store.revocations.followed().expires).toBe(expires)
  })

  test('a watcher moves to the source that is followed next, and leaves the last', async () => {
    const { workspace, api } = await setUp()
    const stop = new AbortController()
    const watching = keepInSync(workspace, { signal: stop.signal })
    const watchers = async ({ url }) =>
      /^capchain_watchers (\d+)/m.exec(await (await fetch(`${url}/metrics`)).text())[1]
    await eventually(() => watchers(api)).toBe('1')
    const next = await service()
    await follow(workspace, { from: next.url, publisher: next.publisher })
    await eventually(() => watchers(next), 5000).toBe('1')
    const [stale, fresh] = ['stale', 'fresh'].map((name) => sha256Hex(name))
    revoke(api.home.workspace, { token: stale })
    await eventually(api.listed).toEqual([stale])
    revoke(next.home.workspace, { token: fresh })
    await eventually(() => [stale, fresh].map((id) => workspace.store.revocations.hasLink(id))).toEqual([false, true])
    stop.abort()
    await watching
  })

  test('what is revoked while the queue is being sent is signed too, with a key that is new', async () => {
    const { workspace, api, revokeAndDeliver } = await setUp()
    const sending = revokeAndDeliver({ agent: 'a1' })
    const outside = await family()
    trustKeys(api.home.workspace, outside.trustFile)
    importToken(workspace, outside.coder, 'late')
    revoke(workspace, { token: outside.coder.token })
    await sending
    await deliver(workspace)
    expect(await api.listed()).toContain(outside.coder.id)
  })

  test('what is on its way to one service when another is followed is sent to that one too', async () => {
    const { workspace, holder, revokeAndDeliver } = await setUp()
    const next = await service({ trust: workspace.trust() })
    const sending = revokeAndDeliver({ agent: 'a1' })
    new StoredLog(workspace.store).follow(`${next.url}/v1/revocations`, next.publisher)
    expect(await sending).toEqual({ state: 'delivered' })
    expect(await next.listed()).toEqual([holder.id])
  })

  test('what the service refuses, or is down for, stays queued until it has it', async () => {
    const { workspace, api, holder, revokeAndDeliver } = await setUp(false)
    const queued = (cause) => ({ state: 'queued', reason: expect.stringContaining(cause) })
    expect(await revokeAndDeliver({ agent: 'a1' })).toMatchObject(queued('not trusted'))
    await api.close()
    expect(await revokeAndDeliver({ agent: 'a1' })).toMatchObject(queued('Cannot reach'))
    const stop = new AbortController()
    const watching = keepInSync(workspace, { signal: stop.signal })
    const again = await service({ trust: workspace.trust(), port: api.port }, api.home)
    await eventually(again.listed).toEqual([holder.id])
    stop.abort()
    await watching
  })
})
