// Every front door, each asked the same question about the same agent. A new door gets an entry in DOORS.
import path from 'node:path'
import { onTestFinished } from 'vitest'
import { decide } from '../../packages/guard/decide/decide.js'
import { Guard } from '../../packages/guard/index.js'
import { guardLangChainTools } from '../../packages/hosts/frameworks/index.js'
import { guardRequests, signedFetch } from '../../packages/hosts/http/index.js'
import { serveProxy } from '../../packages/hosts/http/proxy.js'
import { signRequest } from '../../packages/hosts/mcp/client.js'
import { Gate } from '../../packages/hosts/mcp/gate.js'
import { callOfQuestion } from '../../packages/hosts/question.js'
import { recordingApi, signed } from '../support/http.js'
import { project } from '../support/project.js'
import { NO_NODE, withResident } from '../support/resident.js'
import { service } from '../support/service.js'

export const AGENT = 'w'

const TOOLS = {
  remember: { server: 's', accesses: ['write memory:{name}'] },
  finish: { server: 's', accesses: ['write tasks:{name}'] },
  load: { server: 's', accesses: ['read file:{name}'] },
  browse: { server: 's', accesses: ['read url:{name}'] },
}

/** One access, and a call of the server `s` that needs it. */
export const calling = (tool) => ({ tool, input: {}, scope: 'execute', resource: `tool:mcp__s__${tool}` })
export const remembering = (name) => ({ tool: 'remember', input: { name }, scope: 'write', resource: `memory:${name}` })
export const finishing = (name) => ({ tool: 'finish', input: { name }, scope: 'write', resource: `tasks:${name}` })
export const loading = (name) => ({ tool: 'load', input: { name }, scope: 'read', resource: `file:${name}` })
export function browsing({ api }, page) {
  const name = `${api}/${page}`
  return { tool: 'browse', input: { name }, scope: 'read', resource: `url:${name}` }
}
/** The rule for a page of any world's API. */
export const pageRule = (page) => `read url:http://127.0.0.1:*/${page}`

export const ALLOW = ['execute tool:*', 'write memory:*', 'write tasks:*', 'read file:/**', pageRule('**')]

const policyOf = ({ role, ...rest }) => ({
  main: 'lead',
  roles: { lead: { delegates: ['worker'], ttl: '12h' }, worker: { allow: ALLOW, ttl: '12h', ...role } },
  tools: TOOLS,
  ...rest,
})

/** A host's sub-agent, and the token that it had at the start. The clock starts `ago` seconds in the past. */
export async function world({ policy = {}, block = {}, ago = 0 } = {}) {
  const p = project({ policy: policyOf(policy) })
  p.advance(-ago)
  const who = await p.spawn({}, AGENT, 'worker', { task: 'T-1', ...block })
  await p.hook({ ...who, tool_name: 'TodoWrite', tool_input: {}, hook_event_name: 'PermissionRequest' })
  const guard = new Guard(p.location)
  onTestFinished(() => guard.close())
  const agent = guard.agent(AGENT)
  const holder = await agent.holder()
  const api = (await recordingApi()).origin
  return { ...p, api, who, guard, agent, holder, edit: (changed) => p.setPolicy(policyOf({ ...policy, ...changed })) }
}

const useOf = ({ tool, input }) => ({ tool: `mcp__s__${tool}`, server: 's', input })

function mcp({ workspace, holder }, { signs }) {
  const gate = new Gate({ workspace, name: 's', stdio: signs ? undefined : { agent: AGENT } })
  let id = 0
  /** Sends a request, and lets the server answer it with `result`. */
  return async (method, params, result = {}) => {
    const request = { jsonrpc: '2.0', id: ++id, method, params }
    const { toClient } = await gate.fromClient(signs ? await signRequest(request, { holder, audience: 's' }) : request)
    if (toClient) return { code: (toClient.error?.data ?? toClient.result._meta['capchain/decision']).code }
    return { code: 'allowed', ...(await gate.fromServer({ jsonrpc: '2.0', id, result })) }
  }
}

const mcpDoors = (by, options) => ({
  [`MCP call ${by}`]: (w, { tool, input }) => {
    const send = mcp(w, options)
    return async () => (await send('tools/call', { name: tool, arguments: input })).code
  },
  [`MCP list ${by}`]: (w, { tool }) => {
    const send = mcp(w, options)
    return async () =>
      (await send('tools/list', {}, { tools: [{ name: tool }] })).result?.tools.length ? 'listed' : 'hidden'
  },
  [`MCP task ${by}`]: async (w, { tool, input }) => {
    const send = mcp(w, options)
    const { code } = await send('tools/call', { name: tool, arguments: input }, { task: { taskId: 't' } })
    return async () => (code === 'allowed' ? (await send('tasks/result', { taskId: 't' })).code : code)
  },
})

const codeOf = async (answer) => (answer instanceof Response && !answer.ok ? (await answer.json()).code : 'allowed')

async function proxy(w, options = {}) {
  const { origin, close } = await serveProxy(
    { workspace: w.workspace, upstream: new URL(w.api), headers: {}, ...options },
    { port: 0 },
  )
  onTestFinished(() => close(0))
  return origin
}

/** Each gives a function that gets a path of the API. */
const HTTP_DOORS = {
  middleware: (w) => (page) => signedFetch(w.holder, guardRequests({ guard: w.guard, origin: w.api }))(w.api + page),
  'proxy by presentation': (w) => proxy(w).then((origin) => (page) => signedFetch(w.holder)(origin + page)),
  'proxy by id': (w) => proxy(w, { agent: AGENT }).then((origin) => (page) => fetch(origin + page)),
  async 'forward auth'(w) {
    w.service ??= await service({}, w)
    return async (page) => {
      const original = { 'x-forwarded-method': 'GET', 'x-forwarded-uri': page }
      const headers = { ...original, ...(await signed(w.holder, 'GET', w.api + page)) }
      return fetch(`${w.service.url}/v1/forward-auth?origin=${w.api}`, { headers })
    }
  },
}

const httpDoors = Object.entries(HTTP_DOORS).map(([name, open]) => [
  `HTTP ${name}`,
  async (w, { input }) => {
    const get = await open(w)
    return async () => codeOf(await get(new URL(input.name).pathname))
  },
])

const questionOf = (access) => ({ agent: AGENT, ...useOf(access) })

/** Each door is opened before the world changes, and gives a function that asks it. */
export const DOORS = {
  hook: (w, access) => () => w.call(w.who, useOf(access).tool, access.input),
  async resident(w, access) {
    w.hooks ??= await withResident(w)
    const { tool, input } = useOf(access)
    const event = { ...w.who, tool_name: tool, tool_input: input }
    await w.hooks.start()
    return async () => (await w.hooks.ask(event, NO_NODE)).code
  },
  CLI: (w, access) => async () =>
    (await w.json(['claims', 'evaluate', '--request', JSON.stringify(questionOf(access))])).code,
  console: (w, access) => async () =>
    (await decide(w.workspace, await callOfQuestion(w.workspace, questionOf(access)))).code,
  'SDK by id': (w, access) => async () => (await w.agent.check(useOf(access))).code,
  'SDK by credential': (w, access) => async () =>
    (await w.guard.check({ caller: { proof: w.holder.credential }, ...useOf(access) })).code,
  'SDK by presentation': (w, access) => async () => {
    const proof = await w.holder.present({ audience: 'a', request: useOf(access) })
    return (await w.guard.check({ caller: { proof }, audience: 'a', ...useOf(access) })).code
  },
  // Every adapter but Claude's asks as this one does. test/e2e has them in their real frameworks.
  framework(w, access) {
    const [tool] = guardLangChainTools(w.agent, [{ name: useOf(access).tool, invoke: () => 'allowed' }])
    return () => tool.invoke(access.input).catch(({ cause }) => cause.code)
  },
  ...mcpDoors('by id', { signs: false }),
  ...mcpDoors('by presentation', { signs: true }),
  async service(w, { scope, resource }) {
    w.service ??= await service({}, w)
    const { ask, present } = w.service
    const request = { scope, resource }
    return async () => (await ask(await present(w.holder, request), { request })).code
  },
  ...Object.fromEntries(httpDoors),
}

/** The doors that can be asked about this access. Those of HTTP know only URLs. */
export const doorsFor = ({ resource }) =>
  Object.entries(DOORS).filter(([door]) => resource.startsWith('url:') || !door.startsWith('HTTP'))

export const isList = (door) => door.startsWith('MCP list')
/** These only ask, so a pause does not change their answer. */
export const isQuestion = (door) => door === 'CLI' || door === 'console'
export const isTask = (door) => door.startsWith('MCP task')

export const inProject = (w, name) => path.join(w.root, name)
