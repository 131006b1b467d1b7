import type { Environment } from '../accesses/need.js'
import { invalidInput } from '../core/errors.js'
import { claudeCode } from './claude-code/host.js'
import { codex } from './codex/host.js'
import type { Host } from './common/host.js'
import type { Payload } from './common/payload.js'
import { copilot } from './copilot/host.js'
import { cursor } from './cursor/host.js'
import { gemini } from './gemini/host.js'

export const HOSTS = { 'claude-code': claudeCode, codex, gemini, cursor, copilot }
export type HostName = keyof typeof HOSTS
export const HOST_NAMES = Object.keys(HOSTS) as HostName[]

export function hostNamed(name: string): HostName {
  const host = HOST_NAMES.find((known) => known === name)
  if (host) return host
  throw invalidInput(`"${name}" is not a known host`, `The hosts are: ${HOST_NAMES.join(', ')}.`)
}

function senderOf(payload: Payload): HostName {
  if (payload.hook_event_name === 'BeforeTool') return 'gemini'
  if ('cursor_version' in payload) return 'cursor'
  // Claude Code keeps gaining fields, and a sub-agent must not pass for another host's main agent.
  if ('prompt_id' in payload) return 'claude-code'
  if ('sessionId' in payload || 'timestamp' in payload) return 'copilot'
  return 'turn_id' in payload ? 'codex' : 'claude-code'
}

/** The host for `--host`. Other hosts load Claude Code's settings too, so for that one the payload decides. */
export function hostFor(name: string | undefined, payload: Payload): Host {
  const host = hostNamed(name ?? 'claude-code')
  return HOSTS[host === 'claude-code' ? senderOf(payload) : host]
}

/** The project, as the host names it. The agent's own folder is never asked, as the agent chooses it. */
export function projectFolder({ workspace_roots: roots }: Payload, env: Environment): string | undefined {
  const { CLAUDE_PROJECT_DIR, GEMINI_PROJECT_DIR, CURSOR_PROJECT_DIR } = env
  const [root] = [roots].flat()
  return (
    CLAUDE_PROJECT_DIR || GEMINI_PROJECT_DIR || CURSOR_PROJECT_DIR || (typeof root === 'string' && root) || undefined
  )
}
