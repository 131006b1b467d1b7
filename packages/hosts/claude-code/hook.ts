import path from 'node:path'
import type { Environment } from '../../accesses/need.js'
import { malformed } from '../../core/errors.js'
import type { Call, GuardDecision } from '../../guard/decide/call.js'
import { decide, recheck } from '../../guard/decide/decide.js'
import type { Adapter } from '../common/host.js'
import { isObject, objectIn, optionalTextIn, type Payload, textIn } from '../common/payload.js'
import { explain, NO_OBJECTION, output, type Reply, refuse } from '../common/reply.js'

/** In its other modes, Claude Code may settle our question itself and run the call, if it has a question of its own. */
const asksThePerson = ({ permission_mode: mode = 'default' }: Payload): boolean =>
  mode === 'default' || mode === 'acceptEdits'

export const answer: Adapter = async (payload, run) => {
  const canAsk = !run.autoDeny && asksThePerson(payload)
  const event = textIn(payload, 'hook_event_name')
  if (event === 'PermissionRequest')
    return answerPrompt(await recheck(run.open(), { ...callOf(payload, run.env), canAsk }))
  if (event !== 'PreToolUse' && event !== 'PreSkillShellCommand') {
    return (await import('./events.js')).noteEvent(event, payload, run)
  }
  // Its only way to say that it was stopped.
  if (payload.tool_name === 'SubagentHandback') return NO_OBJECTION
  const call = { ...callOf(payload, run.env), canAsk: canAsk && event === 'PreToolUse' }
  const isForServer = call.tool?.startsWith('mcp__') || call.tool === 'ReadMcpResourceTool'
  const decideCall = isForServer ? (await import('../mcp/call-ticket.js')).decideAndLeaveTicket : decide
  const decision = await decideCall(run.open(), call)
  if (decision.ask) return output(event, { permissionDecision: 'ask', permissionDecisionReason: explain(decision) })
  if (!decision.authorized) return refuse(decision)
  // Saying "allow" would skip the person's own prompts, so only the policy's opt-in does.
  const skips = decision.skip_prompt && event === 'PreToolUse' && !widensSandbox(call.input)
  return skips ? output(event, { permissionDecision: 'allow' }) : NO_OBJECTION
}

/** The host's prompt is all that stands before these, and no rule of ours speaks of them. */
const widensSandbox = (input: Payload = {}): boolean =>
  Boolean(input.dangerouslyDisableSandbox || input.allowed_domains)

/** Here the host ignores an exit status. */
const answerPrompt = (decision: GuardDecision): Reply =>
  decision.authorized || decision.ask
    ? NO_OBJECTION
    : output('PermissionRequest', { decision: { behavior: 'deny', message: explain(decision) } })

/** The call that a tool event stands for. */
export function callOf(payload: Payload, env: Environment): Call {
  const cwd = optionalTextIn(payload, 'cwd')
  if (cwd !== undefined && !path.isAbsolute(cwd)) throw malformed('The hook\'s "cwd" is not an absolute path')
  const host = {
    session: textIn(payload, 'session_id'),
    agent: optionalTextIn(payload, 'agent_id'),
    call: optionalTextIn(payload, 'tool_use_id'),
    sideFolder: metadataFolderOf(payload),
  }
  const server = isObject(payload.mcp_server) ? optionalTextIn(payload.mcp_server, 'name') : undefined
  return {
    caller: { host },
    tool: textIn(payload, 'tool_name'),
    server,
    input: objectIn(payload, 'tool_input'),
    cwd,
    env,
  }
}

export const metadataFolderOf = ({ transcript_path: transcript }: Payload): string | undefined =>
  typeof transcript === 'string' && transcript.endsWith('.jsonl')
    ? path.join(transcript.slice(0, -'.jsonl'.length), 'subagents')
    : undefined
