import type { AgentRecord } from '../../store/agents.js'

type Named = Pick<AgentRecord, 'id' | 'shortId' | 'hostId' | 'type' | 'description'>

/** How an agent is shown to people: `coder "Fix the cart total" (a2e42857)`. Commands accept the id in brackets. */
export function labelOf({ id, shortId = id, hostId, type, description }: Named): string {
  const words = [hostId === '' ? 'main' : type, description && `"${description}"`].filter(Boolean).join(' ')
  return words === '' || words === shortId ? shortId : `${words} (${shortId})`
}

/** By id. An agent with no record here, such as an offline delegate, is shown by its id. */
export function labelsOf(
  agents: { get(id: string): Named | undefined },
  ids: Iterable<string | undefined>,
): Record<string, string> {
  const known = [...new Set(ids)].filter((id) => id !== undefined)
  return Object.fromEntries(known.map((id) => [id, labelOf(agents.get(id) ?? { id })]))
}
