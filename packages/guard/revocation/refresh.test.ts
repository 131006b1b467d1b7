import { once } from 'node:events'
import net from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { codeOf, project } from '../../../test/support/project.js'
import { eventually, service } from '../../../test/support/service.js'
import { holdersOf } from '../agents/tokens.js'
import { Guard } from '../index.js'
import { follow } from './sync.js'

async function setUp() {
  const shop = project()
  const options = { trust: shop.workspace.trust() }
  const api = await service(options)
  await follow(shop.workspace, { from: api.url, publisher: api.publisher })
  await shop.reads({}, 'a')
  const [holder] = await holdersOf(shop.workspace, 's1')
  async function idle(seconds) {
    for (const each of [shop, api.home]) each.advance(seconds)
    await eventually(async () => (await api.pages())[0].issued).toBeGreaterThan(shop.workspace.now() - 900)
  }
  const restart = () => service({ ...options, port: api.port }, api.home)
  return { shop, api, holder, idle, restart, removes: () => shop.call({}, 'Bash', { command: 'rm -rf src' }) }
}

test('the first calls after an idle spell are decided from a fresh list', async () => {
  const { api, holder, idle, removes } = await setUp()
  await api.revoke(holder.signer, holder)
  await idle(1800)
  expect(await Promise.all([removes(), removes()])).toEqual(['revoked', 'revoked'])
})

test('the built hook waits for it too', async () => {
  const { shop, api, holder } = await setUp()
  await api.revoke(holder.signer, holder)
  shop.workspace.store.revocations.noteSync(shop.workspace.now() - 1800)
  const input = JSON.stringify(shop.payload({ tool_name: 'Bash', tool_input: { command: 'rm -rf src' } }))
  expect(codeOf(await shop.run(['hook', '--workspace', shop.root], { input }))).toBe('revoked')
})

test('a list that expired meanwhile is renewed, for a call and for minting', async () => {
  const { shop, idle } = await setUp()
  await idle(7200)
  expect(await shop.reads({}, 'a')).toBe('allowed')
  await idle(7200)
  using guard = new Guard(shop.location)
  expect((await guard.spawn({ agent: 'a', allow: ['read memory:*'] })).id).toBe('a')
})

test('a service that does not answer is waited for once, and the valid copy decides', async () => {
  const { shop, api } = await setUp()
  await api.close()
  const sockets = []
  const silent = net.createServer((socket) => sockets.push(socket.on('error', () => {}))).listen(api.port, '127.0.0.1')
  await once(silent, 'listening')
  onTestFinished(() => void silent.close() || sockets.map((socket) => socket.destroy()))
  shop.advance(1800)
  expect(await shop.reads({}, 'a')).toBe('allowed')
  expect(shop.workspace.now() - shop.workspace.store.revocations.followed().tried).toBeLessThan(30)
  shop.advance(1800)
  expect(await shop.reads({}, 'a')).toBe('stale_revocations')
})

test('a revocation by an idle program arrives by itself, also once a service is back', async () => {
  const { shop, api, holder, restart } = await setUp()
  using guard = new Guard(shop.location)
  const other = await (await guard.spawn({ agent: 'other', allow: ['read memory:*'] })).holder()
  guard.revoke({ agent: 's1' })
  await eventually(api.listed).toContain(holder.id)
  await api.close()
  expect(await guard.deliver(guard.revoke({ agent: 'other' }))).toMatchObject({ state: 'queued' })
  await eventually((await restart()).listed).toContain(other.id)
})

test.each([
  [
    'a program that closes its guard',
    ({ location }) => {
      using guard = new Guard(location)
      guard.revoke({ agent: 's1' })
    },
  ],
  ['claims revoke', ({ run }) => run(['claims', 'revoke', '--agent', 's1', '--claim', 'scope:read'])],
  [
    "a session's last hook",
    ({ run, root, payload }) =>
      run(['hook', '--workspace', root], { input: JSON.stringify(payload({ hook_event_name: 'SessionEnd' })) }),
  ],
])('%s leaves no revocation undelivered', async (_, revoke) => {
  const { shop, api, holder } = await setUp()
  await revoke(shop)
  await eventually(api.listed).toContain(holder.id)
})

test('a list that was read while both clocks were ahead locks nobody out, and hides no revocation', async () => {
  const { api, holder } = await setUp()
  const late = project()
  await api.revoke(holder.signer, holder)
  const jump = async (seconds) => {
    for (const each of [late, api.home]) each.advance(seconds)
    await eventually(async () => Math.abs((await api.pages())[0].issued - late.workspace.now())).toBeLessThan(900)
  }
  await jump(40 * 86_400)
  await follow(late.workspace, { from: api.url, publisher: api.publisher })
  await jump(-40 * 86_400)
  expect(await late.reads({}, 'a')).toBe('allowed')
  expect(late.workspace.store.revocations.hasLink(holder.id)).toBe(true)
})
