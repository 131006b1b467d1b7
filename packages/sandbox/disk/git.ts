// What a sandbox must know of a repository. It never runs git, whose behaviour an agent's files could steer.

import fs from 'node:fs'
import path from 'node:path'
import { textIn } from '../../accesses/files/disk.js'
import { disk, observe } from '../../accesses/files/observed.js'
import { existingRealPath, isInside, statOf } from '../../accesses/files/real-path.js'
import { checkoutOf, gitFoldersOf, worktreeAt } from '../../accesses/files/worktrees.js'
import { attempt } from '../../core/errors.js'
import { escapeGlob } from '../../core/glob.js'

export interface Repository {
  readonly checkout: string
  /** This checkout's own folder, which holds its index. */
  readonly own: string
  /** The folder that all worktrees share. In the main checkout it is the same. */
  readonly common: string
}

export function repositoryOf(folder: string): Repository | undefined {
  const checkout = checkoutOf(folder)
  return checkout === undefined ? undefined : attempt(() => ({ checkout, ...gitFoldersOf(checkout) }))
}

/** An agent may have written the checkout's `.git`, so a folder elsewhere counts only if it names the checkout too. */
export function isGenuine({ checkout, own, common }: Repository): boolean {
  if (own !== common)
    return path.dirname(own) === path.join(common, 'worktrees') && attempt(() => worktreeAt(own)) === checkout
  return own === path.join(checkout, '.git') || submoduleCheckoutOf(own) === checkout
}

function submoduleCheckoutOf(gitFolder: string): string | undefined {
  const stated = /^\s*worktree = (.+)$/m.exec(textIn(path.join(gitFolder, 'config')) ?? '')?.[1]
  return stated === undefined ? undefined : path.resolve(gitFolder, stated)
}

/** In a git folder these are large, and hold no submodule. */
const STORAGE = ['objects', 'refs', 'logs', 'lfs', 'rr-cache']

/** The git folders at or below this one. A submodule's name may hold slashes, and it may have submodules of its own. */
function submodulesIn(folder: string): string[] {
  if (!statOf(folder)?.isDirectory()) return []
  const entries = attempt(() => disk.entries(folder))
  // It may be hiding one. Whoever looks into it finds it closed.
  if (!entries) return [folder]
  const isGitFolder = entries.some(({ name }) => name === 'config')
  const below = entries.filter((entry) => entry.isDirectory() && !(isGitFolder && STORAGE.includes(entry.name)))
  return [...(isGitFolder ? [folder] : []), ...below.flatMap(({ name }) => submodulesIn(path.join(folder, name)))]
}

/** Patterns for what makes git run a program, or look elsewhere for its settings, when the person next uses it. */
export function gitControls({ checkout, own, common }: Repository): string[] {
  const inFolder = ['config', 'config.worktree', 'commondir', 'hooks']
  const submodules = submodulesIn(path.join(own, 'modules'))
  const folders = [escapeGlob(common), `${escapeGlob(common)}/worktrees/*`, ...submodules.map(escapeGlob)]
  const markers = [checkout, ...submodules.flatMap((folder) => submoduleCheckoutOf(folder) ?? [])]
    .map((folder) => path.join(folder, '.git'))
    .filter((marker) => statOf(marker)?.isFile())
  return [
    ...folders.flatMap((folder) => inFolder.map((name) => `${folder}/${name}`)),
    `${escapeGlob(common)}/worktrees/*/gitdir`,
    ...submodules.map((folder) => `${escapeGlob(folder)}/*/config`),
    ...markers.map(escapeGlob),
  ]
}

const LARGEST_FILE = 1 << 20

/**
 * Tells whether the index holds a file's present content, so that `git show` prints it anyway.
 * A name in the index would prove nothing, since an agent can put any name there.
 */
export function contentIsTracked({ own }: Repository): (file: string) => boolean {
  let index: Buffer | undefined
  return (file) =>
    attempt(() => {
      const id = observe(`blob ${file}`, () => blobIdOf(file))
      if (!id || !observe(`stamp ${own}/index`, () => stampOf(`${own}/index`))) return false
      index ??= fs.readFileSync(`${own}/index`)
      return index.includes(id, 0, 'hex')
    }) === true
}

function blobIdOf(file: string): string | undefined {
  const stats = fs.statSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile() || stats.size > LARGEST_FILE) return undefined
  const content = fs.readFileSync(file)
  const { createHash } = process.getBuiltinModule('node:crypto')
  return createHash('sha1').update(`blob ${content.length}\0`).update(content).digest('hex')
}

/** It stands for the content of a file that is too large to read before each command. */
function stampOf(file: string): string | undefined {
  const stats = fs.statSync(file)
  return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : undefined
}

/** The repository's own list of ignored files, with these added. Nothing, if it has no plain file for that. */
export function excludingAlso(
  { checkout, common }: Repository,
  files: readonly string[],
): { path: string; text: string } | undefined {
  const list = path.join(common, 'info/exclude')
  const lines = files
    .filter((file) => isInside(file, checkout) && !file.includes('\n'))
    .map((file) => file.slice(checkout.length).replace(/[\\*?[ ]/g, '\\$&'))
  if (lines.length === 0 || existingRealPath(list) !== list || !statOf(list)?.isFile()) return undefined
  return { path: list, text: [observe(`plain ${list}`, () => textOfPlainFile(list)), ...lines, ''].join('\n') }
}

/** Were it swapped for a symlink just now, a denied file would be copied into the sandbox. */
function textOfPlainFile(file: string): string {
  const descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK)
  try {
    return fs.readFileSync(descriptor, 'utf8')
  } finally {
    fs.closeSync(descriptor)
  }
}
