import { type Rule, SCOPE_BITS, SCOPES, type Scope } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import type { EffectiveRights } from '../../core/verify/effective-rights.js'
import { effectOfRevoking, type Revocations } from '../../core/verify/revocations.js'
import { mayOverlap, surelyCovers } from './patterns.js'

/** One scope on one pattern. */
interface Right {
  readonly scope: keyof typeof SCOPE_BITS
  readonly kind: string
  readonly pattern: string
}

/**
 * The rules that a chain gives outright, with nothing to add: no deny, exception, condition, context or budget.
 * A reader that knows none of those then cannot go wrong. `moreDenies` bind the holder from outside its chain.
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
  const stands = ({ where, capability }: Rule): boolean => !where && !(capability && revoked.includes(capability))
  const allows = links.map(({ allow }) => allow.filter(stands))
  const isGiven = (right: Right): boolean => allows.every((rules) => rules.some((rule) => gives(rule, right)))
  const isDenied = (right: Right): boolean =>
    [...rights.denies(right.scope as Scope, right.kind), ...moreDenies].some((rule) => mayDeny(rule, right))
  // What is left may be spelled by any link, or by the exceptions of a deny that narrows a task.
  const narrowings = links.flatMap(({ deny }) => deny).map((rule) => ({ ...rule, patterns: rule.except ?? [] }))
  const candidates = new Map([...allows.flat(), ...narrowings].flatMap(rightsIn).map((right) => [textOf(right), right]))
  return [...candidates].filter(([, right]) => isGiven(right) && !isDenied(right)).map(([text]) => text)
}

const rightsIn = ({ scopes, kind, patterns }: Rule): Right[] =>
  [...SCOPES, 'hold' as const]
    .filter((scope) => scopes & SCOPE_BITS[scope])
    .flatMap((scope) => patterns.map((pattern) => ({ scope, kind, pattern })))

const textOf = ({ scope, kind, pattern }: Right): string =>
  formatRule({ scopes: SCOPE_BITS[scope], kind, patterns: [pattern] })[0] as string

const concerns = (rule: Rule, { scope, kind }: Right): boolean =>
  (rule.scopes & SCOPE_BITS[scope]) !== 0 && (rule.kind === kind || rule.kind === '*')

function gives(rule: Rule, right: Right): boolean {
  const { kind, pattern } = right
  return (
    concerns(rule, right) &&
    // A star in a real name is escaped in a link, and has no spelling in a rule's text.
    !pattern.includes('\\*') &&
    rule.patterns.some((outer) => surelyCovers(kind, outer, pattern)) &&
    !rule.except?.some((excepted) => mayOverlap(kind, excepted, pattern))
  )
}

function mayDeny(rule: Rule, right: Right): boolean {
  const { kind, pattern } = right
  if (!concerns(rule, right) || rule.except?.some((excepted) => surelyCovers(kind, excepted, pattern))) return false
  return rule.kind === '*' || rule.patterns.some((denied) => mayOverlap(kind, denied, pattern))
}
