import type { Environment } from '../../accesses/need.js'
import { invalidInput } from '../../core/errors.js'
import { claudeCode } from '../claude-code/hook.js'
import type { HookHost, Payload } from './host.js'

export const HOST_NAMES = ['claude-code', 'codex', 'gemini', 'cursor', 'copilot'] as const
export type HostName = (typeof HOST_NAMES)[number]

export function hostNamed(name: string): HostName {
  const host = HOST_NAMES.find((known) => known === name)
  if (host) return host
  throw invalidInput(`"${name}" is not a known host`, `The hosts are: ${HOST_NAMES.join(', ')}.`)
}

/** In its other modes, Claude Code may settle our question itself and run the call, if it has a question of its own. */
const asksThePerson = ({ permission_mode: mode = 'default' }: Payload): boolean =>
  mode === 'default' || mode === 'acceptEdits'

const ADAPTERS: Readonly<Record<HostName, () => Promise<HookHost>>> = {
  'claude-code': async () => (payload, run) =>
    claudeCode(payload, { ...run, autoDeny: run.autoDeny || !asksThePerson(payload) }),
  codex: async () => (await import('../codex/hook.js')).codex,
  gemini: async () => (await import('../gemini/hook.js')).gemini,
  cursor: async () => (await import('../cursor/hook.js')).cursor,
  copilot: async () => (await import('../copilot/hook.js')).copilot,
}

function senderOf(payload: Payload): HostName {
  if (payload.hook_event_name === 'BeforeTool') return 'gemini'
  if ('cursor_version' in payload) return 'cursor'
  // Claude Code keeps gaining fields, and a sub-agent must not pass for another host's main agent.
  if ('prompt_id' in payload) return 'claude-code'
  if ('sessionId' in payload || ('timestamp' in payload && !('transcript_path' in payload))) return 'copilot'
  return 'turn_id' in payload ? 'codex' : 'claude-code'
}

/** The adapter for `--host`. Other hosts load Claude Code's settings too, so for that one the payload decides. */
export function hostFor(name: string | undefined, payload: Payload): Promise<HookHost> {
  const host = hostNamed(name ?? 'claude-code')
  return ADAPTERS[host === 'claude-code' ? senderOf(payload) : host]()
}

/** The project, as the host names it. The agent's own folder is never asked, as the agent chooses it. */
export function projectFolder({ workspace_roots: roots }: Payload, env: Environment): string | undefined {
  const { CLAUDE_PROJECT_DIR, GEMINI_PROJECT_DIR, CURSOR_PROJECT_DIR } = env
  const [root] = [roots].flat()
  return (
    CLAUDE_PROJECT_DIR || GEMINI_PROJECT_DIR || CURSOR_PROJECT_DIR || (typeof root === 'string' && root) || undefined
  )
}
