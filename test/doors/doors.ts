// Every front door, each asked the same question about the same agent. A new door gets an entry in DOORS.
import path from 'node:path'
import { onTestFinished } from 'vitest'
import { decide } from '../../packages/guard/decide/decide.js'
import { Guard } from '../../packages/guard/index.js'
import { signRequest } from '../../packages/hosts/mcp/client.js'
import { Gate } from '../../packages/hosts/mcp/gate.js'
import { callOfQuestion } from '../../packages/hosts/question.js'
import { project } from '../support/project.js'
import { service } from '../support/service.js'

export const AGENT = 'w'

const TOOLS = {
  remember: { server: 's', accesses: ['write memory:{name}'] },
  finish: { server: 's', accesses: ['write tasks:{name}'] },
  load: { server: 's', accesses: ['read file:{name}'] },
}

/** One access, and a call of the server `s` that needs it. */
export const calling = (tool) => ({ tool, input: {}, scope: 'execute', resource: `tool:mcp__s__${tool}` })
export const remembering = (name) => ({ tool: 'remember', input: { name }, scope: 'write', resource: `memory:${name}` })
export const finishing = (name) => ({ tool: 'finish', input: { name }, scope: 'write', resource: `tasks:${name}` })
export const loading = (name) => ({ tool: 'load', input: { name }, scope: 'read', resource: `file:${name}` })

export const ALLOW = ['execute tool:*', 'write memory:*', 'write tasks:*', 'read file:/**']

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
  return { ...p, who, guard, agent, holder, edit: (changed) => p.setPolicy(policyOf({ ...policy, ...changed })) }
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

const questionOf = (access) => ({ agent: AGENT, ...useOf(access) })

/** Each door is opened before the world changes, and gives a function that asks it. */
export const DOORS = {
  hook: (w, access) => () => w.call(w.who, useOf(access).tool, access.input),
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
  ...mcpDoors('by id', { signs: false }),
  ...mcpDoors('by presentation', { signs: true }),
  async service(w, { scope, resource }) {
    w.service ??= await service({}, w)
    const { ask, present } = w.service
    const request = { scope, resource }
    return async () => (await ask(await present(w.holder, request), { request })).code
  },
}

export const isList = (door) => door.startsWith('MCP list')
/** These only ask, so a pause does not change their answer. */
export const isQuestion = (door) => door === 'CLI' || door === 'console'
export const isTask = (door) => door.startsWith('MCP task')

export const inProject = (w, name) => path.join(w.root, name)
