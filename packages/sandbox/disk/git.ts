// What a sandbox must know of a repository. It never runs git, whose behaviour an agent's files could steer.

import fs from 'node:fs'
import path from 'node:path'
import { textIn } from '../../accesses/files/disk.js'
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
  const submodule = /^\s*worktree = (.+)$/m.exec(textIn(path.join(own, 'config')) ?? '')?.[1]
  return own === path.join(checkout, '.git') || (submodule !== undefined && path.resolve(own, submodule) === checkout)
}

/** Patterns for what makes git run a program, or look elsewhere for its settings, when the person next uses it. */
export function gitControls({ checkout, common }: Repository): string[] {
  const inFolder = ['config', 'config.worktree', 'commondir', 'hooks']
  const folders = ['', '/worktrees/*', '/modules/*'].map((below) => escapeGlob(common) + below)
  const marker = path.join(checkout, '.git')
  return [
    ...folders.flatMap((folder) => inFolder.map((name) => `${folder}/${name}`)),
    `${escapeGlob(common)}/worktrees/*/gitdir`,
    ...(fs.statSync(marker).isFile() ? [escapeGlob(marker)] : []),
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
      const stats = fs.statSync(file)
      if (!stats.isFile() || stats.size > LARGEST_FILE || !fs.statSync(`${own}/index`).isFile()) return false
      index ??= fs.readFileSync(`${own}/index`)
      const content = fs.readFileSync(file)
      const { createHash } = process.getBuiltinModule('node:crypto')
      return index.includes(createHash('sha1').update(`blob ${content.length}\0`).update(content).digest())
    }) === true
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
  // Were it swapped for a symlink just now, this would copy a denied file into the sandbox.
  const descriptor = fs.openSync(list, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK)
  try {
    return { path: list, text: [fs.readFileSync(descriptor, 'utf8'), ...lines, ''].join('\n') }
  } finally {
    fs.closeSync(descriptor)
  }
}
