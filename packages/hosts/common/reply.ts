import type { Decision } from '../../core/decision.js'
import { printable } from '../../guard/display.js'

export interface Reply {
  readonly status: 0 | 2
  readonly stdout?: string
  readonly stderr?: string
}

export const NO_OBJECTION: Reply = { status: 0 }

/** Some guides show hook lines with these variables, which expand to nothing. */
export const HOOK_HINT =
  'No host sets $AGENT_ID, $TOOL_NAME or $PERMISSION_REQUEST. To guard a host, run: capchain hook install'

export const explain = ({ code, reason, suggestion }: Decision): string =>
  printable(`capchain: ${code}: ${reason}`) + (suggestion ? `\n${printable(suggestion)}` : '')

/** The one form of refusal that every host honours. */
export const refuse = (decision: Decision): Reply => ({ status: 2, stderr: `${explain(decision)}\n` })

/** An answer in the form that Claude Code and Codex share. */
export const output = (hookEventName: string, fields: object, topLevel?: object): Reply => ({
  status: 0,
  stdout: `${JSON.stringify({ ...topLevel, hookSpecificOutput: { hookEventName, ...fields } })}\n`,
})
