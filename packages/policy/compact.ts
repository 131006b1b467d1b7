import { kindOf } from '../core/rules/kinds/index.js'
import { isNameKind, isOutright, joinRules, type Rule } from '../core/rules/rule.js'

/**
 * The same rights in fewer patterns: drops what is said twice or is plainly covered, here or by `beside`, and joins
 * rules that differ only in their pattern. The hook decodes every link on every call, so size is time.
 */
export function compactAllows(rules: readonly Rule[], beside: readonly Rule[] = []): Rule[] {
  // Roles share what they inherit, so one rule may come many times.
  const distinct = [...new Set(rules)]
  const wide = [...beside, ...distinct].filter(isEverything)
  const isCovered = (rule: Rule): boolean =>
    wide.some((other) => covers(other, rule) && !(isEverything(rule) && covers(rule, other)))
  return joinRules(
    distinct.filter((rule) => !isCovered(rule)),
    beside,
  )
}

const isEverything = (rule: Rule): boolean =>
  !isNameKind(rule.kind) && isOutright(rule) && rule.patterns.includes(kindOf(rule.kind).everything)

/** A rule that leaves with a capability cannot stand in for one that would stay. */
const covers = (wide: Rule, rule: Rule): boolean =>
  wide.kind === rule.kind &&
  (rule.scopes & ~wide.scopes) === 0 &&
  (wide.capability === undefined || wide.capability === rule.capability)
