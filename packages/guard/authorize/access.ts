import { kindOf } from '../../core/rules/kinds/index.js'
import type { Rule } from '../../core/rules/rule.js'
import type { CanonicalAccess } from '../../core/rules/target.js'
import type { Evaluation, UnverifiedRights } from '../../core/verify/effective-rights.js'
import type { ActiveToken, Principal } from './principal.js'
import type { AccessRequirement } from './requirement.js'
import { type Denial, deniedBy, mostSevere, type Result } from './result.js'

/** A revoked scope, whose kind is `*`, takes grants away. It does not touch what needs no grant. */
const isDeny = ({ kind }: Rule): boolean => kind !== '*'

/** A task's `only` denies everything except some resources. That must not ban a wrapper, or a word that is no file. */
const isSpecificDeny = (rule: Rule): boolean =>
  isDeny(rule) && !(rule.except && rule.patterns.includes(kindOf(rule.kind).everything))

/** Checks one access against the tokens and the local denies. A local deny beats every token. */
export function checkAccess(principal: Principal, requirement: AccessRequirement): Result | undefined {
  const { access, check } = requirement
  if (check === 'none') return undefined
  const counts = check === 'specific-denies' ? isSpecificDeny : isDeny
  const result = check === 'grant' ? findGrant(principal, requirement) : findDeny(principal, requirement, counts)
  for (const rule of principal.localDenies) {
    const pattern = counts(rule) ? rule.denies(access) : -1
    if (pattern < 0) continue
    const nonOverridable = result?.allowed === false && (result.nonOverridable || result.code === 'revoked')
    return { allowed: false, code: 'denied_by_rule', requirement, rule: rule.text(pattern), nonOverridable }
  }
  return result
}

/** One token must allow the whole access, so small rights never add up to a large one. */
function findGrant({ tokens, inactive }: Principal, requirement: AccessRequirement): Result {
  const { access } = requirement
  const denials: Denial[] = []
  for (const token of tokens) {
    const evaluation = token.rights.evaluate(access)
    const { code, link, rule } = evaluation
    if (code === 'allowed') return { allowed: true, requirement, token, link, rule }
    denials.push({ ...denial(requirement, token, evaluation), nonOverridable: isRevoked(token.rights, access) })
  }
  const found = mostSevere(denials) ?? { allowed: false, code: 'not_granted', requirement }
  if (found.code !== 'not_granted') return found
  // A right that was revoked must not pass for one that was never given: a pause or a request would restore it.
  for (const { cause, formerRights } of inactive) {
    const rights = formerRights()
    if (!rights) continue
    const evaluation = rights.evaluate(access)
    if (evaluation.code === 'allowed') return { ...found, ...deniedBy(cause) }
    if (evaluation.code === 'revoked') return { ...found, ...evaluation }
    if (isRevoked(rights, access)) return { ...found, nonOverridable: true }
  }
  return found
}

/** A deny in one token is overridden only if another token allows the access. */
function findDeny(
  { tokens }: Principal,
  requirement: AccessRequirement,
  counts: (rule: Rule) => boolean,
): Denial | undefined {
  const { access } = requirement
  for (const token of tokens) {
    const evaluation = token.rights.forbid(access, counts)
    if (!evaluation) continue
    return isAllowedBy(tokens, access) ? undefined : denial(requirement, token, evaluation)
  }
  return undefined
}

export const isAllowedBy = (tokens: readonly ActiveToken[], access: CanonicalAccess): boolean =>
  tokens.some(({ rights }) => rights.evaluate(access).code === 'allowed')

const denial = (requirement: AccessRequirement, token: ActiveToken, evaluation: Evaluation): Denial => ({
  ...evaluation,
  allowed: false,
  requirement,
  token,
})

/** A token reports a deny or a missing grant first. A pause must still see a revoked claim behind those. */
function isRevoked(rights: UnverifiedRights, access: CanonicalAccess): boolean {
  if (!rights.hasRevokedClaims) return false
  const stated = new Set<Rule>(rights.chain.links.flatMap(({ deny }) => deny))
  return rights.forbid(access, (rule) => !stated.has(rule)) !== undefined
}
