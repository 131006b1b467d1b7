// An MCP server of both eras on the official SDK. With the argument "http" it listens on loopback and prints its URL.
import http from 'node:http'
import { Readable } from 'node:stream'
import { createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

const text = (value) => ({ content: [{ type: 'text', text: value }] })
let cancelled = 0

export function notesServer() {
  const server = new McpServer({ name: 'notes', version: '1' }, { capabilities: { resources: { subscribe: true } } })
  const region = z.string().meta({ 'x-mcp-header': 'Region' })
  server.registerTool('greet', { inputSchema: z.object({ region }) }, ({ region }) => text(`Hello, ${region}`))
  server.registerTool('erase', {}, () => text('Erased'))
  server.registerTool('seen', {}, ({ mcpReq, http }) =>
    text(JSON.stringify({ meta: mcpReq._meta, cancelled, key: http?.req?.headers.get('x-api-key') })),
  )
  server.registerTool('confirm', {}, ({ mcpReq }) => {
    if (mcpReq.inputResponses?.sure) return text('Confirmed')
    const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } })
    return inputRequired({ inputRequests: { sure } })
  })
  server.registerTool('wait', {}, async ({ mcpReq }) => {
    const aborted = new Promise((resolve) => mcpReq.signal.addEventListener('abort', resolve))
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1 }
    await mcpReq.notify({ method: 'notifications/progress', params })
    await aborted
    cancelled++
    return text('Too late')
  })
  server.registerTool('touch', {}, async () => {
    await server.server.sendResourceUpdated({ uri: 'note://open/a' })
    return text('Touched')
  })
  for (const uri of ['note://open/a', 'note://shut/b']) {
    server.registerResource(uri, uri, {}, () => ({ contents: [{ uri, text: `The text of ${uri}` }] }))
  }
  return server
}

function serveHttp() {
  const handler = createMcpHandler(notesServer)
  const server = http.createServer(async (request, response) => {
    const { method, headers } = request
    const left = new AbortController()
    response.on('close', () => left.abort())
    const body = method === 'POST' ? Readable.toWeb(request) : undefined
    const init = { method, headers, body, duplex: 'half', signal: left.signal }
    const reply = await handler.fetch(new Request(`http://${headers.host}${request.url}`, init))
    response.writeHead(reply.status, Object.fromEntries(reply.headers))
    for await (const part of reply.body ?? []) response.write(part)
    response.end()
  })
  server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/mcp`))
}

if (process.argv[1].endsWith('notes-server.mjs')) process.argv[2] === 'http' ? serveHttp() : serveStdio(notesServer)
