// Words that stand for the paths which a search prints.

import path from 'node:path'
import { isFolder } from '../../files/disk.js'
import type { Entry, Need, Selection } from '../../need.js'
import { EVERYTHING, withContents } from '../../search/selection.js'
import { walk } from '../../search/walk.js'
import type { Listing, Shell } from './analysis.js'
import type { Way } from './files.js'
import { hasHole, listingIndex, NAME, TEXT, untrusted } from './holes.js'
import { pathOf } from './paths.js'

/** Where `find -execdir` runs its command. */
export const EACH_FOLDER = NAME
const MOST_TRIED = 5000

export function listingOf({ analysis, state }: Shell, word: string): Listing | undefined {
  const listing = analysis.listings[listingIndex(word) ?? -1]
  // In another folder, the same paths name other files.
  const isAtHome = listing?.cwd === undefined || listing.cwd === state.cwd || state.cwd === EACH_FOLDER
  return isAtHome ? listing : undefined
}

export const baseOf = ({ state }: Shell, words: readonly string[]): string | undefined =>
  words.every((word) => path.isAbsolute(word)) ? undefined : state.cwd

/** Stands for any number of these files. */
export function someOf(shell: Shell, files: readonly string[]): string {
  if (files.some((file) => file.startsWith('-') || hasHole(pathOf(shell, file)))) return TEXT
  return shell.analysis.list(
    files.map((file) => ({ root: pathOf(shell, file) })),
    baseOf(shell, files),
  )
}

export const entryAt = (file: string, type: Entry['type']): Entry => ({ path: file, name: path.basename(file), type })
const includesRoot = (root: string, { includes }: Selection): boolean =>
  includes({ ...entryAt(root, isFolder(root) ? 'folder' : 'file'), path: '' })

/** Whether a word for the paths that a search prints may stand for none. */
export const mayBeEmpty = (shell: Shell, word: string): boolean =>
  !shell.analysis.filled.get(listingOf(shell, word))?.()

/** Notes that a listing selects exactly what is printed, so that one path on the disk shows it is not empty. */
export function markExact(shell: Shell, word: string): void {
  const listing = listingOf(shell, word)
  const holdsPath = ({ root, selection = EVERYTHING }: Listing['parts'][number]) => {
    let [seen, found] = [0, false]
    walk(root, selection, (entry) => {
      shell.analysis.spend(0.02)
      found = selection.includes(entry)
      return found || ++seen > MOST_TRIED ? 'stop' : undefined
    })
    return found
  }
  if (listing) shell.analysis.filled.set(listing, () => listing.parts.some(holdsPath))
}

/** Whoever reads this text may get only some of its lines. */
export function thin({ analysis }: Pick<Shell, 'analysis'>, text: string): void {
  analysis.filled.delete(analysis.listings[listingIndex(text.trimEnd()) ?? -1])
}

/** The listed paths with all that is under them. */
export const contentsOf = (root: string, listed: Selection): Selection =>
  includesRoot(root, listed) ? EVERYTHING : withContents(listed)

/** The paths that a word may stand for, as the disk is now. */
export function pathsFor(shell: Shell, word: string): string[] {
  const { analysis } = shell
  const paths: string[] = []
  for (const { root, selection } of listingOf(shell, word)?.parts ?? [{ root: word }]) {
    if (!selection || includesRoot(root, selection)) paths.push(root)
    if (!selection) continue
    if (analysis.changes.writtenIn(root).some((file) => selection.includes(entryAt(file, 'file')))) paths.push(TEXT)
    walk(root, selection, (entry) => {
      analysis.spend(0.02)
      if (selection.includes(entry)) paths.push(untrusted(`${root}/${entry.path}`))
    })
  }
  return paths
}

/** A path that starts with a dash, is split at a space or a line end, or is tidied by `read`, turns into other words. */
export function oddNames({ analysis, state }: Shell, way: Way, listing: Listing) {
  const splitsAtSpaces = analysis.split.has(listing)
  const odd = splitsAtSpaces ? /^-|[\s'"\\]/ : /^[-\s]|[\n\\]|\s$/
  const advice = 'Use find -exec, or -print0 with xargs -0.'
  const doubt: Need = {
    need: 'unknown',
    scope: way.scope,
    kind: 'file',
    what: 'what an odd file name is taken for',
    advice,
  }

  function needsOf(file: string): Need[] {
    const printed = listing.cwd === undefined ? file : path.relative(listing.cwd, file)
    if (!odd.test(printed)) return []
    const pieces = splitsAtSpaces
      ? printed.replace(/['"\\]/g, '').split(/\s+/)
      : printed
          .replaceAll('\\', '')
          .trim()
          .split(/ *\n */)
    if (pieces.some((piece) => /^-.|[*?]/.test(piece)) || hasHole(state.cwd)) return way.denyOnly ? [] : [doubt]
    return pieces.filter(Boolean).map((piece) => ({ ...way, path: pathOf({ analysis, state }, piece) }))
  }
  return { odd, needsOf }
}

/** What a program reaches when it uses each listed path in this way. */
export function reachedBy(way: Way, root: string, listed: Selection): Selection {
  const follows = listed.follows ?? (way.noFollow ? undefined : way.need === 'tree' ? 'tree' : 'target')
  if (way.need === 'tree') return { ...contentsOf(root, listed), follows }
  const includes = (entry: Entry) => (way.scope === 'write' || entry.type !== 'folder') && listed.includes(entry)
  return { ...listed, includes, follows }
}
