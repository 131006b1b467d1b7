import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { textIn } from './disk.js'
import { disk } from './observed.js'
import { fileName, isInside } from './real-path.js'

/** The project's folder in each other git worktree of its repository, spelled as rules spell paths. */
export function copiesOf(root: string): string[] {
  const top = checkoutOf(root)
  const registry = top && attempt(() => path.join(gitFoldersOf(top).common, 'worktrees'))
  if (!top || !registry || !disk.exists(registry)) return []
  // Git keeps the entry of a deleted worktree until it is pruned.
  return disk
    .entries(registry)
    .flatMap(({ name }) => attempt(() => worktreeAt(path.join(registry, name))) ?? [])
    .map((worktree) => fileName(path.join(worktree, path.relative(top, root))))
    .filter((copy) => !isInside(fileName(root), copy))
}

/** The same folder in the repository's main checkout, if this one is in a linked worktree. Both are real paths. */
export function inMainCheckout(folder: string): string | undefined {
  const top = checkoutOf(folder)
  if (!top || attempt(() => worktreeAt(named(path.join(top, '.git')))) !== top) return undefined
  const { common } = gitFoldersOf(top)
  // A bare repository has no main checkout.
  const main = path.basename(common) === '.git' ? path.join(common, '..', path.relative(top, folder)) : undefined
  return main !== undefined && disk.exists(main) ? main : undefined
}

export function checkoutOf(folder: string): string | undefined {
  if (disk.exists(`${folder}/.git`)) return folder
  return path.dirname(folder) === folder ? undefined : checkoutOf(path.dirname(folder))
}

/** The real path that one of git's one-line files names. */
function named(file: string): string {
  const text = textIn(file)
  if (text === undefined) throw new Error(`${file} is no small file`)
  return disk.realPath(path.resolve(path.dirname(file), text.replace(/^gitdir:/, '').trim()))
}

/** In a worktree or a submodule, `.git` is a file that says where the repository is. */
export function gitFoldersOf(checkout: string): { own: string; common: string } {
  const marker = path.join(checkout, '.git')
  const own = disk.stat(marker)?.isDirectory() ? disk.realPath(marker) : named(marker)
  return { own, common: disk.exists(`${own}/commondir`) ? named(`${own}/commondir`) : own }
}

/** Git and the worktree must name each other, so that writing in `.git` alone cannot make one of any folder. */
export function worktreeAt(entry: string): string | undefined {
  const marker = named(path.join(entry, 'gitdir'))
  return path.basename(marker) === '.git' && named(marker) === entry ? path.dirname(marker) : undefined
}
