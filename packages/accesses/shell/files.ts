// Turns a word that names a file into needs.
import path from 'node:path'
import { LIMITS } from '../../core/limits.js'
import type { Entry, Need, PathNeed, Selection, TreeNeed } from '../need.js'
import { absolutePath } from '../place.js'
import { exists, isFolder } from '../search/disk.js'
import { EVERYTHING, withContents } from '../search/selection.js'
import { walk } from '../search/walk.js'
import { escapeWildcards } from '../search/wildcard.js'
import type { Listing, Shell } from './analysis.js'
import { hasHole, isVague, listingIndex, NAME, NUMBER, TEXT, untrusted } from './holes.js'
import { matchingPaths } from './pathnames.js'

type Way = Omit<PathNeed, 'path'> | Omit<TreeNeed, 'path'>

const READ = { need: 'path', scope: 'read' } as const
const WRITE = { need: 'path', scope: 'write' } as const

/** What a program may do with a file that it is given. */
const USES = {
  read: [READ],
  write: [WRITE],
  edit: [READ, WRITE],
  remove: [{ ...WRITE, noFollow: true }],
  'read-tree': [{ ...READ, need: 'tree' }],
  'write-tree': [{ ...WRITE, need: 'tree' }],
  'edit-tree': [
    { ...READ, need: 'tree' },
    { ...WRITE, need: 'tree' },
  ],
  'remove-tree': [{ ...WRITE, need: 'tree', noFollow: true }],
  /** It may be no file at all, so it needs no grant. */
  mention: [{ ...READ, denyOnly: true }],
  /** As a mention, to a program that may also write it. */
  operand: [
    { ...READ, denyOnly: true },
    { ...WRITE, denyOnly: true, protectedOnly: true },
  ],
} as const satisfies Record<string, readonly Way[]>

export type Use = keyof typeof USES
export const isUse = (role: string): role is Use => Object.hasOwn(USES, role)
export const writes = (use: Use): boolean => USES[use].some((way: Way) => way.scope === 'write' && !way.denyOnly)

const DEVICES = /^\/dev\/(?:null|zero|u?random|tty)$/
const STREAMS = /^\/dev\/(?:stdin|stdout|stderr|fd\/\d+)$/
const OUTPUTS = /^\/dev\/(?:stdout|stderr|fd\/(?:1|2|63))$/
/** These lead somewhere else for the command than for us. */
const PER_PROCESS = /^\/(?:dev\/fd\/|proc\/[^/]+\/(?:task\/[^/]+\/)?(?:cwd|root|fd)(?:\/|$))/

/** The absolute path, with holes if the word or the folder has any. The shell has already expanded `~`. */
export const pathOf = ({ analysis, state }: Shell, word: string): string =>
  hasHole(state.cwd) && !path.isAbsolute(word)
    ? `${state.cwd}/${word}`
    : absolutePath(word.replace(/^~/, './~'), { ...analysis.place, cwd: state.cwd })

/** Where `find -execdir` runs its command. */
export const EACH_FOLDER = NAME

export function listingOf({ analysis, state }: Shell, word: string): Listing | undefined {
  const listing = analysis.listings[listingIndex(word) ?? -1]
  // In another folder, the same paths name other files.
  return (listing && [undefined, state.cwd].includes(listing.cwd)) || state.cwd === EACH_FOLDER ? listing : undefined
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

/** The paths that a word may stand for, as the disk is now. */
export function pathsFor(shell: Shell, word: string): string[] {
  const paths: string[] = []
  for (const { root, selection } of listingOf(shell, word)?.parts ?? [{ root: word }]) {
    if (
      !selection ||
      selection.includes({ path: '', name: path.basename(root), type: isFolder(root) ? 'folder' : 'file' })
    )
      paths.push(root)
    if (!selection) continue
    if (
      shell.analysis.changes
        .writtenIn(root)
        .some((file) => selection.includes({ path: file, name: path.basename(file), type: 'file' }))
    )
      paths.push(TEXT)
    walk(root, selection, (entry) => {
      shell.analysis.spend(0.02)
      if (selection.includes(entry)) paths.push(untrusted(`${root}/${entry.path}`))
      return undefined
    })
  }
  return paths
}

function cannotName({ analysis }: Shell, { scope, denyOnly }: Way): void {
  if (denyOnly) return
  const advice = 'Write the path out, or use a glob or `find … -exec`, whose files can be checked.'
  analysis.found.unknown(scope, 'file', `which file is ${scope === 'read' ? 'read' : 'written'}`, advice)
}

/** A listed path that is split at a space or a line end turns into other words, which may name other files. */
function piecesOf(shell: Shell, way: Way, file: string, splitsAtSpaces: boolean): Need[] {
  const pieces = splitsAtSpaces ? file.replace(/['"\\]/g, '').split(/\s+/) : file.split('\n')
  if (pieces.some((piece) => /^-.|[*?]/.test(piece)) || hasHole(shell.state.cwd)) {
    const advice = 'Use find -exec, or -print0 with xargs -0.'
    return way.denyOnly
      ? []
      : [{ need: 'unknown', scope: way.scope, kind: 'file', what: 'what an odd file name is split into', advice }]
  }
  return pieces.filter(Boolean).map((piece) => ({ ...way, path: pathOf(shell, piece) }))
}

function reachListed(shell: Shell, way: Way, listing: Listing): void {
  for (const { root, selection: listed } of listing.parts) {
    if (!listed) {
      reach(shell, way, root)
      continue
    }
    if ('protectedOnly' in way) continue
    const follows = listed.follows ?? (way.noFollow ? undefined : way.need === 'tree' ? 'tree' : 'target')
    const holdsRoot = listed.includes({ path: '', name: path.basename(root), type: 'folder' })
    const files: Selection = { ...listed, includes: (entry) => entry.type !== 'folder' && listed.includes(entry) }
    const whole = holdsRoot ? EVERYTHING : withContents(listed)
    const selection = way.need === 'tree' ? whole : way.scope === 'read' ? files : listed
    // Later searches must know if their ignore files may have changed.
    const edited =
      way.scope === 'write' &&
      ['.gitignore', '.ignore'].find(
        (name) => selection.includes({ path: name, name, type: 'file' }) && exists(`${root}/${name}`),
      )
    if (edited) shell.analysis.changes.write(`${root}/${edited}`)
    const splitsAtSpaces = shell.analysis.split.has(listing)
    const odd = splitsAtSpaces ? /[\s'"\\]/ : /\n/
    const { state } = shell
    const implies = (entry: Entry) =>
      odd.test(entry.path) && listed.includes(entry)
        ? piecesOf({ ...shell, state }, way, `${root}/${entry.path}`, splitsAtSpaces)
        : []
    reach(
      shell,
      { need: 'tree', scope: way.scope, denyOnly: way.denyOnly, selection: { ...selection, follows, implies } },
      root,
    )
  }
}

/** The paths that one with unknown digits may be: those on the disk, and a new one. */
function withDigits(shell: Shell, file: string): string[] {
  const present = matchingPaths(shell, escapeWildcards(file).replaceAll(NUMBER, '[-0-9]*')) ?? [TEXT]
  const bare = file.split('/').includes(NUMBER) ? [] : [file.replaceAll(NUMBER, '')]
  return [...present, file.replaceAll(NUMBER, '0'), ...bare]
}

export function reach(shell: Shell, way: Way, word: string, text?: string): void {
  const { analysis } = shell
  const listing = listingOf(shell, word)
  const file = pathOf(shell, word)
  const plain = path.posix.normalize(file)
  // Opening a stream for writing reopens whatever file is behind it, even one that was opened for reading.
  const isStream =
    way.scope === 'read' ? STREAMS.test(file) : OUTPUTS.test(file) && !analysis.modes.has('rewired-output')
  analysis.spend(1)
  if (word === '' || DEVICES.test(word) || isStream) return
  if (listing) reachListed(shell, way, listing)
  else if (file.length > LIMITS.pathCharacters || isVague(file) || STREAMS.test(plain) || PER_PROCESS.test(plain))
    cannotName(shell, way)
  else {
    for (const each of hasHole(file) ? withDigits(shell, file) : [file]) {
      if (hasHole(each)) cannotName(shell, way)
      else analysis.found.add({ ...way, path: each })
      if (way.scope === 'write' && !way.denyOnly) analysis.changes.write(each, text)
    }
  }
}

export function useFile(shell: Shell, use: Use, word: string, selection?: Selection): void {
  for (const way of USES[use]) reach(shell, selection && way.need === 'tree' ? { ...way, selection } : way, word)
}

/** Any word may be a file, also after `--option=`, `-o`, `@`, `file://` or before a colon. */
export function mentionFiles(shell: Shell, words: readonly string[], use: Use = 'operand'): void {
  for (const word of words) {
    if (word.length > 1024 || word.includes('\n')) continue
    const value = word.replace(/^[^=\s]*=|^-[A-Za-z]/, '')
    const inner = value.replace(/^@|^file:\/\//, '').replace(/^~(?=\/)/, () => shell.analysis.place.home)
    for (const each of new Set([word, value, inner, inner.split(':')[0] as string])) {
      if (/^-|^\w+:\/\//.test(each) || each === '') continue
      const looksLikePath = /^\S*[./]\S*$/.test(each) && !/[^/]{256}/.test(each)
      if (looksLikePath || listingOf(shell, each) || exists(pathOf(shell, each))) useFile(shell, use, each)
    }
  }
}
