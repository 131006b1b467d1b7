// Turns a word that names a file into needs.
import path from 'node:path'
import { LIMITS } from '../../../core/limits.js'
import { exists } from '../../files/disk.js'
import type { Entry, PathNeed, Selection, TreeNeed } from '../../need.js'
import { EVERYTHING } from '../../search/selection.js'
import { escapeWildcards } from '../../search/wildcard.js'
import type { Listing, Shell } from './analysis.js'
import { hasHole, isVague, NUMBER, TEXT } from './holes.js'
import { entryAt, listingOf, oddNames, reachedBy } from './listings.js'
import { matchingPaths, pathOf, withoutNumberedFolders } from './paths.js'

export type Way = Omit<PathNeed, 'path'> | Omit<TreeNeed, 'path'>

const READ = { need: 'path', scope: 'read' } as const
const WRITE = { need: 'path', scope: 'write' } as const

/** What a program may do with a file that it is given. */
const USES = {
  read: [READ],
  write: [WRITE],
  /** As a write, by a program to which `-` is a name like any other. */
  create: [WRITE],
  edit: [READ, WRITE],
  remove: [{ ...WRITE, noFollow: true }],
  'make-folder': [{ ...WRITE, makesFolder: true }],
  list: [{ ...READ, namesOnly: true }],
  'list-tree': [{ ...READ, need: 'tree', namesOnly: true }],
  'read-tree': [{ ...READ, need: 'tree' }],
  'read-linked-tree': [{ ...READ, need: 'tree', selection: { ...EVERYTHING, follows: 'tree' } }],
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

function cannotName({ analysis }: Shell, { scope, denyOnly }: Way): void {
  if (denyOnly) return
  const advice = 'Write the path out, or use a glob or `find … -exec`, whose files can be checked.'
  analysis.found.unknown(scope, 'file', `which file is ${scope === 'read' ? 'read' : 'written'}`, advice)
}

/** The paths that one with unknown digits may be: those on the disk, and a new one. */
function withDigits(shell: Shell, file: string): string[] {
  const present = matchingPaths(shell, escapeWildcards(file).replaceAll(NUMBER, '[-0-9]*')) ?? [TEXT]
  const bare = file.split('/').includes(NUMBER) ? [] : [file.replaceAll(NUMBER, '')]
  return [...present, file.replaceAll(NUMBER, '0'), ...bare]
}

function reachListed(shell: Shell, way: Way, listing: Listing): void {
  const { found, changes } = shell.analysis
  const { odd, needsOf } = oddNames(shell, way, listing)
  for (const { root, selection: listed } of listing.parts) {
    // No walk will see the root, or what the line itself is about to make.
    found.add(...['', ...changes.writtenIn(root)].flatMap((file) => needsOf(path.join(root, file))))
    if (!listed) reach(shell, way, root)
    if (!listed || 'protectedOnly' in way) continue
    const implies = (entry: Entry) =>
      odd.test(entry.path) && listed.includes(entry) ? needsOf(`${root}/${entry.path}`) : []
    const selection = { ...reachedBy(way, root, listed), implies }
    reach(
      shell,
      {
        need: 'tree',
        scope: way.scope,
        denyOnly: way.denyOnly,
        selection,
        ...('namesOnly' in way && { namesOnly: true }),
      },
      root,
    )
    // Later searches must know if their ignore files may have changed.
    for (const name of way.scope === 'write' && !way.denyOnly ? ['.gitignore', '.ignore'] : []) {
      if (selection.includes(entryAt(name, 'file')) && exists(`${root}/${name}`)) changes.write(`${root}/${name}`)
    }
  }
}

export function reach(shell: Shell, way: Way, word: string, text?: string): void {
  const { analysis } = shell
  const listing = listingOf(shell, word)
  const file = pathOf(shell, word)
  const plain = path.posix.normalize(file)
  // Opening a stream for writing reopens whatever file is behind it, even one that was opened for reading.
  const isStream =
    way.scope === 'read' ? STREAMS.test(file) : OUTPUTS.test(file) && !analysis.modes.has('rewired-output')
  // Each folder above a path is looked up too.
  analysis.spend(1 + plain.split('/').length ** 2 / 500)
  if (word === '' || DEVICES.test(word) || isStream) return
  if (listing) reachListed(shell, way, listing)
  else if (file.length > LIMITS.pathCharacters || isVague(file) || STREAMS.test(plain) || PER_PROCESS.test(plain))
    cannotName(shell, way)
  else {
    for (const each of hasHole(file) ? withDigits(shell, file) : [file]) {
      if (hasHole(each)) cannotName(shell, way)
      else analysis.found.add({ ...way, path: each })
      if (way.scope !== 'write' || way.denyOnly) continue
      analysis.changes.write(each, text)
      if (!('makesFolder' in way)) analysis.changes.noteEdit(each, way.noFollow === true)
    }
    const shorter = withoutNumberedFolders(word)
    if (shorter !== word) reach(shell, { ...way, denyOnly: true }, shorter)
  }
}

export function useFile(shell: Shell, use: Use, word: string, selection?: Selection): void {
  for (const way of USES[use]) reach(shell, selection && way.need === 'tree' ? { ...way, selection } : way, word)
}

/** Working in another folder is reading it. Gives the shell as a program that moves there sees it. */
export function within(shell: Shell, folder: string): Shell {
  const cwd = pathOf(shell, folder || '.')
  if (hasHole(folder) || path.resolve(cwd) !== shell.analysis.place.cwd) useFile(shell, 'read', folder)
  return { ...shell, state: { ...shell.state, cwd: hasHole(cwd) ? TEXT : cwd } }
}

/** Notes a text that goes into a file which is written, in case the line then runs it. */
export function noteText(shell: Shell, word: string, text: string, appends: boolean): void {
  const file = pathOf(shell, word)
  if (isVague(text) || hasHole(file) || file.startsWith('/dev/') || file.length > LIMITS.pathCharacters) return
  if (appends) shell.analysis.changes.append(file, text)
  else shell.analysis.changes.write(file, text)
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
