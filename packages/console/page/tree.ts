import type { AgentNode } from '../../guard/agents/hierarchy.js'

export interface TreeRow {
  readonly node: AgentNode
  readonly depth: number
  /** Absent if nothing is below it. */
  readonly isOpen: boolean | undefined
}

/** The rows in sight. A filter shows each match under its superiors, folded or not. */
export function rowsOf(nodes: readonly AgentNode[], folded: ReadonlySet<string>, filter = '', depth = 0): TreeRow[] {
  const wanted = filter.trim().toLowerCase()
  return nodes.flatMap((node) => {
    const { id, role, type, task, state, children } = node
    const isOpen = wanted !== '' || !folded.has(id)
    const below = isOpen ? rowsOf(children, folded, wanted, depth + 1) : []
    const isShown = below.length > 0 || [id, role, type, task, state].join('\n').toLowerCase().includes(wanted)
    return isShown ? [{ node, depth, isOpen: children.length > 0 ? isOpen : undefined }, ...below] : []
  })
}

export const everyAgent = (nodes: readonly AgentNode[]): AgentNode[] => rowsOf(nodes, new Set()).map(({ node }) => node)
