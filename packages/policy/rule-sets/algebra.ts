// Rules as sets of accesses. Comparing patterns is inexact, so each function says which way it errs.

import { literalsOf, nameMatcher, sampleOfGlob } from '../../core/glob.js'
import { distinct } from '../../core/lists.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { isOutright, type Rule } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { sampleOf, singleRules } from '../../core/rules/samples.js'
import { patternsMayOverlap, surelyCovers, wildcardsMeet } from './patterns.js'

export { sampleOf, singleRules }

/** May err towards yes, as it tries one sample. `narrow` adds a boundary wherever that could matter. */
const seemsToCover = (rule: Rule, single: Rule): boolean => new LinkRule(rule).allows(sampleOf(single)) >= 0

const isSameSort = (a: Rule, b: Rule): boolean => a.kind === b.kind && (a.scopes & b.scopes) !== 0

export interface Narrowed {
  readonly allow: readonly Rule[]
  /** Denies that keep each of the requester's own patterns in `allow` inside the offer. */
  readonly boundaries: readonly Rule[]
}

/**
 * What is both wanted and offered. With its boundaries it errs towards less, even if a wanted path is a symlink
 * that leads out of the offer.
 */
export function narrow(wanted: readonly Rule[], offer: readonly Rule[]): Narrowed {
  const offered = singleRules(offer)
  const boundaries: Rule[] = []
  const allow = singleRules(wanted).flatMap((single) => {
    const alike = offered.filter((other) => isSameSort(single, other))
    const covering = alike.filter((other) => seemsToCover(other, single))
    if (covering.length === 0)
      return alike.filter((other) => seemsToCover(single, other)).map((other) => within(other, single))
    // The boundary spares this offer and the unconditional ones. Sparing any other would drop its exceptions or conditions.
    const unconditional = covering.filter(isOutright)
    const open = alike.filter(isOutright).flatMap(({ patterns }) => patterns)
    return (unconditional.length > 0 ? unconditional : covering).map((other) => {
      const except = [...new Set([...open, ...other.patterns])]
      if (mayExceed(single, except))
        boundaries.push({ scopes: single.scopes, kind: single.kind, patterns: single.patterns, except })
      return within(single, other)
    })
  })
  return { allow: distinct(allow), boundaries: distinct(boundaries) }
}

/** Whether a pattern that looks covered could still reach past the offer. A plain name cannot. */
function mayExceed({ kind, patterns: [pattern = ''] }: Rule, offered: readonly string[]): boolean {
  if (offered.includes(kindOf(kind).everything) || offered.includes(pattern)) return false
  return kind === 'file' || kind === 'url' || literalsOf(pattern).length > 1
}

/** The single rule, with the other's exceptions and conditions added. */
export function within(single: Rule, other: Pick<Rule, 'except' | 'where'>): Rule {
  const joined = <Item>(a: readonly Item[] = [], b: readonly Item[] = []): Item[] | undefined =>
    a.length + b.length > 0 ? distinct([...a, ...b]) : undefined
  return { ...single, except: joined(single.except, other.except), where: joined(single.where, other.where) }
}

/** Takes the `reserved` rights out of the offer's wider patterns, erring towards less. A pattern inside them stays. */
export const apartFrom = (offer: readonly Rule[], reserved: readonly Rule[]): Rule[] =>
  singleRules(reserved).reduce(
    (left, part) => left.flatMap((single) => singleApartFrom(single, part)),
    singleRules(offer),
  )

function singleApartFrom(single: Rule, part: Rule): Rule[] {
  const isNamed = surelyCovers(single.kind, part.patterns[0] as string, single.patterns[0] as string)
  if (!mayOverlap(single, part) || (isNamed && !part.except && (!part.where || single.where))) return [single]
  const rest = within(single, { except: part.patterns })
  const excepted = narrow([{ scopes: single.scopes, kind: single.kind, patterns: part.except ?? [] }], [single]).allow
  return [...(seemsToCover(rest, rest) ? [rest] : []), ...excepted]
}

/** The parts of `wanted` that `given` does not hold in full. It may miss some, so it must not decide an allow. */
export const cutFrom = (wanted: readonly Rule[], given: readonly Rule[]): Rule[] =>
  singleRules(wanted).filter((single) => !given.some((rule) => seemsToCover(rule, single)))

/** Whether some access could fall under both. Errs towards yes. A revoked scope has the kind `*`, which is every kind. */
export function mayOverlap(allow: Rule, other: Rule): boolean {
  if (other.kind === '*') return (allow.scopes & other.scopes) !== 0
  if (!isSameSort(allow, other)) return false
  const { kind, except = [] } = allow
  const reached = other.patterns.filter((pattern) => !except.some((excepted) => surelyCovers(kind, excepted, pattern)))
  return reached.some((a) => allow.patterns.some((b) => patternsMayOverlap(kind, a, b) && partsMayMeet(kind, a, b)))
}

/** Finer than `patternsMayOverlap`: it tells apart the paths of one host, and the tables of different schemas. */
function partsMayMeet(kind: string, ...patterns: [string, string]): boolean {
  const split = PARTS.get(kind)
  const { matcher, sample } = kindOf(kind)
  const isUnder = (inner: string, outer: string): boolean => matcher(outer, 'broad')(sample(inner))
  if (!split || isUnder(...patterns) || isUnder(patterns[1], patterns[0])) return true
  const [first = [], second = []] = patterns.map((pattern) => split(pattern.toLowerCase()))
  return first.every((a, index) => {
    const b = second[index] as string
    return nameMatcher(a)(sampleOfGlob(b)) || nameMatcher(b)(sampleOfGlob(a)) || wildcardsMeet(a, b)
  })
}

/** A bare table may be in any schema. A URL is its host and its path, whatever the scheme and port. */
const PARTS = new Map<string, (pattern: string) => string[]>([
  ['table', (pattern) => ['*', ...pattern.split('.')].slice(-2)],
  [
    'url',
    (pattern) => {
      const [, host = '*', path = '*'] = /:\/\/(\[.*?\]|[^/:]+)[^/]*(\/.*)?/.exec(pattern) ?? []
      return [host, path.replaceAll('/**', '*')]
    },
  ],
])

/** Joins rules that differ only in their scopes. */
export function joinScopes(rules: readonly Rule[]): Rule[] {
  const joined = new Map<string, Rule>()
  for (const single of singleRules(rules)) {
    const key = JSON.stringify({ ...single, scopes: 0 })
    joined.set(key, { ...single, scopes: single.scopes | (joined.get(key)?.scopes ?? 0) })
  }
  return [...joined.values()]
}

export const formatRules = (rules: readonly Rule[]): string[] => [...new Set(joinScopes(rules).flatMap(formatRule))]
