import { effectOfRevoking } from '../../core/rules/revoked-claim.js'
import type { Rule, Scope } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { scopeOf, singleRules } from '../../core/rules/samples.js'
import type { EffectiveRights } from '../../core/verify/effective-rights.js'
import type { Revocations } from '../../core/verify/revocations.js'
import { patternsMayOverlap, surelyCovers } from './patterns.js'

/**
 * The rules that a chain gives outright, with nothing to add: no deny, exception, condition, context or budget.
 * Errs towards fewer, for a reader that knows none of those. `moreDenies` bind the holder from outside its chain.
 */
export function outrightRules(
  rights: EffectiveRights,
  revocations: Revocations,
  moreDenies: readonly Rule[],
): string[] {
  const { links } = rights.chain
  if (links.some(({ context, maxUses }) => context !== undefined || maxUses !== undefined)) return []
  const revoked = links
    .flatMap(({ id }) => revocations.claimsAt(id) ?? [])
    .map((claim) => effectOfRevoking(claim).capability)
  const isInForce = ({ where, capability }: Rule): boolean => !where && !(capability && revoked.includes(capability))
  const allows = links.map(({ allow }) => allow.filter(isInForce))
  const isGiven = (right: Rule): boolean => allows.every((rules) => rules.some((rule) => gives(rule, right)))
  const isDenied = (right: Rule): boolean =>
    [...rights.denies(scopeOf(right) as Scope, right.kind), ...moreDenies].some((rule) => mayDeny(rule, right))
  // The narrowest pattern may be in any link's allows, or in the exceptions of a deny that limits a task.
  const narrowings = links.flatMap(({ deny }) => deny).map((rule) => ({ ...rule, patterns: rule.except ?? [] }))
  const candidates = new Map(singleRules([...allows.flat(), ...narrowings]).map((right) => [textOf(right), right]))
  return [...candidates].filter(([, right]) => isGiven(right) && !isDenied(right)).map(([text]) => text)
}

const textOf = ({ scopes, kind, patterns }: Rule): string => formatRule({ scopes, kind, patterns }).join()

const concerns = (rule: Rule, { scopes, kind }: Rule): boolean =>
  (rule.scopes & scopes) !== 0 && (rule.kind === kind || rule.kind === '*')

function gives(rule: Rule, right: Rule): boolean {
  const [kind, pattern] = [right.kind, right.patterns[0] as string]
  return (
    concerns(rule, right) &&
    // A star in a real name is escaped in a link, and has no spelling in a rule's text.
    !pattern.includes('\\*') &&
    rule.patterns.some((outer) => surelyCovers(kind, outer, pattern)) &&
    !rule.except?.some((excepted) => patternsMayOverlap(kind, excepted, pattern))
  )
}

function mayDeny(rule: Rule, right: Rule): boolean {
  const [kind, pattern] = [right.kind, right.patterns[0] as string]
  if (!concerns(rule, right) || rule.except?.some((excepted) => surelyCovers(kind, excepted, pattern))) return false
  return rule.kind === '*' || rule.patterns.some((denied) => patternsMayOverlap(kind, denied, pattern))
}
