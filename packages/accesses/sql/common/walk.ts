/** A part of a syntax tree, with what holds inside it. */
export type Branch<Context> = readonly [tree: unknown, context: Context]

/**
 * Shows `visit` every object of a tree, with the key that it is under. By default all that is in the object is walked
 * next, so syntax that a dialect has no case for cannot hide a subquery. `visit` may give other branches instead.
 * There is no recursion, so depth costs no stack.
 */
export function walk<Context>(
  root: unknown,
  initial: Context,
  visit: (node: object, context: Context, key: string) => readonly Branch<Context>[] | undefined,
): void {
  const queue: [tree: unknown, context: Context, key: string][] = [[root, initial, '']]
  for (const [tree, context, key] of queue) {
    if (typeof tree !== 'object' || tree === null || ArrayBuffer.isView(tree)) continue
    if (Array.isArray(tree)) {
      for (const item of tree) queue.push([item, context, key])
      continue
    }
    const branches = visit(tree, context, key)
    if (branches) for (const [branch, inner] of branches) queue.push([branch, inner, ''])
    else for (const [name, child] of Object.entries(tree)) queue.push([child, context, name])
  }
}

/** Whether a bare name means a common table expression here, and so not the table of that name. */
export type IsCte = (name: string) => boolean

export const NO_CTES: IsCte = () => false

/** Gives the scope in which the first `count` names of a WITH clause are visible. */
export function cteScopes(names: readonly string[], outer: IsCte): (count: number) => IsCte {
  const places = new Map(names.map((name, place) => [name, place]))
  return (count) => (name) => (places.get(name) ?? count) < count || outer(name)
}

/** A set from a list that is written as running text. */
export const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/))
