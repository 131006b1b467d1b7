// The entries of capchain/http, capchain/mcp and capchain/frameworks at ten times the usual size, and what a span costs.
import { once } from 'node:events'
import http from 'node:http'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import * as frameworks from '../../../dist/lib/hosts/frameworks/index.js'
import {
  expressGuard,
  fastifyGuard,
  guardRequests,
  honoGuard,
  signedFetch,
} from '../../../dist/lib/hosts/http/index.js'
import { guardTransport, serveGuarded, signCalls, signRequest } from '../../../dist/lib/hosts/mcp/index.js'
import { timeCalls } from '../sample.mjs'
import { fresh, range, rowsOf } from '../subjects/entries.mjs'
import { startServer } from '../subjects/service.mjs'
import { BIN, createWorkspace, openGuard, populate } from '../subjects/workspace.mjs'

const ALLOW = ['execute tool:*', 'execute agents:*', 'write url:http://127.0.0.1:*/**']
const ORIGIN = 'http://127.0.0.1:1'

async function caller() {
  const folders = createWorkspace()
  const guard = openGuard(folders)
  const lead = await guard.spawn({ agent: 'lead', allow: ALLOW })
  return { folders, guard, lead, holder: await lead.holder() }
}

async function sending(kilobytes) {
  const subject = await caller()
  const body = 'x'.repeat(kilobytes * 1000)
  const post = (origin, send) => signedFetch(subject.holder, send)(`${origin}/notes`, { method: 'POST', body })
  const params = { name: 'save', arguments: { body } }
  const message = () => ({ jsonrpc: '2.0', id: fresh(), method: 'tools/call', params })
  return { ...subject, params, post, sign: () => signRequest(message(), { holder: subject.holder, audience: 'notes' }) }
}

const signedPost = ({ post }) => post(ORIGIN, (request) => request)

/** A server on loopback, that reads each body which the middleware `front` lets through. */
async function listening(guard, front) {
  const server = http.createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${server.address().port}`
  const admit = front({ guard, origin })
  server.on('request', (request, response) =>
    admit(request, response, () => request.resume().on('end', () => response.end())),
  )
  return origin
}

async function proxy({ guard, folders: { root: cwd, env } }) {
  const api = await listening(guard, () => (_request, _response, next) => next())
  return (await startServer([BIN, 'http', '--json', '--listen', '0', '--url', api], { cwd, env })).url
}

const posting = (originOf) => [
  (subject) => (subject.origin ??= originOf(subject)),
  async ({ post }, origin) => (await post(origin)).ok,
]

const asFastify = (options) => {
  const admit = fastifyGuard(options)
  return (raw, _response, next) => admit({ raw }, undefined, next)
}

const BODIES = {
  signedFetch: signedPost,
  guardRequests: [
    signedPost,
    async ({ guard }, request) => (await guardRequests({ guard, origin: ORIGIN })(request)).agent,
  ],
  honoGuard: [
    signedPost,
    async ({ guard }, raw) => !(await honoGuard({ guard, origin: ORIGIN })({ req: { raw }, set() {} }, () => {})),
  ],
  expressGuard: posting(({ guard }) => listening(guard, expressGuard)),
  fastifyGuard: posting(({ guard }) => listening(guard, asFastify)),
  signRequest: ({ sign }) => sign(),
  guardTransport: [
    ({ sign }) => sign(),
    ({ guard: { workspace } }, message) =>
      new Promise((resolve) => {
        const wire = { send: () => resolve(false) }
        guardTransport(wire, { workspace, name: 'notes' }).onmessage = resolve
        wire.onmessage(message)
      }),
  ],
}

/** The official client and server, on either side of the guard. */
async function mcpClient({ guard: { workspace }, holder }) {
  function attach(transport) {
    const server = new McpServer({ name: 'notes', version: '1' })
    server.registerTool('save', {}, () => ({ content: [] }))
    return server.connect(transport)
  }
  const { url } = await serveGuarded(attach, { workspace, name: 'notes', port: 0 })
  const client = new Client({ name: 'bench', version: '1' })
  await client.connect(signCalls(new StreamableHTTPClientTransport(new URL(url)), { holder, audience: 'notes' }))
  return client
}

const ROUND_TRIPS = {
  'a call through capchain http': posting(proxy),
  'signCalls to serveGuarded': [
    (subject) => (subject.client ??= mcpClient(subject)),
    async ({ params }, client) => !(await client.callTool(params)).isError,
  ],
}

async function team(agents) {
  const subject = await caller()
  await populate(subject.guard, agents)
  return subject
}

const TERMS = { allow: ['execute tool:save'] }
const SAVE = { name: 'save', execute: () => true, invoke: () => true }

/** Stand-ins for the SDK's classes, which make its calls in its order. Its own time is not ours to measure. */
async function handOffAndCall({ lead }) {
  const member = (name, handoffs) => {
    const sdkAgent = { name, tools: [], mcpServers: [], getAllTools() {}, getEnabledHandoffs: () => handoffs }
    return frameworks.guardOpenAiAgent(sdkAgent, { terms: handoffs ? undefined : TERMS })
  }
  const [agent, run, toolCall] = [member('billing'), { rejectTool() {}, isToolApproved: () => false }, {}]
  const triage = member('triage', [{ agent, onInvokeHandoff: () => agent, clone: (handoff) => handoff }])
  const tool = frameworks.guardOpenAiTool((options) => options)(SAVE)
  const inSession = frameworks.openAiSession(lead, triage)
  return inSession(async () => {
    await (await triage.getEnabledHandoffs(run))[0].onInvokeHandoff(run)
    await tool.inputGuardrails[0].run({ agent, toolCall })
    return (await tool.execute({}, run, { toolCall })) === true
  })
}

const ADAPTERS = {
  guardTools: ({ lead }) => frameworks.guardTools(lead, { save: SAVE }).save.execute({}),
  guardMiddleware: async ({ lead }) =>
    (await frameworks.guardMiddleware(lead, Error).wrapToolCall({ toolCall: { name: 'save', args: {} } }, () => 1)) ===
    1,
  guardLangChainTools: ({ lead }) => frameworks.guardLangChainTools(lead, [SAVE])[0].invoke({}),
  subAgent: ({ lead }) => frameworks.subAgent(lead, { agent: 'researcher', ...TERMS }, (agent) => agent)(),
  'an OpenAI handoff and a call': handOffAndCall,
  async claudeAgentHooks({ guard }) {
    const event = { hook_event_name: 'PreToolUse', session_id: 's1', cwd: guard.folder, tool_use_id: fresh() }
    const [{ hooks }] = frameworks.claudeAgentHooks(guard).PreToolUse
    return !(await hooks[0]({ ...event, tool_name: 'Read', tool_input: { file_path: 'a.ts' } })).hookSpecificOutput
  },
}

const tracing = async () => new (await import('@opentelemetry/sdk-trace-node')).NodeTracerProvider().register()

const deciding = (register) => async () => {
  await register()
  const { lead } = await caller()
  return timeCalls(
    () => range(500),
    async () => (await lead.check({ tool: 'save' })).authorized,
  )
}

export const rows = [
  ...rowsOf('kB', 100, sending, BODIES),
  ...rowsOf('kB', 100, sending, ROUND_TRIPS, { byWallClock: true }),
  ...rowsOf('agents', 100, team, ADAPTERS),
  {
    name: 'Tracing: a decision with its span',
    unit: 'µs',
    contenders: { capchain: deciding(tracing), 'no tracer': deciding(() => {}) },
    rounds: 15,
  },
]
