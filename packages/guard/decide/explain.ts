// Puts the authorizer's results into words. Nothing here changes whether a call is allowed.
import type { Decision } from '../../core/decision.js'
import type { Access } from '../../core/rules/rule.js'
import { claimsOf, claimsOfAccess, formatAccess, reasonOf } from '../../core/verify/explain.js'
import { gravityOf } from '../audit/gravity.js'
import type { Outcome } from '../authorize/outcome.js'
import type { AccessRequirement } from '../authorize/requirement.js'
import { type Denial, isPermit, type Permit, type Result } from '../authorize/result.js'
import { withLabels } from '../workspace/agent-label.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call, GuardDecision } from './call.js'
import type { CallEvaluation } from './evaluate.js'
import { suggestionFor } from './suggestion.js'

/** An access as it may be shown, and as a rule would name it. */
export type NamedAccess = Pick<Access, 'scope' | 'resource'>

/** A denial in words. */
export interface Refusal extends Omit<Decision, 'authorized'> {
  readonly access?: NamedAccess | undefined
}

export const namedAccess = ({ access, name }: AccessRequirement): NamedAccess => ({
  scope: access.access.scope,
  resource: name,
})

export const accessOf = ({ requirement }: Result): NamedAccess | undefined =>
  requirement?.type === 'access' ? namedAccess(requirement) : undefined

/** The one that sums up an allowed call. Of equals the last, as a command line leads up to its point. */
export function gravestPermit(results: readonly Result[]): Permit | undefined {
  const permits = results.filter(isPermit)
  if (permits.length < 2) return permits[0]
  const gravities = permits.map(({ requirement }) => gravityOf(formatAccess(namedAccess(requirement))))
  return permits[gravities.lastIndexOf(gravities.reduce((a, b) => Math.max(a, b)))]
}

export const claimedName = ({ caller }: Partial<Call>): string | undefined =>
  caller &&
  ('agent' in caller ? caller.agent : 'host' in caller ? (caller.host.agent ?? caller.host.session) : undefined)

export function explain(workspace: Workspace, evaluation: CallEvaluation, outcome: Outcome): GuardDecision {
  const { call, policy, principal, results } = evaluation
  const { authorized, ask, waived, denial } = outcome
  const permit = gravestPermit(results)
  const chain = (permit?.token ?? principal.tokens[0])?.rights.chain
  const refusal = denial && refusalFor(denial, results)
  const { link, rule } = refusal ?? { link: permit?.link.id, rule: permit?.rule }
  const claims = claimsAmong(results)
  const required = claims.length > 0 || !permit ? claims : claimsOfAccess(namedAccess(permit.requirement))
  const { agent } = principal
  return {
    authorized,
    code: refusal && !authorized ? refusal.code : 'allowed',
    reason:
      named(workspace, evaluation, refusal?.reason) ??
      (rule === undefined ? 'The call needs no rule' : `Allowed by "${rule}"`),
    link,
    rule,
    waived,
    agent: agent?.id ?? chain?.leaf.agent ?? claimedName(call),
    person: principal.person,
    required_claims: refusal ? (refusal.required_claims ?? claims) : required,
    get agent_claims() {
      // Listing them costs more than the decision, and a hook never looks.
      return [...new Set(principal.tokens.flatMap(({ rights }) => claimsOf(rights)))]
    },
    missing_claims: refusal?.missing_claims ?? [],
    suggestion: adviceOn(workspace, evaluation, outcome),
    ask: ask || undefined,
    skip_prompt: (policy.skipPrompts && !refusal && permit !== undefined) || undefined,
  }
}

/** What to do about a refusal. It can say more once the call has an audit entry. */
export function adviceOn(
  workspace: Workspace,
  evaluation: CallEvaluation,
  { authorized, denial }: Outcome,
  auditKey?: string,
): string | undefined {
  if (authorized || !denial) return undefined
  const refusal = refusalFor(denial, evaluation.results)
  return named(workspace, evaluation, suggestionFor(workspace, evaluation, denial, refusal, auditKey))
}

const named = ({ store }: Workspace, { principal: { agent } }: CallEvaluation, text: string | undefined) =>
  text && agent ? withLabels(text, [agent, ...store.agents.above(agent)]) : text

const claimsAmong = (results: readonly Result[]): string[] => [
  ...new Set(results.map(accessOf).flatMap((access) => (access?.scope === 'hold' ? access.resource : []))),
]

function refusalFor(denial: Denial, results: readonly Result[]): Refusal {
  const { code, requirement, cause, rule } = denial
  const link = denial.link?.id
  if (!requirement) return cause ?? { code, reason: 'The caller holds no token' }
  if (requirement.type === 'unknown') {
    const reason = `Cannot tell ${requirement.what}${rule === undefined ? '' : `, and "${rule}" is denied`}`
    return { code, reason, link, rule, suggestion: requirement.advice }
  }
  const access = namedAccess(requirement)
  const { scope, resource } = access
  if (code === 'protected') {
    const reason = `${scope} ${resource} reaches ${requirement.protection?.what}, which no agent may ${scope} by itself`
    const leaveAlone = 'Leave it alone, and tell the person what you wanted; they can do it themselves.'
    return { code, reason, access, suggestion: requirement.advice ?? leaveAlone }
  }
  const isClaim = scope === 'hold'
  return {
    ...{ code, access, link, rule, reason: reasonFor(denial, access) },
    required_claims: isClaim ? claimsAmong(results) : claimsOfAccess(access),
    missing_claims: isClaim ? claimsAmong(results.filter(({ allowed }) => !allowed)) : claimsOfAccess(access),
    ...cause,
    suggestion: requirement.advice ?? cause?.suggestion,
  }
}

function reasonFor({ code, token, link, rule }: Denial, access: NamedAccess): string {
  if (link && (code === 'not_granted' || code === 'revoked')) {
    return reasonOf({ code, link, rule }, access, token?.rights.chain.leaf ?? link)
  }
  return code === 'denied_by_rule'
    ? `${formatAccess(access)} is denied by the rule "${rule}"`
    : `Nothing grants ${formatAccess(access)}`
}
