import path from 'node:path'
import type { Place } from './need.js'

/** Expands `~` and joins to the working folder. Keeps `..`, which means something else after a symlink. */
export function absolutePath(text: string, { cwd, home }: Place, platform: path.PlatformPath = path): string {
  const tilde = text === '~' || text.startsWith('~/') || text.startsWith(`~${platform.sep}`)
  const expanded = tilde ? home + text.slice(1) : text
  // Windows itself removes `..` before it looks at the disk. Git Bash spells `C:\` as `/c/`.
  if (platform.sep === '\\') return platform.resolve(cwd, expanded.replace(/^\/([a-z])(?:\/|$)/i, '$1:/'))
  return platform.isAbsolute(expanded) ? expanded : `${cwd}/${expanded}`
}
