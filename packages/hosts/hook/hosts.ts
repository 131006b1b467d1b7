import { invalidInput } from '../../core/errors.js'
import { claudeCode } from './claude-code.js'
import type { HookHost, Payload } from './host.js'

/** The adapter for `--host`, or for whichever host this payload comes from. */
export async function hostFor(name: string | undefined, _payload: Payload): Promise<HookHost> {
  if (name === undefined || name === 'claude-code') return claudeCode
  throw invalidInput(`"${name}" is not a known host`)
}

/** The project, as the host names it. The agent's own folder is never asked, as the agent chooses it. */
export const projectFolder = (_payload: Payload): string | undefined => process.env.CLAUDE_PROJECT_DIR || undefined
