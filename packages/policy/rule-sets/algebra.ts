// Rules as sets of accesses. Whether one pattern covers another is only estimated, so no allow rests on that alone.

import { literalsOf, nameMatcher, sampleOfGlob } from '../../core/rules/glob.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { type Rule, SCOPE_BITS } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import type { CanonicalAccess } from '../../core/rules/target.js'
import { samplesOf } from '../../core/verify/explain.js'
import { mayOverlap as patternsMayOverlap, surelyCovers, wildcardsMeet } from './patterns.js'

/** One rule for each scope and pattern. */
export const singleRules = (rules: readonly Rule[]): Rule[] =>
  rules.flatMap(({ scopes, kind, patterns, except, where, capability }) =>
    Object.values(SCOPE_BITS)
      .filter((bit) => scopes & bit)
      .flatMap((bit) =>
        patterns.map((pattern) => ({ scopes: bit, kind, patterns: [pattern], except, where, capability })),
      ),
  )

export const sampleOf = (single: Rule): CanonicalAccess => samplesOf(single)[0]?.target as CanonicalAccess

const covers = (rule: Rule, single: Rule): boolean => new LinkRule(rule).allows(sampleOf(single)) >= 0

const isSameSort = (a: Rule, b: Rule): boolean => a.kind === b.kind && (a.scopes & b.scopes) !== 0
const isOutright = ({ except, where }: Rule): boolean => !except && !where
const unique = (rules: readonly Rule[]): Rule[] => [...new Map(rules.map((r) => [JSON.stringify(r), r])).values()]

export interface Narrowed {
  readonly allow: readonly Rule[]
  /** Where `allow` keeps a pattern that the asker wrote: a deny of any part of it that is outside the offer. */
  readonly boundaries: readonly Rule[]
}

/** What is both wanted and offered. The fences hold even if a wanted path is a symlink that leads out of the offer. */
export function narrow(wanted: readonly Rule[], offer: readonly Rule[]): Narrowed {
  const offered = singleRules(offer)
  const boundaries: Rule[] = []
  const allow = singleRules(wanted).flatMap((single) => {
    const alike = offered.filter((other) => isSameSort(single, other))
    const covering = alike.filter((other) => covers(other, single))
    if (covering.length === 0)
      return alike.filter((other) => covers(single, other)).map((other) => within(other, single))
    // An exception or a condition is kept by the part that it was offered with, so a fence opens onto no other such part.
    const outright = covering.filter(isOutright)
    const open = alike.filter(isOutright).flatMap(({ patterns }) => patterns)
    return (outright.length > 0 ? outright : covering).map((other) => {
      const except = [...new Set([...open, ...other.patterns])]
      if (mayStray(single, except))
        boundaries.push({ scopes: single.scopes, kind: single.kind, patterns: single.patterns, except })
      return within(single, other)
    })
  })
  return { allow: unique(allow), boundaries: unique(boundaries) }
}

/** Whether a pattern that looks covered could still reach past the offer. A plain name cannot. */
function mayStray({ kind, patterns: [pattern = ''] }: Rule, offered: readonly string[]): boolean {
  if (offered.includes(kindOf(kind).everything) || offered.includes(pattern)) return false
  return kind === 'file' || kind === 'url' || literalsOf(pattern).length > 1
}

/** The atom, with the other's exceptions and conditions too. */
function within(single: Rule, other: Pick<Rule, 'except' | 'where'>): Rule {
  const joined = <Item>(a: readonly Item[] = [], b: readonly Item[] = []): Item[] | undefined =>
    a.length + b.length > 0
      ? [...new Map([...a, ...b].map((item) => [JSON.stringify(item), item])).values()]
      : undefined
  return { ...single, except: joined(single.except, other.except), where: joined(single.where, other.where) }
}

/** The offer, less the `reserved` parts that only a wider pattern of it takes in. What it names itself, it keeps. */
export const apartFrom = (offer: readonly Rule[], reserved: readonly Rule[]): Rule[] =>
  singleRules(reserved).reduce(
    (left, part) => left.flatMap((single) => atomApartFrom(single, part)),
    singleRules(offer),
  )

function atomApartFrom(single: Rule, part: Rule): Rule[] {
  const isNamed = surelyCovers(single.kind, part.patterns[0] as string, single.patterns[0] as string)
  if (!mayOverlap(single, part) || (isNamed && !part.except && (!part.where || single.where))) return [single]
  const rest = within(single, { except: part.patterns })
  const excepted = narrow([{ scopes: single.scopes, kind: single.kind, patterns: part.except ?? [] }], [single]).allow
  return [...(covers(rest, rest) ? [rest] : []), ...excepted]
}

/** The parts of `wanted` that `given` does not hold in full. */
export const cutFrom = (wanted: readonly Rule[], given: readonly Rule[]): Rule[] =>
  singleRules(wanted).filter((single) => !given.some((rule) => covers(rule, single)))

/** Whether some access could fall under both. In doubt, it could. */
export function mayOverlap(allow: Rule, other: Rule): boolean {
  if (!isSameSort(allow, other)) return false
  const { kind, except = [] } = allow
  const reached = other.patterns.filter((pattern) => !except.some((hole) => surelyCovers(kind, hole, pattern)))
  return reached.some((a) => allow.patterns.some((b) => patternsMayOverlap(kind, a, b) && partsMayMeet(kind, a, b)))
}

/** Tells apart the paths of one host, and the tables of different schemas, which a JWT does not try to. */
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

/** With the scopes of one resource in one rule. */
export function joinScopes(rules: readonly Rule[]): Rule[] {
  const joined = new Map<string, Rule>()
  for (const single of singleRules(rules)) {
    const key = JSON.stringify({ ...single, scopes: 0 })
    joined.set(key, { ...single, scopes: single.scopes | (joined.get(key)?.scopes ?? 0) })
  }
  return [...joined.values()]
}

export const formatRules = (rules: readonly Rule[]): string[] => [...new Set(joinScopes(rules).flatMap(formatRule))]
