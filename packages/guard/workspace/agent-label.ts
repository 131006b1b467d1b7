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

/** Where a message names one of these agents by an id that tells people nothing: its label, or in a command its short id. */
export function withLabels(message: string, agents: readonly Named[]): string {
  const obscure = new Map(
    agents.filter((agent) => agent.shortId ?? agent.description).map((agent) => [agent.id, agent]),
  )
  if (obscure.size === 0) return message
  return message.replace(/(--agent )?([^\s,;]+)/g, (whole, flag: string | undefined, word: string) => {
    const agent = obscure.get(word)
    if (!agent) return whole
    return flag ? flag + (agent.shortId ?? agent.id) : labelOf(agent)
  })
}
