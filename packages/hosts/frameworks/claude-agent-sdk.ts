import { refusalOf } from '../../core/decision.js'
import type { Guard } from '../../guard/doors.js'
import { BRIEFING } from '../claude-code/events.js'
import type { Payload } from '../common/payload.js'
import { type Reply, refuse } from '../common/reply.js'
import { hostFor } from '../hosts.js'

/** How the hooks treat a call that cannot be judged. */
export interface ClaudeAgentOptions {
  /** Puts a doubtful call to `canUseTool`. By default it is refused, as most programs have no person to ask. */
  readonly ask?: boolean | undefined
}

interface Matcher {
  matcher?: string
  onFailure: 'block'
  hooks: ((input: object) => Promise<object>)[]
}

const GATES = ['PreToolUse', 'PreSkillShellCommand']
const LIFE_EVENTS = ['UserPromptSubmit', 'Stop', 'SubagentStart', 'SubagentStop']
const CALL_ENDS = ['PostToolUse', 'PostToolUseFailure', 'PermissionDenied']

/**
 * `options.hooks` for `query()`. The main agent and each sub-agent get the policy's roles, as under the installed hook.
 *
 * @example
 * ```js
 * const run = query({ prompt: 'Fix the cart', options: { hooks: claudeAgentHooks(guard) } })
 * ```
 */
export function claudeAgentHooks(guard: Guard, { ask = false }: ClaudeAgentOptions = {}): Record<string, Matcher[]> {
  const briefed = new Set<unknown>()

  async function answer(input: object): Promise<object> {
    const payload = input as Payload
    const reply = await hostFor('claude-code', payload)
      .adapter()
      .then((host) => host(asSessionEvent(payload), { open: () => guard.workspace, env: process.env, autoDeny: !ask }))
      .catch((error) => refuse(refusalOf(error)))
    const event = String(payload.hook_event_name)
    if (event !== 'UserPromptSubmit' || reply.status !== 0) return outputOf(event, reply)
    if (briefed.has(payload.session_id)) return {}
    briefed.add(payload.session_id)
    return { hookSpecificOutput: { hookEventName: event, additionalContext: BRIEFING } }
  }
  // Without `onFailure`, a callback that fails lets the call through.
  const always: Matcher = { onFailure: 'block', hooks: [answer] }
  return Object.fromEntries([
    ...[...GATES, ...LIFE_EVENTS].map((event) => [event, [always]]),
    ...CALL_ENDS.map((event) => [event, [{ ...always, matcher: 'Agent|Task|Bash' }]]),
  ])
}

/** Callbacks never get a session's start or end. So each turn gets tokens, and gives them up unless work goes on. */
function asSessionEvent(payload: Payload): Payload {
  const { hook_event_name: event, background_tasks: running = [], agent_id: agent } = payload
  if (event === 'UserPromptSubmit') return { ...payload, hook_event_name: 'SessionStart' }
  const isOver = event === 'Stop' && agent === undefined && [running].flat().length === 0
  return isOver ? { ...payload, hook_event_name: 'SessionEnd' } : payload
}

/** A callback has no exit status, so a refusal is spelled out. */
function outputOf(hookEventName: string, { status, stdout, stderr = '' }: Reply): object {
  if (status === 0) return stdout ? JSON.parse(stdout) : {}
  if (!GATES.includes(hookEventName)) return { systemMessage: stderr }
  return { hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason: stderr } }
}
