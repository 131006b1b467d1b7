import { invalidInput } from '../../core/errors.js'
import type { Policy } from '../../policy/policy.js'
import type { Need, Place } from '../need.js'
import { BUILT_IN_TOOLS, FILE_READING_TOOLS, WITHOUT_INPUT } from './builtin-tools.js'

/** What a call does, whoever makes it. */
export interface Action {
  /** A tool by name. Claude Code's names stand for every host's built-in tools. */
  readonly tool?: string | undefined
  readonly server?: string | undefined
  readonly input?: Readonly<Record<string, unknown>> | undefined
  /** Needs beside the tool's, or in place of a tool. */
  readonly needs?: readonly Need[] | undefined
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
  const isListed = !builtIn || policy.tools.some(({ name }) => name === tool)
  const listed = isListed
    ? await (await import('./tool-needs.js')).toolNeeds(policy, { tool, server, input }, place)
    : []
  const deniable: Need = {
    need: 'resource',
    scope: 'execute',
    resource: `tool:${tool}`,
    attributes: input,
    denyOnly: true,
  }
  // The first need of a tool is the right to execute it, which a built-in one can do without.
  const own = builtIn ? [deniable, ...listed.slice(1)] : listed
  const accesses = (call.input ? undefined : WITHOUT_INPUT.get(tool)) ?? (await analyse?.(input, place)) ?? []
  return [...own, ...accesses, ...(needs ?? [])]
}
