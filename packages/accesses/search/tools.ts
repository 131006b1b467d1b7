// A host's own search tools. Claude Code runs ripgrep for both, with hidden files, and for Glob without ignore files.
import type { Need, Place } from '../need.js'
import { absolutePath } from '../place.js'
import { expandBraces } from './braces.js'
import { DOT_IGNORE_FILES, GIT_IGNORE_FILES } from './ignore-files.js'
import { prefixOf, ripgrepSelection } from './ripgrep.js'
import { escapeWildcards, hasWildcard, LONGEST_WILDCARD, unescapeWildcards } from './wildcard.js'

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '')
const rootOf = (input: Record<string, unknown>, place: Place): string =>
  textOf(input.path) ? absolutePath(textOf(input.path).trim(), place) : place.cwd

const cannotTell = (what: string, advice: string): Need[] => [
  { need: 'unknown', scope: 'read', kind: 'file', what, advice },
]
const isTooLong = (glob: unknown): boolean => textOf(glob).length > LONGEST_WILDCARD / 2
const TOO_LONG = cannotTell('what a glob this long selects', 'Split it into several searches.')

export function grepNeeds(input: Record<string, unknown>, place: Place): Need[] {
  if (isTooLong(input.glob)) return TOO_LONG
  const root = rootOf(input, place)
  const given = textOf(input.glob)
    .split(/\s+/)
    .flatMap((glob) => (/\{.*\}/.test(glob) ? [glob] : glob.split(',')))
    .filter(Boolean)
  const selection = ripgrepSelection({
    root,
    prefix: prefixOf(root, place.cwd),
    globs: ['!.git', ...given].map((glob) => ({ glob })),
    types: textOf(input.type) ? [textOf(input.type)] : [],
    hidden: true,
    ignoreFiles: [...DOT_IGNORE_FILES, ...GIT_IGNORE_FILES],
  })
  const advice = (entries: readonly { name: string }[]) => {
    const exclusions = new Set(entries.map(({ name }) => `!${escapeWildcards(name).replace(/[\s,{}]/g, '?')}`))
    return `Set glob to ${JSON.stringify([...given, ...exclusions].join(' '))}, or name a narrower path.`
  }
  return [{ need: 'tree', scope: 'read', path: root, selection: { ...selection, advice } }]
}

export function globNeeds(input: Record<string, unknown>, place: Place): Need[] {
  if (isTooLong(input.pattern)) return TOO_LONG
  const base = { ...place, cwd: rootOf(input, place) }
  const globsByRoot = new Map<string, string[]>()
  const patterns = expandBraces(textOf(input.pattern), true)
  if (!patterns) return TOO_LONG
  for (const pattern of patterns) {
    const segments = pattern.split('/')
    const firstOpen = segments.findIndex((segment, at) => at === segments.length - 1 || hasWildcard(segment))
    const rest = segments.slice(firstOpen)
    if (rest.includes('..'))
      return cannotTell('where the pattern leads', 'Put the folder in path, and leave ".." out of the pattern.')
    const folder = pattern.startsWith('!') ? '' : unescapeWildcards(segments.slice(0, firstOpen).concat('').join('/'))
    const root = folder ? absolutePath(folder, base) : base.cwd
    const glob = pattern.startsWith('!') ? '**' : rest.join('/') || '**'
    globsByRoot.set(root, [...(globsByRoot.get(root) ?? []), folder ? `/${glob}` : glob])
  }
  const advice = () => 'Use a pattern that leaves it out, such as one with an extension, or name a narrower path.'
  return [...globsByRoot].map(([root, globs]) => {
    const search = {
      root,
      prefix: '',
      globs: globs.map((glob) => ({ glob })),
      types: [],
      hidden: true,
      ignoreFiles: [],
    }
    return {
      need: 'tree',
      scope: 'read',
      path: root,
      namesOnly: true,
      selection: { ...ripgrepSelection(search), advice },
    }
  })
}
