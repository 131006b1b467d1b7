// Rules as sets of accesses. Whether one pattern covers another is only estimated, so no allow rests on that alone.
import { samplesOf } from '../../core/explain.js'
import { literalsOf, nameMatcher, sampleOfGlob } from '../../core/glob.js'
import { kindOf } from '../../core/kinds/index.js'
import { LinkRule } from '../../core/link-rule.js'
import { type Rule, SCOPE_BITS } from '../../core/rule.js'
import { formatRule } from '../../core/rule-text.js'
import type { Target } from '../../core/target.js'

/** One rule for each scope and pattern. */
export const atomsOf = (rules: readonly Rule[]): Rule[] =>
  rules.flatMap(({ scopes, kind, patterns, except, where, capability }) =>
    Object.values(SCOPE_BITS)
      .filter((bit) => scopes & bit)
      .flatMap((bit) =>
        patterns.map((pattern) => ({ scopes: bit, kind, patterns: [pattern], except, where, capability })),
      ),
  )

export const sampleOf = (atom: Rule): Target => samplesOf(atom)[0]?.target as Target

const covers = (rule: Rule, atom: Rule): boolean => new LinkRule(rule).allows(sampleOf(atom)) >= 0

const isSameSort = (a: Rule, b: Rule): boolean => a.kind === b.kind && (a.scopes & b.scopes) !== 0
const unique = (rules: readonly Rule[]): Rule[] => [...new Map(rules.map((r) => [JSON.stringify(r), r])).values()]

export interface Narrowed {
  readonly allow: readonly Rule[]
  /** Where `allow` keeps a pattern that the asker wrote: a deny of any part of it that is outside the offer. */
  readonly fences: readonly Rule[]
}

/** What is both wanted and offered. The fences hold even if a wanted path is a symlink that leads out of the offer. */
export function narrow(wanted: readonly Rule[], offer: readonly Rule[]): Narrowed {
  const offered = atomsOf(offer)
  const fences: Rule[] = []
  const allow = atomsOf(wanted).flatMap((atom) => {
    const alike = offered.filter((other) => isSameSort(atom, other))
    const covering = alike.filter((other) => covers(other, atom))
    if (covering.length === 0) return alike.filter((other) => covers(atom, other)).map((other) => within(other, atom))
    const except = alike.flatMap(({ patterns }) => patterns)
    if (mayStray(atom, except)) fences.push({ scopes: atom.scopes, kind: atom.kind, patterns: atom.patterns, except })
    return covering.map((other) => within(atom, other))
  })
  return { allow: unique(allow), fences: unique(fences) }
}

/** Whether a pattern that looks covered could still reach past the offer. A plain name cannot. */
function mayStray({ kind, patterns: [pattern = ''] }: Rule, offered: readonly string[]): boolean {
  if (offered.includes(kindOf(kind).everything) || offered.includes(pattern)) return false
  return kind === 'file' || kind === 'url' || literalsOf(pattern).length > 1
}

/** The atom, with the other's exceptions and conditions too. */
function within(atom: Rule, other: Rule): Rule {
  const joined = <Item>(a: readonly Item[] = [], b: readonly Item[] = []): Item[] | undefined =>
    a.length + b.length > 0
      ? [...new Map([...a, ...b].map((item) => [JSON.stringify(item), item])).values()]
      : undefined
  return { ...atom, except: joined(atom.except, other.except), where: joined(atom.where, other.where) }
}

/** The parts of `wanted` that `given` does not hold in full. */
export const cutFrom = (wanted: readonly Rule[], given: readonly Rule[]): Rule[] =>
  atomsOf(wanted).filter((atom) => !given.some((rule) => covers(rule, atom)))

/** Whether some access could fall under both. In doubt, it could. */
export function mayOverlap(allow: Rule, other: Rule): boolean {
  if (!isSameSort(allow, other)) return false
  const { matcher, sample } = kindOf(allow.kind)
  const isUnder = (inner: string, outer: string): boolean => matcher(outer, 'broad')(sample(inner))
  const reached = other.patterns.filter((pattern) => !allow.except?.some((hole) => isUnder(pattern, hole)))
  return reached.some((a) => allow.patterns.some((b) => isUnder(a, b) || isUnder(b, a) || mayCross(allow.kind, a, b)))
}

/** Two patterns can meet without either covering the other. Names with parts are compared part by part. */
function mayCross(kind: string, ...patterns: [string, string]): boolean {
  const split = PARTS.get(kind)
  if (!split) return wildcardsMeet(...patterns)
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

/** Both have wildcards, and they neither start nor end differently. */
function wildcardsMeet(...patterns: [string, string]): boolean {
  const [a = [], b = []] = patterns.map((pattern) => literalsOf(pattern.toLowerCase()))
  if (a.length < 2 || b.length < 2) return false
  const [headA = '', headB = '', tailA = '', tailB = ''] = [a[0], b[0], a.at(-1), b.at(-1)]
  return (headA.startsWith(headB) || headB.startsWith(headA)) && (tailA.endsWith(tailB) || tailB.endsWith(tailA))
}

/** With the scopes of one resource in one rule. */
export function joinScopes(rules: readonly Rule[]): Rule[] {
  const joined = new Map<string, Rule>()
  for (const atom of atomsOf(rules)) {
    const key = JSON.stringify({ ...atom, scopes: 0 })
    joined.set(key, { ...atom, scopes: atom.scopes | (joined.get(key)?.scopes ?? 0) })
  }
  return [...joined.values()]
}

export const spell = (rules: readonly Rule[]): string[] => joinScopes(rules).flatMap(formatRule)
