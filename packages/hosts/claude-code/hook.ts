import path from 'node:path'
import type { Environment, Need } from '../../accesses/need.js'
import { malformed } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import type { Call, GuardDecision } from '../../guard/doors.js'
import { decide, recheck, runsCommand } from '../../guard/doors.js'
import { loadCommandWatch } from '../../guard/lazy.js'
import type { Adapter, HookRun } from '../common/host.js'
import { objectIn, optionalTextIn, type Payload, textIn } from '../common/payload.js'
import { explain, NO_OBJECTION, output, type Reply, refuse } from '../common/reply.js'
import { instructionNeeds } from './instruction-files.js'
import { levelOf } from './level.js'
import { placeTeammates } from './teammates.js'

/** In its other modes, Claude Code may settle our question itself and run the call, if it has a question of its own. */
const asksThePerson = ({ permission_mode: mode = 'default' }: Payload): boolean =>
  mode === 'default' || mode === 'acceptEdits'

export const answer: Adapter = async (payload, run) => {
  const canAsk = !run.autoDeny && asksThePerson(payload)
  const event = textIn(payload, 'hook_event_name')
  placeTeammates(event, payload, run)
  const level = levelOf(run.env)
  const isConfinable = (call: Call): boolean => level !== 'none' && runsCommand(call)
  if (event === 'PermissionRequest') {
    const call = { ...callOf(payload, run.env), canAsk }
    const recheckCall = isConfinable(call) ? (await import('./shell-call.js')).recheckShellCall : undefined
    return answerPrompt(await (recheckCall ? recheckCall(run.open(), call, level) : recheck(run.open(), call)))
  }
  if (level !== 'none' && ENDS_TICKETS.includes(event))
    (await import('./ticket-events.js')).endTickets(event, payload, run.env)
  if (event !== 'PreToolUse' && event !== 'PreSkillShellCommand') {
    return (await import('./events.js')).noteEvent(event, payload, run)
  }
  // Its only way to say that it was stopped.
  if (payload.tool_name === 'SubagentHandback') return NO_OBJECTION
  const call: Call = {
    ...callOf(payload, run.env),
    canAsk: canAsk && event === 'PreToolUse',
    implies: (accesses, place) =>
      instructionNeeds(runsCommand(call) ? accesses.filter(isRead) : accesses, place, run.open().location.root),
  }
  if (isConfinable(call)) {
    const { decideShellCall } = await import('./shell-call.js')
    const { decision, rewritten } = await decideShellCall(run.open(), call, level, event === 'PreToolUse')
    await watchFiles(run, event, call, decision)
    return replyTo(event, call, decision, rewritten === undefined ? undefined : { ...call.input, command: rewritten })
  }
  const isForServer = call.tool?.startsWith('mcp__') || call.tool === 'ReadMcpResourceTool'
  const decideCall = isForServer ? (await import('../mcp/call-ticket.js')).decideAndLeaveTicket : decide
  const decision = await decideCall(run.open(), call)
  await watchFiles(run, event, call, decision)
  return replyTo(event, call, decision)
}

/** The host tells of the end of a Bash call, and of no other command. */
async function watchFiles({ open }: HookRun, event: string, call: Call, decision: GuardDecision): Promise<void> {
  if (event !== 'PreToolUse' || call.tool !== 'Bash') return
  await (await loadCommandWatch()).startCommand(open(), call, decision)
}

/** Of a command's files the host notes only those, so a bad instruction file can still be removed. */
const isRead = (need: Need): boolean => 'scope' in need && need.scope === 'read'

const ENDS_TICKETS = ['PostToolBatch', 'Interrupt', 'Stop', 'SubagentStop', 'SessionEnd']

function replyTo(event: string, call: Call, decision: GuardDecision, updatedInput?: Payload): Reply {
  if (decision.ask)
    return output(event, { permissionDecision: 'ask', permissionDecisionReason: explain(decision), updatedInput })
  if (!decision.authorized) return refuse(decision)
  // Saying "allow" would skip the person's own prompts, so only the policy's opt-in does.
  const skips = decision.skip_prompt && event === 'PreToolUse' && !widensSandbox(call.input)
  if (!skips && !updatedInput) return NO_OBJECTION
  return output(event, { permissionDecision: skips ? 'allow' : undefined, updatedInput })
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
