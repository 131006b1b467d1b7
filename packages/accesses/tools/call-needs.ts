import { invalidInput } from '../../core/errors.js'
import type { Policy } from '../../policy/policy.js'
import type { Need, Place } from '../need.js'
import { BUILT_IN_TOOLS, FILE_READING_TOOLS, isReport, WITHOUT_INPUT } from './builtin-tools.js'

/** What a call does, whoever makes it. */
export interface Action {
  /** A tool by name. Claude Code's names stand for every host's built-in tools. */
  readonly tool?: string | undefined
  readonly server?: string | undefined
  readonly input?: Readonly<Record<string, unknown>> | undefined
  /** Needs beside the tool's, or in place of a tool. */
  readonly needs?: readonly Need[] | undefined
  /** What the host goes on to do by itself because of the tool's accesses. */
  readonly implies?: ((accesses: readonly Need[], place: Place) => Need[]) | undefined
  /** The tool is the host's own. One of a program's that only has such a name is never free of every right. */
  readonly isHostsTool?: boolean | undefined
}

/** Answers "what it does". */
export async function needsOf(policy: Policy, call: Action, place: Place): Promise<Need[]> {
  const { tool, server, input = {}, needs } = call
  if (tool === undefined) {
    if (needs) return [...needs]
    throw invalidInput('A call names a tool, or a resource and an action')
  }
  const builtIn = server === undefined ? BUILT_IN_TOOLS.get(tool) : undefined
  const analyse = builtIn ?? (server === undefined ? FILE_READING_TOOLS.get(tool) : undefined)
  const accesses = (call.input ? undefined : WITHOUT_INPUT.get(tool)) ?? (await analyse?.(input, place)) ?? []
  // A built-in tool needs just its accesses, but a deny on the tool holds.
  const isFree = builtIn !== undefined || (server === undefined && isReport(tool, input))
  const needsGrant = !isFree || (accesses.length === 0 && !call.isHostsTool)
  const own: Need[] =
    needsGrant || policy.tools.some(({ name }) => name === tool)
      ? await (await import('./tool-needs.js')).toolNeeds(policy, { tool, server, input }, place, needsGrant)
      : [{ need: 'resource', scope: 'execute', resource: `tool:${tool}`, attributes: input, denyOnly: true }]
  return [...own, ...accesses, ...(call.implies?.(accesses, place) ?? []), ...(needs ?? [])]
}
