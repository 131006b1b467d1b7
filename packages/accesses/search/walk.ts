import { entriesIn, isFolder, realPath } from '../files/disk.js'
import type { Entry, Selection } from '../need.js'

export interface Folder {
  /** Its path in the tree with a last slash, or nothing for the top. */
  readonly prefix: string
  readonly real: string
}

/**
 * Offers each entry of the folders that a selection enters, nearest first, until `visit` says to stop.
 * Whether the selection includes an entry is left to `visit`, which can often rule it out more cheaply.
 * `real` is where the entry lies once links above it are followed.
 */
export function walk(
  root: string,
  selection: Selection,
  visit: (entry: Entry, real: string, folder: Folder) => 'stop' | undefined,
): void {
  const start = realPath(root)
  if (start === undefined) return
  const folders: Folder[] = [{ prefix: '', real: start }]
  const followed = new Set([start])
  for (const folder of folders) {
    const { prefix, real } = folder
    const base = real.endsWith('/') ? real : `${real}/`
    for (const found of entriesIn(real)) {
      const { name } = found
      const type = found.isDirectory() ? 'folder' : found.isSymbolicLink() ? 'link' : 'file'
      const entry: Entry = { path: prefix + name, name, type }
      if (visit(entry, base + name, folder)) return
      if (type === 'folder' && selection.enters(entry)) folders.push({ prefix: `${entry.path}/`, real: base + name })
      if (type !== 'link' || selection.follows !== 'tree' || !isFolder(base + name)) continue
      const target = realPath(base + name)
      if (target === undefined || followed.has(target) || !selection.enters({ ...entry, type: 'folder' })) continue
      followed.add(target)
      folders.push({ prefix: `${entry.path}/`, real: target })
    }
  }
}
