// Compares rules of one pattern each, whose paths may still be relative.

import { kindOf } from '../../core/rules/kinds/index.js'
import type { Rule } from '../../core/rules/rule.js'
import { surelyCovers } from './patterns.js'

const patternOf = (single: Rule): string => single.patterns[0] as string
export const isSame = (one: Rule, other: Rule): boolean => patternOf(one) === patternOf(other)
export const isEverything = (single: Rule): boolean => patternOf(single) === kindOf(single.kind).everything

/** Whether the outer pattern surely takes in the inner one, which is of the same kind. */
export function covers(outer: Rule, inner: Rule): boolean {
  if (isSame(outer, inner) || isEverything(outer)) return true
  const [wide, narrow] = [patternOf(outer), patternOf(inner)]
  if (outer.kind !== 'file') return surelyCovers(outer.kind, wide, narrow)
  // Paths are not absolute yet, so only those that start from the same place can be compared.
  const [start, otherStart] = [wide, narrow].map((pattern) => /^(?:\/|~(?=\/|$)|(?:\.\.(?:\/|$))*)/.exec(pattern)?.[0])
  const anchored = (pattern: string): string => `/start/${pattern.slice(start?.length).replace(/^\//, '')}`
  return start === otherStart && surelyCovers('file', anchored(wide), anchored(narrow))
}
