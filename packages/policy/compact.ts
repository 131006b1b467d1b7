import { kindOf } from '../core/rules/kinds/index.js'
import { isNameKind, type Rule } from '../core/rules/rule.js'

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

/** Joins rules that differ only in their patterns, leaving out the patterns that `beside` has in the same way. */
export function joinRules(rules: readonly Rule[], beside: readonly Rule[] = []): Rule[] {
  const known = groupByShape(beside)
  return [...groupByShape(rules)].flatMap(([shape, { rule, patterns }]) => {
    const alike = [known.get(shape), known.get(shapeOf({ ...rule, capability: undefined }))]
    const fresh = [...patterns].filter((pattern) => !alike.some((group) => group?.patterns.has(pattern)))
    return fresh.length > 0 ? { ...rule, patterns: fresh } : []
  })
}

const shapeOf = ({ scopes, kind, capability = '', except, where }: Rule): string =>
  `${scopes} ${kind} ${capability}\n${except || where ? JSON.stringify([except, where]) : ''}`

function groupByShape(rules: readonly Rule[]): Map<string, { rule: Rule; patterns: Set<string> }> {
  const groups = new Map<string, { rule: Rule; patterns: Set<string> }>()
  for (const rule of rules) {
    const shape = shapeOf(rule)
    const group = groups.get(shape) ?? { rule, patterns: new Set() }
    for (const pattern of rule.patterns) group.patterns.add(pattern)
    groups.set(shape, group)
  }
  return groups
}

const isEverything = (rule: Rule): boolean =>
  !isNameKind(rule.kind) && !rule.except && !rule.where && rule.patterns.includes(kindOf(rule.kind).everything)

/** A rule that leaves with a capability cannot stand in for one that would stay. */
const covers = (wide: Rule, rule: Rule): boolean =>
  wide.kind === rule.kind &&
  (rule.scopes & ~wide.scopes) === 0 &&
  (wide.capability === undefined || wide.capability === rule.capability)
