// Both eras over every pairing of transports, against a server that speaks both.
import http from 'node:http'
import { Client } from '@modelcontextprotocol/client'
import { McpServer as FirstServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { InMemoryTransport } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { revoke } from '../packages/guard/revocation/revoke.js'
import { guardTransport, serveGuarded, signCalls, signRequest } from '../packages/hosts/mcp/index.js'
import { remoteServer } from '../packages/hosts/mcp/remote-server.js'
import { connect, EVERYTHING, guarded, listening, NOTES, outcome, projectWith, start, urlOf } from './support/mcp.js'
import { notesServer } from './support/notes-server.mjs'

const ROLES = {
  writer: { allow: ['execute tool:*', 'read mcp:notes/resources/note://open/*'], deny: ['execute tool:erase'] },
  admin: { allow: ['execute tool:*', 'read mcp:*'] },
}
const NAME = ['--name', 'notes']
const ELICITING = {
  capabilities: { elicitation: {} },
  prepare: (client) => client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} })),
}

const signingAs = async (p, agent) => ({ holder: await p.holder(agent), audience: 'notes' })
const remote = async (p) => ['--url', await start(p, [...NOTES, 'http']).line()]

const PAIRINGS = {
  'stdio to stdio': (sdk, p, agent, options) => connect(sdk, p, guarded([...NAME, '--agent', agent], NOTES), options),
  'signed stdio to stdio': async (sdk, p, agent, options) =>
    connect(sdk, p, guarded(NAME, NOTES), { ...options, signing: await signingAs(p, agent) }),
  'stdio to HTTP': async (sdk, p, agent, options) =>
    connect(sdk, p, guarded([...NAME, '--agent', agent, ...(await remote(p))]), options),
  'HTTP to stdio': async (sdk, p, agent, options) =>
    connect(sdk, p, await listening(p, NAME, NOTES), { ...options, signing: await signingAs(p, agent) }),
  'HTTP to HTTP': async (sdk, p, agent, options) =>
    connect(sdk, p, await listening(p, [...NAME, ...(await remote(p))]), {
      ...options,
      signing: await signingAs(p, agent),
    }),
  'stdio, signed onward to a guard on HTTP': async (sdk, p, agent, options) =>
    connect(sdk, p, guarded([...NAME, '--agent', agent, '--sign', '--url', await listening(p, NAME, NOTES)]), options),
  async 'HTTP to this process'(sdk, p, agent, options) {
    const attach = (transport) => serveStdio(notesServer, { transport })
    const { url, close } = await serveGuarded(attach, { workspace: p.workspace, name: 'notes', port: 0 })
    onTestFinished(close)
    return connect(sdk, p, url, { ...options, signing: await signingAs(p, agent) })
  },
  async 'in one process'(sdk, p, agent, { capabilities, prepare } = {}) {
    const [near, far] = InMemoryTransport.createLinkedPair()
    serveStdio(notesServer, { transport: guardTransport(far, { workspace: p.workspace, name: 'notes' }) })
    const versionNegotiation = { mode: sdk === 'v2' ? 'auto' : 'legacy' }
    const client = new Client({ name: 'test', version: '1' }, { capabilities, versionNegotiation })
    prepare?.(client)
    onTestFinished(() => client.close())
    await client.connect(signCalls(near, await signingAs(p, agent)))
    return client
  },
}

async function expectWritersRights(client) {
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    'greet',
    'seen',
    'confirm',
    'wait',
    'touch',
  ])
  expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual(['note://open/a'])
  const greeting = await client.callTool({ name: 'greet', arguments: { region: 'Østfold' } })
  expect(greeting.content).toEqual([{ type: 'text', text: 'Hello, Østfold' }])
  expect(await client.callTool({ name: 'erase' })).toMatchObject({ isError: true })
  expect(await outcome(client.readResource({ uri: 'note://open/a' }))).toBe('allowed')
  expect(await outcome(client.readResource({ uri: 'note://shut/b' }))).toBe('not_granted')
  expect((await client.callTool({ name: 'seen' })).content[0].text).not.toContain('cap')
}

describe.each(Object.entries(PAIRINGS))('%s', (_, through) => {
  test('legacy', async () => {
    await expectWritersRights(await through('v1', await projectWith(ROLES), 'writer'))
  })

  test('modern, with progress, cancellation, subscriptions and a question from the server', async () => {
    const p = await projectWith(ROLES)
    const client = await through('v2', p, 'writer', ELICITING)
    expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28')
    await expectWritersRights(client)
    expect((await client.callTool({ name: 'confirm' })).content[0].text).toBe('Confirmed')

    const cancelled = async () => JSON.parse((await client.callTool({ name: 'seen' })).content[0].text).cancelled
    const before = await cancelled()
    const abort = new AbortController()
    await expect(
      client.callTool({ name: 'wait' }, { signal: abort.signal, onprogress: () => abort.abort() }),
    ).rejects.toThrow()
    await vi.waitFor(async () => expect(await cancelled()).toBe(before + 1), 10_000)

    expect(await outcome(client.listen({ resourceSubscriptions: ['note://open/a', 'note://shut/b'] }))).toBe(
      'not_granted',
    )
    expect(await outcome(client.listen({ resourceSubscriptions: ['note://open/a'] }))).toBe('allowed')
    revoke(p.workspace, { agent: 'writer' })
    expect(await outcome(client.readResource({ uri: 'note://open/a' }))).toBe('revoked')
    expect(await outcome(client.callTool({ name: 'seen' }))).toBe('revoked')
  })
})

test('a header for a remote server is filled in from the environment', async () => {
  const p = await projectWith(ROLES)
  const flags = [...NAME, '--agent', 'admin', '--header', 'X-Api-Key: k-$KEY', ...(await remote(p))]
  const client = await connect('v2', p, guarded(flags), { extraEnv: { KEY: '123' } })
  expect(JSON.parse((await client.callTool({ name: 'seen' })).content[0].text).key).toBe('k-123')
})

test('a remote server with sessions can speak unasked, and its death is a clear error', async () => {
  const p = await projectWith(ROLES)
  // A second guard stands in for that server, as the reference one listens on every address.
  const far = start(p, guarded(['--listen', '0', ...NAME], EVERYTHING))
  const url = await urlOf(far)
  const heard = []
  const server = remoteServer({ url: new URL(url) })({ message: (message) => heard.push(message), ended: () => {} })
  onTestFinished(() => server.close())
  const signing = await signingAs(p, 'admin')
  async function ask(id, method, params) {
    server.send(await signRequest({ jsonrpc: '2.0', id, method, params }, signing))
    return vi.waitUntil(() => heard.find((message) => message.id === id), 20_000)
  }
  await ask('a', 'initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 't', version: '1' },
  })
  server.send({ jsonrpc: '2.0', method: 'notifications/initialized' })
  await ask('b', 'resources/subscribe', { uri: 'demo://resource/dynamic/text/1' })
  await ask('c', 'tools/call', { name: 'toggle-subscriber-updates' })
  heard.length = 0
  await vi.waitUntil(() => heard.some(({ method }) => method === 'notifications/resources/updated'), 20_000)
  far.child.kill()
  await far.exited
  expect((await ask('d', 'ping')).error.message).toMatch(
    /server_failed: The MCP server at http:\/\/127.0.0.1:\d+ failed/,
  )
})

test('two modern clients that use the same ids at once each get their own answers', async () => {
  const p = await projectWith(ROLES)
  const url = await listening(p, NAME, NOTES)
  const agents = ['writer', 'writer', 'admin']
  const clients = await Promise.all(
    agents.map(async (agent) => connect('v2', p, url, { signing: await signingAs(p, agent) })),
  )
  const greetings = clients.map((client, at) => client.callTool({ name: 'greet', arguments: { region: `${at}` } }))
  expect((await Promise.all(greetings)).map(({ content }) => content[0].text)).toEqual([
    'Hello, 0',
    'Hello, 1',
    'Hello, 2',
  ])
  const erased = await Promise.all(clients.map((client) => outcome(client.callTool({ name: 'erase' }))))
  expect(erased).toEqual(['denied_by_rule', 'denied_by_rule', 'allowed'])
})

test('over HTTP, the request itself is checked', async () => {
  const p = await projectWith(ROLES)
  const url = await listening(p, [...NAME, '--allow-origin', 'https://app.example.com/'], NOTES)
  const send = (body, headers = {}, method = 'POST') =>
    new Promise((resolve, reject) => {
      const options = { method, headers: { 'content-type': 'application/json', ...headers } }
      const onResponse = async (response) => {
        const text = (await response.toArray()).join('')
        resolve(`${response.statusCode} ${/capchain: (\w+):/.exec(text)?.[1] ?? 'allowed'}`)
      }
      http.request(url, options, onResponse).on('error', reject).end(JSON.stringify(body))
    })
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  }
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'erase', _meta } }
  const signing = await signingAs(p, 'admin')
  const signed = (request = call) => signRequest(request, signing)
  const once = await signed()
  expect(await send(once, { origin: 'https://evil.example.com' })).toBe('403 wrong_origin')
  expect(await send(once, { origin: 'null' })).toBe('403 wrong_origin')
  expect(await send(once, { host: 'evil.example.com' })).toBe('403 wrong_origin')
  expect(await send(once, { 'content-type': 'text/plain' })).toBe('415 malformed')
  expect(await send(once, { 'mcp-name': 'greet' })).toBe('400 malformed')
  expect(await send(once, { 'mcp-session-id': 'made-up' })).toBe('404 not_found')
  expect(await send(undefined, { 'content-length': 2 ** 26 + 1 })).toBe('413 malformed')
  expect(await send(undefined, {}, 'GET')).toBe('405 malformed')
  expect(await send([once])).toBe('400 malformed')
  expect(await send(call)).toBe('401 bad_proof')
  expect(await send({ jsonrpc: '2.0', id: 1, method: 'initialize', params: {} })).toBe('401 bad_proof')
  expect(await send(await signed({ ...call, method: 'skills/list' }))).toBe('404 malformed')
  expect(await send(once, { origin: 'https://app.example.com' })).toBe('200 allowed')
  expect(await send(once)).toBe('200 replayed')
})

test('a server on the first SDK is guarded too, and idle sessions make room for new ones', async () => {
  const p = await projectWith(ROLES)
  let open = 0
  function attach(transport) {
    const server = new FirstServer({ name: 'notes', version: '1' })
    for (const name of ['greet', 'erase']) server.registerTool(name, {}, () => ({ content: [] }))
    open++
    server.server.onclose = () => open--
    return server.connect(transport)
  }
  const settings = { workspace: p.workspace, name: 'notes' }
  const signing = await signingAs(p, 'writer')
  const [near, far] = InMemoryTransport.createLinkedPair()
  await attach(guardTransport(far, { ...settings, stdio: { agent: 'writer' } }))
  const local = new Client({ name: 'test', version: '1' })
  await local.connect(near)
  const { url, close } = await serveGuarded(attach, { ...settings, port: 0 })
  onTestFinished(close)
  for (const client of [local, await connect('v1', p, url, { signing })]) {
    const outcomes = await Promise.all(['greet', 'erase'].map((name) => outcome(client.callTool({ name }))))
    expect(outcomes).toEqual(['allowed', 'denied_by_rule'])
  }
  await local.close()
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
  for (let count = 0; count < 70; count++) {
    const body = JSON.stringify(await signRequest({ jsonrpc: '2.0', id: 0, method: 'initialize', params }, signing))
    const response = await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
    expect((await response.json()).result.serverInfo.name).toBe('notes')
  }
  expect(open).toBe(64)
})

test("a revoked caller cannot keep its session's stream alive with another's token", async () => {
  const p = await projectWith(ROLES)
  let server
  function attach(transport) {
    server = transport
    transport.onmessage = ({ id, method }) =>
      method === 'initialize' && transport.send({ jsonrpc: '2.0', id, result: {} })
    return transport.start()
  }
  const { url, close } = await serveGuarded(attach, { workspace: p.workspace, name: 'notes', port: 0 })
  onTestFinished(close)
  const signing = await signingAs(p, 'writer')
  const headers = { 'content-type': 'application/json' }
  const post = (message) =>
    fetch(url, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...message }) })
  const hello = await post(await signRequest({ id: 0, method: 'initialize', params: {} }, signing))
  headers['mcp-session-id'] = hello.headers.get('mcp-session-id')
  const stream = await fetch(url, { headers })
  const arrived = new Promise((resolve) => (server.onmessage = resolve))
  const unanswered = post(await signRequest({ id: 1, method: 'ping' }, signing))
  await arrived
  await post({ method: 'notifications/cancelled', params: { requestId: 1 } })
  await unanswered
  async function log(data) {
    await server.send({ jsonrpc: '2.0', method: 'notifications/message', params: { data } })
    await new Promise(setImmediate)
  }
  await log('before')
  revoke(p.workspace, { agent: 'writer' })
  await post({ id: 1, method: 'ping', params: { _meta: { 'capchain/presentation': (await p.holder('admin')).token } } })
  await log('after')
  await fetch(url, { method: 'DELETE', headers })
  expect((await stream.text()).match(/before|after/g)).toEqual(['before'])
})
