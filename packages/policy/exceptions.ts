import type { Rule } from '../core/rules/rule.js'
import { patternsMayOverlap } from './rule-sets/patterns.js'

export const withExceptions = (denies: readonly Rule[], exceptions: readonly Rule[]): readonly Rule[] =>
  exceptions.reduce((rules, exception) => rules.flatMap((deny) => withException(deny, exception)), denies)

/** The deny, with these accesses left out. A deny of more scopes than the exception names is split in two. */
export function withException(deny: Rule, { scopes, kind, patterns }: Rule): Rule[] {
  if (deny.kind !== kind || (deny.scopes & scopes) === 0) return [deny]
  const untouched = (deny.scopes & ~scopes) === 0 ? [] : [{ ...deny, scopes: deny.scopes & ~scopes }]
  // A deny also covers other spellings and an exception does not, so one that repeats the deny removes it.
  const left = deny.patterns.filter((pattern) => !patterns.includes(pattern))
  if (left.length === 0) return untouched
  const reaches = (pattern: string): boolean => left.some((denied) => mayReach(kind, denied, pattern))
  const except = [...(deny.except ?? []), ...patterns.filter(reaches)]
  if (left.length === deny.patterns.length && !patterns.some(reaches)) return [deny]
  return [
    { ...deny, scopes: deny.scopes & scopes, patterns: left, except: except[0] ? except : undefined },
    ...untouched,
  ]
}

/** Keeps tokens small. Paths are not absolute yet, so only their last names can tell them apart. */
function mayReach(kind: string, denied: string, excepted: string): boolean {
  const [one = '', other = ''] = [denied, excepted].map((pattern) => pattern.split('/').at(-1))
  if (kind === 'file') return patternsMayOverlap('name', one, other)
  return kind !== 'cmd' || patternsMayOverlap(kind, denied, excepted)
}
