// Expands globs against the disk, as the shell is about to.
import { exists } from '../files/disk.js'
import { depthOf, isHidden } from '../search/selection.js'
import { hasWildcard, pathWildcard, unescapeWildcards } from '../search/wildcard.js'
import { mayAbort } from './aborts.js'
import { isZsh, type Shell } from './model/analysis.js'
import { mentionFiles, useFile } from './model/files.js'
import { hasHole, isVague, NAME, NUMBER, TEXT, WORDS } from './model/holes.js'
import { baseOf, someOf } from './model/listings.js'
import { matchesDots, matchingPaths, pathOf, withoutNumberedFolders } from './model/paths.js'

/** A glob with too many matches, or with `**`, which crosses folders in zsh, stands for a search. */
function asListing(shell: Shell, folder: string, segments: readonly string[]): string {
  const matches = pathWildcard(segments.join('/').replace(/\/$/, ''), shell.analysis.modes.has('loose-globs'))
  const dots = matchesDots(shell) || segments.some((segment) => /^\\?\./.test(segment))
  const depth = segments.includes('**') ? Number.POSITIVE_INFINITY : segments.length
  return shell.analysis.list(
    [
      {
        root: pathOf(shell, folder || '.'),
        selection: {
          enters: (entry) => depthOf(entry) < depth && (dots || !isHidden(entry)),
          includes: (entry) => entry.path !== '' && (dots || !isHidden(entry)) && matches(entry.path),
          follows: 'tree',
        },
      },
    ],
    baseOf(shell, [folder]),
  )
}

/** The words that a glob becomes. With no match it stays as it was typed. */
export function expandGlob(shell: Shell, pattern: string, typed: string): string[] {
  // To zsh, `***` is a `**` that follows links.
  const segments = pattern
    .replaceAll(NUMBER, '*')
    .split('/')
    .map((segment) => (segment === '***' ? '**' : segment))
  const firstOpen = segments.findIndex(hasWildcard)
  const folder = unescapeWildcards(segments.slice(0, firstOpen).concat('').join('/'))
  if (isVague(pattern) && /^[^-]/.test(folder) && !hasHole(folder)) return [folder + NAME]
  // Shells and locales differ on these.
  const isReadOtherwise = /\[[.=].*[.=]\]/.test(pattern) || (pattern.includes('[^') && shell.state.dialect === 'posix')
  if (isVague(pattern) || hasHole(pathOf(shell, folder)) || isReadOtherwise) return [WORDS]
  if (folder) useFile(shell, 'mention', folder)
  const shorter = withoutNumberedFolders(pattern)
  if (shorter !== pattern && hasWildcard(shorter)) mentionFiles(shell, expandGlob(shell, shorter, typed), 'mention')
  const rest = segments.slice(firstOpen)
  const paths = rest.includes('**') ? undefined : matchingPaths(shell, segments.join('/'))
  // After `set -f` it may be the matches or the pattern, which some programs expand by rules of their own.
  if (shell.analysis.modes.has('no-globs') && paths?.length !== 0) return [WORDS]
  if (!paths) return rest.includes('..') || rest.includes('.') ? [WORDS] : [asListing(shell, folder, rest)]
  // What the line itself makes or removes may or may not be there when the glob is expanded.
  const isUnsettled = paths.some(
    (path) => shell.analysis.changes.touches(pathOf(shell, path)) || !exists(pathOf(shell, path)),
  )
  // Zsh gives up on a glob that matches nothing.
  if ((isUnsettled || paths.length === 0) && isZsh(shell)) mayAbort(shell)
  if (isUnsettled || shell.analysis.changes.touches(pathOf(shell, folder || '.'))) {
    return [someOf(shell, [...paths, typed]).replace(TEXT, WORDS)]
  }
  if (paths.length === 0) return [shell.analysis.modes.has('loose-globs') ? WORDS : typed]
  return paths
}
