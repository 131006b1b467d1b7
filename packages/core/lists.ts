/** Compares keys as JSON. Of equal items, the last is kept in the place of the first. */
export const distinct = <Item>(items: readonly Item[], keyOf = (item: Item): unknown => item): Item[] => [
  ...new Map(items.map((item) => [JSON.stringify(keyOf(item)), item])).values(),
]

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return groups
}

/** The items before the first that passes the test. */
export function before<Item>(items: readonly Item[], test: (item: Item) => boolean): Item[] {
  const end = items.findIndex(test)
  return items.slice(0, end < 0 ? undefined : end)
}

/** The smallest of the limits that are set. */
export const least = (...limits: (number | undefined)[]): number | undefined =>
  limits.filter((limit) => limit !== undefined).toSorted((a, b) => a - b)[0]

/** Every node of these trees, each before its children. */
export const flatten = <Node extends { readonly children: readonly Node[] }>(nodes: readonly Node[]): Node[] =>
  nodes.flatMap((node) => [node, ...flatten(node.children)])
