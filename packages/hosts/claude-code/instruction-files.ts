// When an agent opens a file, the host puts the instruction files of the folders above it before the model, with all that
// they import, and asks no hook. A program can make one a symlink, or have it import a secret. So they count as read.
import path from 'node:path'
import { entriesIn, exists, isFolder, realPath, textIn } from '../../accesses/files/disk.js'
import { fileName, isInside, nativePath, statOf } from '../../accesses/files/real-path.js'
import { copiesOf } from '../../accesses/files/worktrees.js'
import type { Need, Place } from '../../accesses/need.js'
import { absolutePath } from '../../accesses/place.js'
import { LIMITS } from '../../core/limits.js'

const NAMES = ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.claude/CLAUDE.md', '.claude/rules']
const MOST_LOOKUPS = 5000
/** The host follows imports no further. */
const MOST_HOPS = 5

const TOO_LARGE: Need = {
  need: 'unknown',
  scope: 'read',
  kind: 'file',
  what: 'what the instruction files above this one import, as they are too large',
  advice: 'Shorten them.',
}

/** The folders above a file and below the project's, whose own instructions were loaded when the session began. */
function foldersAbove(file: string, root: string): string[] {
  const folder = path.dirname(file)
  return folder !== root && isInside(folder, root) ? [folder, ...foldersAbove(folder, root)] : []
}

/** The host finds imports after it has parsed the Markdown, so any mark may end a name, and a comment may split one. */
function* importsIn(text: string): Generator<string> {
  const uncommented = text.replace(/<!--(?:(?!<!--|-->)[\s\S])*-->/g, '')
  for (const [, word = ''] of `${text}\n${uncommented}`.matchAll(/@(?=((?:\\ |[^\s\0]){1,1000}))/g)) {
    const name = word.replaceAll('\\ ', ' ')
    for (const { index } of name.matchAll(/(?!^)(?:[#*_~`<[\]!|\\]|$)/g)) yield name.slice(0, index)
  }
}

/** It needs no grant, and a task's `only` leaves it alone. */
const notDenied = (given: string, real: string): Need[] => [
  { need: 'path', scope: 'read', path: given, protectedOnly: true },
  { need: 'resource', scope: 'read', resource: asFile(real), aliases: [asFile(given)], denyOnly: true },
]

const asFile = (file: string): string => `file:${fileName(file)}`

/** What the host would load for a call that opens these files, with a tool or with a command such as `cat`. */
export function instructionNeeds(accesses: readonly Need[], place: Place, root: string): Need[] {
  const opened = accesses.flatMap((need) =>
    (need.need === 'path' || need.need === 'tree') && need.path.length <= LIMITS.pathCharacters
      ? [path.resolve(need.path), realPath(need.path) ?? root]
      : [],
  )
  const tops = opened.every((file) => isInside(file, root)) ? [root] : [root, ...copiesOf(root).map(nativePath)]
  const folders = new Set(tops.flatMap((top) => opened.flatMap((file) => foldersAbove(file, top))))
  const present = [...folders].flatMap((folder) => NAMES.map((name) => path.join(folder, name))).filter(exists)
  const queue = present.map((file) => ({ file, hops: 0 }))
  const seen = new Set<string>()
  const needs: Need[] = []
  for (const { file, hops } of queue) {
    const real = !seen.has(file) && exists(file) ? realPath(file) : undefined
    seen.add(file)
    if (real === undefined) continue
    if (isFolder(real)) {
      if (hops === 0) queue.push(...entriesIn(real).map(({ name }) => ({ file: path.join(file, name), hops })))
    } else {
      if (hops > 0 || real !== file) needs.push(...notDenied(file, real))
      const text = hops < MOST_HOPS ? textIn(real) : ''
      if (text === undefined && statOf(real)?.isFile()) needs.push(TOO_LARGE)
      for (const name of importsIn(text ?? '')) {
        for (const cwd of new Set([file, real].map(path.dirname)))
          queue.push({ file: path.resolve(absolutePath(name, { ...place, cwd })), hops: hops + 1 })
        if (queue.length > MOST_LOOKUPS) break
      }
    }
    if (queue.length > MOST_LOOKUPS) return [...needs, TOO_LARGE]
  }
  return needs
}
