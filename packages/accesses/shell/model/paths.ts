// Where a word leads on the disk.
import path from 'node:path'
import { exists, isLink, realPath } from '../../files/disk.js'
import { absolutePath } from '../../place.js'
import { hasWildcard, unescapeWildcards, wildcard } from '../../search/wildcard.js'
import type { ProgramFiles, Shell } from './analysis.js'
import { hasHole, NUMBER } from './holes.js'

/** The absolute path, with holes if the word or the folder has any. The shell has already expanded `~`. */
export const pathOf = ({ analysis, state }: Shell, word: string): string =>
  hasHole(state.cwd) && !path.isAbsolute(word)
    ? `${state.cwd}/${word}`
    : absolutePath(word.replace(/^~/, './~'), { ...analysis.place, cwd: state.cwd })

/** Unknown digits may be none, which makes `a/$n/b` into `a//b`. That is too rare to need a grant, but a deny holds. */
export const withoutNumberedFolders = (word: string): string =>
  word
    .split('/')
    .map((name, at, names) => (name === NUMBER && names[at + 1] ? '' : name))
    .join('/')

const MOST_MATCHES = 1000

export const matchesDots = ({ analysis, state }: Shell): boolean =>
  analysis.modes.has('loose-globs') || state.variables.has('GLOBIGNORE')

/** The paths that a pattern matches, or nothing if they are too many. */
export function matchingPaths(shell: Shell, pattern: string): string[] | undefined {
  const { analysis } = shell
  const { changes } = analysis
  const segments = pattern.split('/')
  let paths = ['']
  for (const [at, segment] of segments.entries()) {
    const slash = at < segments.length - 1 ? '/' : ''
    if (!hasWildcard(segment)) {
      paths = paths.map((path) => path + unescapeWildcards(segment) + slash)
      continue
    }
    const matches = wildcard(segment, analysis.modes.has('loose-globs'))
    const startsWithDot = /^\\?\./.test(segment)
    const dots = startsWithDot || matchesDots(shell)
    // In sh, and in Bash before 5.2, `.*` matches `..` too. To count that in a bare one would refuse `ls -d .*`.
    const climbs = segments.length > 1 || shell.state.dialect === 'posix'
    const unlisted = startsWithDot && climbs ? ['.', '..'] : []
    paths = paths.flatMap((path) => {
      const names = [...unlisted, ...changes.namesIn(pathOf(shell, path || '.'))]
      analysis.spend(1 + names.length / 100)
      return names.filter((name) => (dots || name[0] !== '.') && matches(name)).map((name) => path + name + slash)
    })
    if (paths.length > MOST_MATCHES) return undefined
  }
  const mayExist = (file: string) => exists(file) || changes.touches(file) || changes.fills(file)
  return paths.filter((path) => mayExist(pathOf(shell, path)))
}

function lookUp(shell: Shell, word: string, searched: string): ProgramFiles {
  const candidates = word.includes('/') ? [word] : searched.split(path.delimiter).map((each) => path.join(each, word))
  const files = candidates.map((each) => pathOf(shell, each)).filter((file) => !hasHole(file))
  shell.analysis.spend(files.length / 10)
  const present = files.find(exists)
  return { files, present }
}

export function findProgram(shell: Shell, word: string): ProgramFiles {
  const { programFiles, place } = shell.analysis
  const searched = shell.state.variables.get('PATH')?.[0] ?? place.env.PATH ?? ''
  const key = [shell.state.cwd, searched, word].join('\0')
  const found = programFiles.get(key) ?? lookUp(shell, word, searched)
  programFiles.set(key, found)
  return found
}

/** The files that a program's name leads to, if it is a link. */
export function linkTargets(shell: Shell, word: string): string[] {
  const { changes } = shell.analysis
  const { files, present } = findProgram(shell, word)
  const links = present && isLink(present) ? [present] : []
  return [...links, ...files.flatMap((file) => changes.throughLinks(file))].map((file) => realPath(file) ?? file)
}
