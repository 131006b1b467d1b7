import { invalidInput } from '../../core/errors.js'
import { claudeCode } from './claude-code.js'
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

/** The adapter for `--host`, or for whichever host this payload comes from. */
export async function hostFor(name: string | undefined, _payload: Payload): Promise<HookHost> {
  if (name === undefined || name === 'claude-code')
    return (event, run) => claudeCode(event, { ...run, autoDeny: run.autoDeny || !asksThePerson(event) })
  throw invalidInput(`"${name}" is not a known host`)
}

/** The project, as the host names it. The agent's own folder is never asked, as the agent chooses it. */
export const projectFolder = (_payload: Payload): string | undefined => process.env.CLAUDE_PROJECT_DIR || undefined
