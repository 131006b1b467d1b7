// No walk of a whole disk is quick enough. These are the folders outside a project where denied files most often are.
import path from 'node:path'
import { entriesIn } from '../../accesses/files/disk.js'

/** Each is listed before every command. */
const MOST_SIBLINGS = 100

const foldersAbove = (folder: string): string[] =>
  folder === '/' ? [] : [path.dirname(folder), ...foldersAbove(path.dirname(folder))]

/** The home folder, the folders above the project, and the projects beside it. */
export function neighboursOf(root: string, home: string): string[] {
  const parent = path.dirname(root)
  // macOS asks the person before a program may list some of the folders in their home.
  const entries = process.platform === 'darwin' && parent === home ? [] : entriesIn(parent)
  const siblings = entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith('.')).slice(0, MOST_SIBLINGS)
  const all = new Set([home, ...foldersAbove(root), ...siblings.map(({ name }) => path.join(parent, name))])
  return [...all].filter((folder) => folder !== root)
}
