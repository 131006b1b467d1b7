import { type Rule, SCOPE_BITS } from './rule.js'
import { type CanonicalAccess, sampleAccess } from './target.js'

const ACCESS_SCOPES = Object.keys(SCOPE_BITS) as (keyof typeof SCOPE_BITS)[]

/** The same rights, as one rule for each scope and pattern. */
export function singleRules(rules: readonly Rule[]): Rule[] {
  const singles: Rule[] = []
  for (const { scopes, kind, patterns, except, where, capability } of rules) {
    for (const scope of ACCESS_SCOPES) {
      const bit = SCOPE_BITS[scope]
      for (const pattern of scopes & bit ? patterns : [])
        singles.push({ scopes: bit, kind, patterns: [pattern], except, where, capability })
    }
  }
  return singles
}

export const scopeOf = (single: Rule): keyof typeof SCOPE_BITS =>
  ACCESS_SCOPES.find((scope) => single.scopes === SCOPE_BITS[scope]) as keyof typeof SCOPE_BITS

/**
 * One access as general as a single rule's pattern. If it is refused, a part of the rule surely is.
 * If it is allowed, the rest of the rule may still be refused.
 */
export const sampleOf = (single: Rule): CanonicalAccess =>
  sampleAccess(scopeOf(single), single.kind, single.patterns[0] as string)

export interface Sample {
  readonly part: Rule
  readonly target: CanonicalAccess
}

export const samplesOf = (rule: Rule): Sample[] => singleRules([rule]).map((part) => ({ part, target: sampleOf(part) }))
