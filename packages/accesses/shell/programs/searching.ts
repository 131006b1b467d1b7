import type { Entry, Selection } from '../../need.js'
import { DOT_IGNORE_FILES, GIT_IGNORE_FILES } from '../../search/ignore-files.js'
import { prefixOf, ripgrepSelection, type Search } from '../../search/ripgrep.js'
import { escapeWildcards } from '../../search/wildcard.js'
import type { Call } from '../model/call.js'
import { type Use, useFile } from '../model/files.js'
import { hasHole, NUMBER, TEXT } from '../model/holes.js'
import { baseOf, contentsOf, listingOf } from '../model/listings.js'
import { pathOf } from '../model/paths.js'

/** Reads each root, and gives what a list of the files found there prints. */
export function search(
  call: Call,
  given: readonly string[],
  selectionAt: (root: string) => Selection,
  use: Use = 'read-tree',
): string {
  // Unknown digits may be none at all, as in `$!`.
  const roots = given.every((root) => root === NUMBER) ? [...given, '.'] : given
  const listing = roots.map((root) => {
    call.analysis.spend(call.args.length / 10)
    const selection = selectionAt(root)
    if (root !== '-') useFile(call, use, root, selection)
    return { root: pathOf(call, root), selection }
  })
  const [only = ''] = roots
  const outer = roots.length === 1 ? listingOf(call, only) : undefined
  if (outer) {
    const inner = selectionAt(only)
    const parts = outer.parts.map(({ root, selection }) => ({
      root,
      selection: selection ? { ...contentsOf(root, selection), follows: inner.follows ?? selection.follows } : inner,
    }))
    return `${call.analysis.list(parts, outer.cwd)}\n`
  }
  return listing.some(({ root }) => hasHole(root)) ? TEXT : `${call.analysis.list(listing, baseOf(call, roots))}\n`
}

export const escapedName = ({ name }: Entry): string => escapeWildcards(name)
export const lastNumber = (values: readonly string[]): number =>
  /^\d+$/.test(values.at(-1) ?? '') ? Number(values.at(-1)) : Number.POSITIVE_INFINITY

/** As ripgrep would search from here. If the line edits ignore files, nothing can be taken to be left out. */
export function ignoringSelection(call: Call, root: string, settings: Partial<Search>): Selection {
  const isUnsettled =
    call.analysis.changes.wroteAny(/[/\\]\.(?:git|(?:git|rg|fd)?ignore)(?:[/\\]info[/\\]exclude)?$/) || hasHole(root)
  const defaults = { globs: [], types: [], hidden: false, ignoreFiles: [...DOT_IGNORE_FILES, ...GIT_IGNORE_FILES] }
  const place = { root: pathOf(call, root), prefix: prefixOf(root, call.state.cwd) }
  return ripgrepSelection({ ...defaults, ...settings, ...place, ...(isUnsettled && { hidden: true, ignoreFiles: [] }) })
}
