import type { Need, Place } from '../accesses/need.js'
import { invalidInput } from '../core/errors.js'
import type { Policy } from '../policy/policy.js'
import { BUILT_IN_TOOLS, FILE_READING_TOOLS, WITHOUT_INPUT } from './builtin-tools.js'
import type { Call } from './call.js'

/** Answers "what it does". */
export async function needsOf(policy: Policy, call: Call, place: Place): Promise<Need[]> {
  const { tool, server, input = {}, needs } = call
  if (tool === undefined) {
    if (needs) return [...needs]
    throw invalidInput('A call names a tool, or a resource and an action')
  }
  const builtIn = server === undefined ? BUILT_IN_TOOLS.get(tool) : undefined
  const analyse = builtIn ?? (server === undefined ? FILE_READING_TOOLS.get(tool) : undefined)
  const own: Need[] = builtIn
    ? [{ need: 'resource', scope: 'execute', resource: `tool:${tool}`, attributes: input, denyOnly: true }]
    : await (await import('./tool-needs.js')).toolNeeds(policy, { tool, server, input }, place)
  const accesses = (call.input ? undefined : WITHOUT_INPUT.get(tool)) ?? (await analyse?.(input, place)) ?? []
  return [...own, ...accesses, ...(needs ?? [])]
}
