// What the adapters share. Each spells its host's tools as the guard's built-in ones, which are Claude Code's.

import path from 'node:path'
import type { Need, Place } from '../../accesses/need.js'
import { absolutePath } from '../../accesses/place.js'
import { refusalOf } from '../../core/decision.js'
import { attempt, CapchainError, malformed } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import { type Call, decide, recheck } from '../../guard/doors.js'
import { type HostCaller, startCommand } from '../../guard/operator.js'
import type { HookRun } from './host.js'
import { type Payload, textIn } from './payload.js'
import { NO_OBJECTION, type Reply, refuse } from './reply.js'

export type Translated = Pick<Call, 'tool' | 'server' | 'input' | 'needs' | 'cwd'> & {
  /** The host asks about this call for the second time. */
  readonly isPaid?: boolean | undefined
}
export type Translate = (input: Payload, place: Place) => Translated | Promise<Translated>

/** Nothing is put to the person: Codex and Cursor run a call whose hook asks, and the others are not proven to stop. */
export async function answerCall(
  { open, env }: HookRun,
  host: HostCaller,
  cwd: string | undefined,
  translate: (place: Place) => Translated | Promise<Translated>,
  { tellsOfEnd = false } = {},
): Promise<Reply> {
  try {
    if (cwd !== undefined && !path.isAbsolute(cwd)) throw malformed('The hook\'s "cwd" is not an absolute path')
    const { root, home } = open().location
    const { isPaid, ...action } = await translate({ cwd: cwd ?? root, home, env })
    const call = { caller: { host }, cwd, env, ...action }
    const decision = await (isPaid ? recheck : decide)(open(), call)
    if (tellsOfEnd) await startCommand(open(), call, decision)
    return decision.authorized ? NO_OBJECTION : refuse(decision)
  } catch (error) {
    // Returned, so that the adapter can put a fault in its host's words too.
    return refuse(refusalOf(error))
  }
}

/** An event that we have no use for passes, unless it may be a tool call under a name that we do not know. */
export function otherEvent(event: string, payload: Payload): Reply {
  const isCall = ('tool_name' in payload || 'toolName' in payload) && !/^(?:after|post|permission)/i.test(event)
  if (isCall) throw malformed(`A tool call came in the unknown event ${event}`)
  return NO_OBJECTION
}

/** Some hosts send an object as JSON text. */
export function objectFrom(value: unknown): Payload | undefined {
  const parsed: unknown = typeof value === 'string' ? attempt(() => JSON.parse(value)) : value
  return isObject(parsed) ? parsed : undefined
}

/** The texts under whichever of these names are there. Hosts send null or "" for an argument that was left out. */
export function textsIn(input: Payload, ...names: string[]): string[] {
  const values = names.flatMap((name) => input[name] ?? []).filter((value) => value !== '')
  if (values.every((value) => typeof value === 'string')) return values
  throw malformed(`The tool's input has no text for "${names[0]}"`)
}

/** A host may or may not expand `~`, and may drop `..` before or after it follows links. Each reading must pass. */
export const readingsOf = (name: string, place: Place): string[] => [
  ...new Set([path.resolve(place.cwd, name), absolutePath(name, place)]),
]

/** A built-in file tool, used on all of these names. */
export function onFiles(tool: 'Read' | 'Write' | 'Edit', names: readonly string[], place: Place): Translated {
  const [first, ...others] = new Set(names.flatMap((name) => readingsOf(name, place)))
  if (first === undefined) throw malformed("The tool's input names no file")
  const scope = tool === 'Read' ? 'read' : 'write'
  return { tool, input: { file_path: first }, needs: others.map((path): Need => ({ need: 'path', scope, path })) }
}

export function shell(input: Payload, folder?: string): Translated {
  return { tool: 'Bash', input: { command: textIn(input, 'command') }, ...(folder && { cwd: folder }) }
}

/** `Grep` or `Glob` in each of these folders, or with none in the working one. */
export async function search(
  tool: 'Grep' | 'Glob',
  input: Payload,
  folders: readonly string[],
  place: Place,
): Promise<Translated> {
  const [first, ...others] = folders.flatMap((folder) => readingsOf(folder, place))
  const { globNeeds, grepNeeds } = await import('../../accesses/search/tools.js')
  const needs = others.flatMap((path) => (tool === 'Grep' ? grepNeeds : globNeeds)({ ...input, path }, place))
  return { tool, input: { ...input, path: first }, needs }
}

/** `Grep` would read one glob with spaces or commas as several. */
export const oneGlob = (glob: string | undefined): string | undefined =>
  glob?.replace(/\{.*\}/s.test(glob) ? /\s/g : /[\s,]/g, '?')

/** `WebFetch` of each of these addresses. */
export async function fetches([url, ...others]: readonly string[]): Promise<Translated> {
  const { urlNeeds } = await import('../../accesses/url.js')
  return { tool: 'WebFetch', input: { url }, needs: others.flatMap((other) => urlNeeds(other, 'read')) }
}

export const named = (names: string, translate: Translate): [string, Translate][] =>
  names.split(' ').map((name) => [name, translate])

export const bookkeeping = (...tools: string[]): [string, Translate][] =>
  tools.map((tool) => [tool, () => ({ tool: 'TodoWrite' })])

/** For a host that does not say which sub-agent calls. A task block would only seem to hold there. */
export function anonymousSpawn(type: string | undefined, { prompt }: Payload): Translated {
  if (/(?:```|~~~)[ \t]*capchain/i.test(String(prompt))) {
    const reason = 'This host does not say which sub-agent calls, so a task block cannot be enforced'
    throw new CapchainError('bad_task_block', reason, 'Leave the block out. The sub-agent then has your own rights.')
  }
  return { tool: 'Agent', input: { subagent_type: type } }
}
