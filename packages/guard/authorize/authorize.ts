import { checkAccess, isAllowedBy } from './access.js'
import type { ActiveToken, Principal } from './principal.js'
import type { AccessRequirement, ClaimsRequirement, Requirement } from './requirement.js'
import { type Denial, deniedBy, isDenial, type Result } from './result.js'
import { checkUnknown } from './unknown.js'

/**
 * Answers "may it", from its arguments alone: it has no store, key, disk or clock, and writes no message.
 * The call may go ahead if no result is a denial. Every requirement is checked, as a pause waives only some denials.
 */
export function authorize(principal: Principal, requirements: readonly Requirement[]): Result[] {
  return [...checkHoldsToken(principal), ...checkEach(principal, requirements)]
}

/** Even a call that requires nothing takes a valid token. */
function checkHoldsToken({ tokens, inactive }: Principal): Denial[] {
  if (tokens.length > 0) return []
  return inactive.length > 0
    ? inactive.map(({ cause }) => deniedBy(cause))
    : [{ allowed: false, code: 'unknown_agent' }]
}

/** The requirements alone, for a walk that asks about many files. */
export const checkEach = (principal: Principal, requirements: readonly Requirement[]): Result[] =>
  requirements.flatMap((requirement) => check(principal, requirement) ?? [])

function check(principal: Principal, requirement: Requirement): Result | Result[] | undefined {
  switch (requirement.type) {
    case 'access':
      return withProtection(principal, requirement, checkAccess(principal, requirement))
    case 'claims':
      return checkClaims(principal, requirement)
    case 'unknown':
      return checkUnknown(principal, requirement)
    case 'either': {
      const options = requirement.options.map((option) => checkEach(principal, option))
      return options.find((results) => !results.some(isDenial)) ?? options[0]
    }
    case 'unmeetable':
      return deniedBy(requirement.cause)
  }
}

/** No rule allows a protected file. For some, the person may let the main agent do what its rules allow. */
function withProtection(
  { isMain }: Principal,
  requirement: AccessRequirement,
  result: Result | undefined,
): Result | Result[] | undefined {
  const { protection } = requirement
  if (!protection) return result
  const promptable = isMain && protection.promptable && result?.allowed !== false
  const denial: Denial = { allowed: false, code: 'protected', requirement, promptable }
  return result?.allowed ? [result, denial] : denial
}

/** Claims from different issuers never add up, so only the issuer path that lacks the fewest is used. */
function checkClaims(principal: Principal, { claims }: ClaimsRequirement): Result[] {
  const missingFrom = (tokens: readonly ActiveToken[]): number =>
    claims.filter(({ access }) => !isAllowedBy(tokens, access)).length
  const [tokens = []] = [...new Set(principal.tokens.map(({ issuerPath }) => issuerPath))]
    .map((path) => principal.tokens.filter(({ issuerPath }) => issuerPath === path))
    .sort((a, b) => missingFrom(a) - missingFrom(b))
  return checkEach({ ...principal, tokens }, claims)
}
