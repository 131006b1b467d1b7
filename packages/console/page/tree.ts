interface Node<Self> {
  readonly id: string
  readonly children: readonly Self[]
}

export interface TreeRow<Agent> {
  readonly node: Agent
  readonly depth: number
  /** Absent if nothing is below it. */
  readonly isOpen: boolean | undefined
}

/** The rows in sight. With `matches`, each match is shown under its superiors, folded or not. */
export function rowsOf<Agent extends Node<Agent>>(
  nodes: readonly Agent[],
  folded: ReadonlySet<string> = new Set(),
  matches?: (node: Agent) => boolean,
  depth = 0,
): TreeRow<Agent>[] {
  return nodes.flatMap((node) => {
    const isOpen = matches !== undefined || !folded.has(node.id)
    const below = isOpen ? rowsOf(node.children, folded, matches, depth + 1) : []
    const isShown = below.length > 0 || (matches?.(node) ?? true)
    return isShown ? [{ node, depth, isOpen: node.children.length > 0 ? isOpen : undefined }, ...below] : []
  })
}

/** For a filter's text. An empty one filters nothing. */
export function holding<Agent>(filter: string, textsOf: (node: Agent) => readonly (string | undefined)[]) {
  const wanted = filter.trim().toLowerCase()
  return wanted === '' ? undefined : (node: Agent) => textsOf(node).join('\n').toLowerCase().includes(wanted)
}
