// Git's index lists each tracked file with the size and time that it last had.
import { readFileSync } from 'node:fs'
import { statOf } from '../../files/real-path.js'

const [HEADER, NAME_AT, EXTENDED, SKIPPED] = [12, 62, 0x4000, 0x4000]

/** The tracked files that have changed or gone since they were staged, from the top folder. None, for a format not known here. */
export function changedFiles(top: string, indexFile: string): string[] {
  const index = statOf(indexFile)?.isFile() ? readFileSync(indexFile) : Buffer.of()
  if (index.length < HEADER || ![2, 3].includes(index.readUInt32BE(4))) return []
  const changed: string[] = []
  for (let at = HEADER, left = index.readUInt32BE(8); left > 0 && at + NAME_AT + 2 < index.length; left--) {
    const flags = index.readUInt16BE(at + 60)
    const start = at + NAME_AT + (flags & EXTENDED ? 2 : 0)
    const end = index.indexOf(0, start)
    if (Math.min(end - start, 0xfff) !== (flags & 0xfff)) return []
    const name = index.toString('utf8', start, end)
    const stats = statOf(`${top}/${name}`)
    const isAsStaged =
      stats?.isDirectory() ||
      (stats?.size === index.readUInt32BE(at + 36) && Math.floor(stats.mtimeMs / 1000) === index.readUInt32BE(at + 8))
    // A sparse checkout leaves files out on purpose.
    if (!isAsStaged && !(flags & EXTENDED && index.readUInt16BE(at + NAME_AT) & SKIPPED)) changed.push(name)
    at += (end - at + 8) & ~7
  }
  return changed
}
