import type { Entry, Selection } from '../need.js'

export const EVERYTHING: Selection = { enters: () => true, includes: () => true }

export const depthOf = ({ path }: Entry): number => (path === '' ? 0 : path.split('/').length)
export const isHidden = ({ name }: Entry): boolean => name.startsWith('.')

/** Text that a shell takes as one literal word. */
export const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`

/** Advice to add one option for each entry that must be left out. */
export const adding =
  (option: (entry: Entry) => string, where = '') =>
  (entries: readonly Entry[]): string =>
    `Add ${[...new Set(entries.map(option))].join(' ')}${where}, or name a narrower folder.`

/** Outermost first. */
export function foldersAbove({ path }: Entry): Entry[] {
  const names = path.split('/').slice(0, -1)
  return names.map((name, at) => ({ path: names.slice(0, at + 1).join('/'), name, type: 'folder' }))
}

/** The same entries with all that is under them, as when a search feeds `rm -r`. */
export function withContents(selection: Selection): Selection {
  const includes = (entry: Entry) => selection.includes(entry) || foldersAbove(entry).some(selection.includes)
  return { ...selection, includes, enters: (folder) => selection.enters(folder) || includes(folder) }
}
