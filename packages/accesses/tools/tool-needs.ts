import type { Policy, Tool } from '../../policy/policy.js'
import { bareNamesOf, fullNameOf, isExactly, isMcpName, type ToolName, toolsNamed } from '../../policy/tools.js'
import type { Need, Place, ResourceNeed } from '../need.js'

interface ToolCall extends ToolName {
  readonly input: Readonly<Record<string, unknown>>
}

/** The right to call a tool, and what the policy's `tools` says that it needs. */
export async function toolNeeds(policy: Policy, call: ToolCall, place: Place, needsGrant = true): Promise<Need[]> {
  const entries = toolsNamed(policy, call)
  const requiring = entries.filter((entry) => entry.requires && isExactly(entry, call))
  const claims = [...new Set(requiring.flatMap((entry) => entry.requires ?? []))]
  const needs: Need[] = [executeNeed(call, entries, !needsGrant || requiring.length > 0)]
  if (claims.length > 0) needs.push({ need: 'claims', claims })
  for (const entry of entries.filter(({ accesses, sql }) => accesses.length > 0 || sql)) {
    const { argumentNeeds } = await import('./argument-needs.js')
    const isOnServer = call.server !== undefined || isMcpName(call.tool)
    const knowsFolder = !isOnServer || (entry.relativeToCwd && isExactly(entry, call))
    needs.push(...(await argumentNeeds(entry, { input: call.input, place, knowsFolder })))
  }
  return needs
}

function executeNeed(call: ToolCall, entries: readonly Tool[], denyOnly: boolean): ResourceNeed {
  const name = fullNameOf(call)
  // Asked about by its bare name, a tool is the one on the server that its entry names.
  const exact = entries.filter((entry) => !entry.isCapped && isExactly(entry, call))
  const equivalents = [call.tool, ...exact.map((entry) => fullNameOf({ tool: entry.name, server: entry.server }))]
  const others = (names: string[]): string[] => [...new Set(names)].filter((other) => other !== name).map(asResource)
  return {
    need: 'resource',
    scope: 'execute',
    resource: asResource(name),
    aliases: others(bareNamesOf(call)),
    equivalents: others(equivalents),
    attributes: call.input,
    denyOnly,
  }
}

const asResource = (name: string): string => `tool:${name}`
