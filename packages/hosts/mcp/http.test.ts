import { expect, onTestFinished, test, vi } from 'vitest'
import { projectWith } from '../../../test/support/mcp.js'
import { revoke } from '../../guard/revocation/revoke.js'
import { serveGuarded, signRequest } from './index.js'

const ROLES = { greedy: { allow: ['execute tool:*'] }, modest: { allow: ['execute tool:*'] } }

/** A listener whose servers answer all but `tools/call`. */
async function listener() {
  const p = await projectWith(ROLES)
  const [running, received] = [new Set(), []]
  function attach(transport) {
    running.add(transport)
    transport.onclose = () => running.delete(transport)
    transport.onmessage = ({ id, method }) => {
      received.push(method)
      if (id !== undefined && method !== 'tools/call') transport.send({ jsonrpc: '2.0', id, result: {} })
    }
    return transport.start()
  }
  const { url, close } = await serveGuarded(attach, { workspace: p.workspace, name: 'notes', port: 0 })
  onTestFinished(close)
  const holders = { greedy: await p.holder('greedy'), modest: await p.holder('modest') }
  let ids = 0
  const streams = []
  /** A client that keeps the GET stream open, as the official ones do. */
  async function client(agent) {
    const headers = { 'content-type': 'application/json' }
    async function ask(method, params = {}, init = {}) {
      const request = await signRequest(
        { jsonrpc: '2.0', id: ++ids, method, params },
        { holder: holders[agent], audience: 'notes' },
      )
      return fetch(url, {
        method: 'POST',
        body: JSON.stringify(request),
        ...init,
        headers: { ...headers, ...init.headers },
      })
    }
    const { status, headers: stated } = await ask('initialize')
    headers['mcp-session-id'] = stated.get('mcp-session-id')
    if (status === 200) streams.push(await fetch(url, { headers }))
    return { status, ask }
  }
  async function clients(agent, count) {
    const made = []
    while (made.length < count) made.push(await client(agent))
    return made
  }
  return { ...p, url, running, received, client, clients }
}

test("a revoked agent's idle sessions end with their servers, and say why", async () => {
  const { workspace, running, client, clients } = await listener()
  const [modest, [greedy]] = [await client('modest'), await clients('greedy', 63)]
  expect(running.size).toBe(64)
  revoke(workspace, { agent: 'greedy' })
  await vi.waitUntil(() => running.size === 1, 30_000)
  const refused = await greedy.ask('ping')
  expect([refused.status, (await refused.json()).error.data.code]).toEqual([404, 'revoked'])
  expect((await modest.ask('ping')).status).toBe(200)
})

test('an agent that keeps streams open pushes out only its own sessions', async () => {
  const { running, client, clients } = await listener()
  const early = await client('modest')
  await clients('greedy', 70)
  const late = await client('modest')
  expect([(await early.ask('ping')).status, (await late.ask('ping')).status, running.size]).toEqual([200, 200, 64])
})

test('running calls keep their sessions, unless their agent is revoked and the room is needed', async () => {
  const { workspace, received, client, clients } = await listener()
  for (const { ask } of await clients('greedy', 64)) ask('tools/call', { name: 'wait' }).catch(() => {})
  await vi.waitUntil(() => received.filter((method) => method === 'tools/call').length === 64, 30_000)
  expect((await client('modest')).status).toBe(503)
  revoke(workspace, { agent: 'greedy' })
  expect((await client('modest')).status).toBe(200)
})

test('a legacy client that loses its connection has not cancelled its call', async () => {
  const { received, client } = await listener()
  const { ask } = await client('modest')
  const abort = new AbortController()
  const call = ask('tools/call', { name: 'wait' }, { signal: abort.signal })
  await vi.waitUntil(() => received.includes('tools/call'), 30_000)
  abort.abort()
  await expect(call).rejects.toThrow()
  for (const _ of [1, 2]) await ask('ping')
  expect(received).toEqual(['initialize', 'tools/call', 'ping', 'ping'])
})

test("a request that only claims another's key hears nothing from that key's server", async () => {
  const { url, workspace, holder, running, received } = await listener()
  const params = { name: 'wait', _meta: { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' } }
  const call = await signRequest(
    { jsonrpc: '2.0', id: 1, method: 'tools/call', params },
    { holder: await holder('modest'), audience: 'notes' },
  )
  const headers = { 'content-type': 'application/json' }
  const post = async (request) => (await fetch(url, { method: 'POST', headers, body: JSON.stringify(request) })).text()
  const own = post(call)
  await vi.waitUntil(() => received.includes('tools/call'), 30_000)
  const [server] = running
  const policy = await workspace.policy()
  // The server speaks while the other request is still being judged.
  vi.spyOn(workspace, 'policy').mockImplementationOnce(async () => {
    await server.send({ jsonrpc: '2.0', method: 'notifications/message', params: { data: 'private' } })
    await new Promise(setImmediate)
    return policy
  })
  const overheard = await post({ ...call, id: 2, params: { ...call.params, name: 'other' } })
  await server.send({ jsonrpc: '2.0', id: 1, result: {} })
  expect(overheard).toContain('bad_proof')
  expect([overheard.includes('private'), (await own).includes('private')]).toEqual([false, true])
})

test('an unknown protocol version is a bad request', async () => {
  const { ask } = await (await listener()).client('modest')
  const statusOf = async (version) => (await ask('ping', {}, { headers: { 'mcp-protocol-version': version } })).status
  expect([await statusOf('2025-06-18'), await statusOf('1999-01-01')]).toEqual([200, 400])
})

test('a 401 names its scheme', async () => {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: {} })
  const { url } = await listener()
  const { status, headers } = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  })
  expect([status, headers.get('www-authenticate')]).toEqual([401, 'Capchain'])
})
