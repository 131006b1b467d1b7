// The client side of Streamable HTTP, against servers that fail in the ways that the protocol foresees.
import { once } from 'node:events'
import http from 'node:http'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { SubscribeRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { expect, onTestFinished, test, vi } from 'vitest'
import { remoteServer } from './remote-server.js'

const HELLO = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
const EVENTS = { 'content-type': 'text/event-stream' }
const event = (id, message) => `id: ${id}\nretry: 10\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`
const until = (read) => vi.waitUntil(read, { timeout: 30_000, interval: 10 })

/** A client of a server on loopback, which `handle` plays. */
async function clientOf(handle) {
  const server = http.createServer(async (request, response) => {
    const text = (await request.toArray()).join('')
    await handle(request, response, text ? JSON.parse(text) : undefined)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const heard = []
  const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`)
  const upstream = remoteServer({ url })({ message: (message) => heard.push(message), ended: expect.unreachable })
  const stop = () => server.close().closeAllConnections()
  onTestFinished(() => upstream.close().then(stop))
  let ids = 0
  function ask(method, params) {
    const id = ++ids
    upstream.send({ jsonrpc: '2.0', id, method, params })
    return until(() => heard.find((message) => message.id === id))
  }
  const start = () =>
    ask('initialize', HELLO).then(() => upstream.send({ jsonrpc: '2.0', method: 'notifications/initialized' }))
  return { ask, start, heard, stop }
}

/** Answers the handshake and every POST, and leaves GET to `onGet`. */
const greeter = (onGet) => (request, response, body) => {
  if (request.method === 'GET') return onGet(request, response)
  response.writeHead(body?.id ? 200 : 202, { 'mcp-session-id': 'one' })
  response.end(body?.id && JSON.stringify({ jsonrpc: '2.0', id: body.id, result: {} }))
}

/** The official server, with a way to lose its sessions. */
function forgetful() {
  const [sessions, log] = [new Map(), []]
  async function handle(request, response, body) {
    const id = request.headers['mcp-session-id']
    if (id) return sessions.get(id)?.handleRequest(request, response, body) ?? response.writeHead(404).end()
    const server = new McpServer({ name: 'test', version: '1' }, { capabilities: { resources: { subscribe: true } } })
    server.registerTool('count', {}, () => ({ content: [{ type: 'text', text: String(log.push('count')) }] }))
    server.server.setRequestHandler(SubscribeRequestSchema, ({ params }) => log.push(params.uri) && {})
    server.server.oninitialized = () => log.push('initialized')
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => sessions.set(id, transport),
    })
    await server.connect(transport)
    await transport.handleRequest(request, response, body)
  }
  return { handle, sessions, log }
}

test('an answer whose stream is reset is resumed, through a failing proxy, and the call runs once', async () => {
  const seen = []
  const { ask, heard } = await clientOf(({ method, headers }, response) => {
    const step = seen.push(`${method} ${headers['last-event-id']}`)
    if (step === 3) return response.writeHead(502).end()
    if (step === 4) return response.destroy()
    response.writeHead(200, EVENTS)
    if (step === 5) return response.end(event('c', { id: 1, result: { done: true } }))
    response.write(event('ab'[step - 1], { method: 'notifications/progress' }), () =>
      setTimeout(() => response.destroy(), 50),
    )
  })
  expect((await ask('tools/call')).result).toEqual({ done: true })
  expect(seen).toEqual(['POST undefined', 'GET a', 'GET b', 'GET b', 'GET b'])
  expect(heard).toHaveLength(3)
})

test.each([
  ['has no ids', ': open\n\n'],
  ['cannot be resumed', event('a', { method: 'notifications/progress' })],
])('a call whose broken stream %s is not sent again', async (_, text) => {
  let posts = 0
  const { ask } = await clientOf(({ method }, response) => {
    if (method === 'GET') return response.writeHead(404).end()
    posts++
    response.writeHead(200, EVENTS).write(text, () => setTimeout(() => response.destroy(), 50))
  })
  expect((await ask('tools/call')).error.message).toContain('may or may not have run')
  expect(posts).toBe(1)
})

test('calls on a forgotten session share one new session, which is set up as the old one was', async () => {
  const { handle, sessions, log } = forgetful()
  const { ask, start, heard } = await clientOf(handle)
  await start()
  for (const uri of ['note://a', 'note://b']) await ask('resources/subscribe', { uri })
  sessions.clear()
  log.length = 0
  const answers = await Promise.all([1, 2, 3].map(() => ask('tools/call', { name: 'count' })))
  expect(answers.map(({ result }) => result.content[0].text).sort()).toEqual(['4', '5', '6'])
  expect(log).toEqual(['initialized', 'note://a', 'note://b', 'count', 'count', 'count'])
  expect(heard.map(({ id, method }) => id ?? method)).toContain('notifications/tools/list_changed')
  expect(heard.filter(({ id }) => id !== undefined)).toHaveLength(6)
})

test('an idle client gets a new session too, and hears the server again', async () => {
  const { handle, sessions, log } = forgetful()
  const streams = []
  const { start } = await clientOf((request, response, body) => {
    if (request.method === 'GET') streams.push(response)
    return handle(request, response, body)
  })
  await start()
  await until(() => streams[0]?.headersSent)
  sessions.clear()
  streams[0].end()
  await until(() => streams[2]?.headersSent)
  expect(streams.map(({ statusCode }) => statusCode)).toEqual([200, 404, 200])
  expect(log).toEqual(['initialized', 'initialized'])
})

test('the GET stream outlasts a 502, and goes on from its last event', async () => {
  const cursors = []
  const { start, heard } = await clientOf(
    greeter(({ headers }, response) => {
      const step = cursors.push(headers['last-event-id'])
      if (step === 2) return response.writeHead(502).end()
      response.writeHead(200, EVENTS)[step === 1 ? 'end' : 'write'](event(step, { method: `said/${step}` }))
    }),
  )
  await start()
  await until(() => heard.some(({ method }) => method === 'said/3'))
  expect(cursors).toEqual([undefined, '1', '1'])
})

test.each([404, 405])('a server that answers the first GET with %i keeps its session', async (status) => {
  const methods = []
  const handle = greeter((_, response) => response.writeHead(status).end())
  const { start, ask } = await clientOf((request, response, body) => {
    methods.push(body?.method ?? request.method)
    handle(request, response, body)
  })
  await start()
  await until(() => methods.includes('GET'))
  await ask('ping')
  expect(methods).toEqual(['initialize', 'notifications/initialized', 'GET', 'ping'])
})

test.each([
  [401, /status 401.*did not run.*--header/s],
  [403, /status 403.*did not run.*--header/s],
  [404, /status 404.*did not run.*--url/s],
  [307, /status 307.*did not run/s],
  [429, /status 429.*did not run.*rate/s],
  [502, /status 502.*may or may not have run/s],
])('status %i says whether the call ran', async (status, words) => {
  const { ask } = await clientOf((_, response) => response.writeHead(status).end('{"error":"no"}'))
  expect((await ask('tools/call')).error.message).toMatch(words)
})

test('a call to a server that is down did not run', async () => {
  const { ask, stop } = await clientOf(expect.unreachable)
  stop()
  expect((await ask('tools/call')).error.message).toMatch(/ECONNREFUSED.*did not run/s)
})
