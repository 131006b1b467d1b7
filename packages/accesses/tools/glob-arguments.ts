import type { Matcher } from '../../core/glob.js'
import type { Tool } from '../../policy/policy.js'
import type { Entry, Selection } from '../need.js'
import { expandBraces } from '../search/braces.js'
import { pathWildcard } from '../search/wildcard.js'

const LONGEST_GLOB = 256
const MOST_GLOBS = 64
/** Text, `*` and `{a,b}`, which every glob library reads alike. To some, half of a character matches. */
const PLAIN = /^(?:[^\\?[\]{}()!#$\s\p{Cs}]|\{\w+(?:,\w+)+\})+$/u
const EMPTY_OR_DOT_SEGMENT = /(?:^|\/)\.{0,2}(?:\/|$)/

/** What a tool's own globs reach. One that a server could read in another way includes all, and excludes nothing. */
export function selectionOf(
  { include, exclude }: NonNullable<Tool['globs']>,
  valuesOf: (argument: string) => readonly unknown[],
): Selection {
  const [wanted = [], unwanted = []] = [include, exclude].map((argument) => (argument ? valuesOf(argument) : []))
  const including = wanted.length <= MOST_GLOBS ? wanted.map(matcherOf) : []
  const excluding = unwanted.slice(0, MOST_GLOBS).map(matcherOf)
  const isKept = ({ path }: Entry): boolean => !excluding.some((matches) => matches?.(path))
  const isWanted = ({ path }: Entry): boolean =>
    including.length === 0 || including.some((matches) => matches?.(path) ?? true)
  return {
    enters: isKept,
    includes: (entry) => isKept(entry) && isWanted(entry),
    advice(entries) {
      const globs = [...new Set(entries.map(({ name }) => `**/${name.replace(/[^\w.-]+/g, '*')}`))]
      if (!exclude) return 'Name a narrower folder.'
      return `Add ${globs.map((glob) => JSON.stringify(glob)).join(', ')} to ${exclude}, or name a narrower folder.`
    },
  }
}

function matcherOf(glob: unknown): Matcher | undefined {
  if (typeof glob !== 'string' || glob.length > LONGEST_GLOB) return undefined
  const forms = PLAIN.test(glob) && !EMPTY_OR_DOT_SEGMENT.test(glob) ? expandBraces(glob, true) : undefined
  if (!forms || forms.length > MOST_GLOBS) return undefined
  const matchers = forms.map((form) => pathWildcard(form))
  return (path) => matchers.some((matches) => matches(path))
}
