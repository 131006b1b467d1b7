import { resourceNeeds } from '../accesses/tools/resource-needs.js'
import { invalidInput } from '../core/errors.js'
import type { Context } from '../core/rules/claim.js'
import { refuseUnknownKeys } from '../core/rules/rule-text.js'
import { isObject } from '../core/values.js'
import type { Call, Workspace } from '../guard/doors.js'
import { findAgent } from '../guard/operator.js'
import { callOf } from './claude-code/hook.js'
import type { Payload } from './common/payload.js'
import { HOOK_HINT } from './common/reply.js'

const isName = (value: unknown): value is string => typeof value === 'string' && /^(?!--|\$)./s.test(value)

/** "Would this be allowed?" as a call that spends nothing: by tool, by resource, or as a host would ask it. */
export async function callOfQuestion(workspace: Workspace, question: unknown): Promise<Call> {
  if (!isObject(question)) throw invalidInput('A request is a JSON object')
  if ('tool_name' in question) return hostQuestion(workspace, question)
  const { agent, tool, server, input, resource, action, context, ...unknown } = question
  refuseUnknownKeys(unknown, 'agent, tool, server, input, resource, action and context')
  if (!isName(agent)) throw invalidInput('No agent is named', HOOK_HINT)
  const call = { caller: { agent }, env: process.env, context: contextIn(context), dryRun: true }
  if (isName(tool) && resource === undefined && action === undefined) {
    if (input !== undefined && !isObject(input)) throw invalidInput("A tool's input is a JSON object")
    return { ...call, tool, server: isName(server) ? server : undefined, input, isHostsTool: true }
  }
  if (tool !== undefined || !isName(resource) || !isName(action)) {
    throw invalidInput('Name either a tool, or a resource and an action', HOOK_HINT)
  }
  const { root: cwd, home } = workspace.location
  const record = findAgent(workspace, agent)
  const own = { 'memory:own': `memory:${record?.id}`, 'tasks:assigned': record?.task && `tasks:${record.task}` }[
    resource
  ]
  const needs = await resourceNeeds(action, typeof own === 'string' ? own : resource, { cwd, home, env: call.env })
  return {
    ...call,
    needs: needs.map((need) => (need.need === 'resource' && isObject(input) ? { ...need, attributes: input } : need)),
  }
}

function hostQuestion(workspace: Workspace, payload: Payload): Call {
  const named = payload.agent_id ?? payload.agent
  const isMinted = isName(named) && findAgent(workspace, named)?.session === undefined
  if (!isMinted && payload.session_id !== undefined)
    return { ...callOf({ tool_input: {}, ...payload, agent_id: named }, process.env), dryRun: true }
  if (!isName(named)) throw invalidInput('The request names no session_id and no agent_id')
  return {
    ...callOf({ tool_input: {}, ...payload, session_id: named }, process.env),
    caller: { agent: named },
    isHostsTool: true,
    dryRun: true,
  }
}

function contextIn(context: unknown): Context | undefined {
  if (context === undefined) return undefined
  const entries = isObject(context) ? Object.entries(context) : undefined
  if (!entries?.every(([, value]) => typeof value === 'string' || typeof value === 'number')) {
    throw invalidInput('"context" maps keys to text, as in {"swarm": "123"}')
  }
  return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]))
}
