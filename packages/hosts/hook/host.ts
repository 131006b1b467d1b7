import type { Environment } from '../../accesses/need.js'
import type { Decision } from '../../core/decision.js'
import { malformed } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import { printable } from '../../guard/workspace/printable.js'
import type { Workspace } from '../../guard/workspace/workspace.js'

export type Payload = Readonly<Record<string, unknown>>

export interface Reply {
  readonly status: 0 | 2
  readonly stdout?: string
  readonly stderr?: string
}

export interface HookRun {
  /** Opens the workspace. An event that needs none is answered even if that would fail. */
  readonly open: () => Workspace
  readonly env: Environment
  /** Refuse what would be put to the person. */
  readonly autoDeny: boolean
}

/** Translates one host's events into calls of the guard, and decisions into its replies. It decides nothing. */
export type HookHost = (payload: Payload, run: HookRun) => Promise<Reply>

export const NO_OBJECTION: Reply = { status: 0 }

/** Some guides show hook lines with these variables, which expand to nothing. */
export const HOOK_HINT =
  'No host sets $AGENT_ID, $TOOL_NAME or $PERMISSION_REQUEST. To guard a host, run: capchain hook install'

export const explain = ({ code, reason, suggestion }: Decision): string =>
  printable(`capchain: ${code}: ${reason}`) + (suggestion ? `\n${printable(suggestion)}` : '')

/** The one form of refusal that every host honours. */
export const refuse = (decision: Decision): Reply => ({ status: 2, stderr: `${explain(decision)}\n` })

export const isObject = (value: unknown): value is Payload =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export function textIn(payload: Payload, name: string): string {
  const value = payload[name]
  if (typeof value !== 'string' || value === '') throw malformed(`The hook's input has no text for "${name}"`)
  if (value.length <= LIMITS.pathCharacters || !/(?:_id|name|_type)$/.test(name)) return value
  throw malformed(`The hook's "${name}" is over ${LIMITS.pathCharacters} characters`)
}

/** A field that is there must be good: a garbled `agent_id` must not turn a sub-agent into the main one. */
export const optionalTextIn = (payload: Payload, name: string): string | undefined =>
  payload[name] === undefined ? undefined : textIn(payload, name)

export function objectIn(payload: Payload, name: string): Payload {
  const value = payload[name]
  if (isObject(value)) return value
  throw malformed(`The hook's input has no object for "${name}"`)
}
