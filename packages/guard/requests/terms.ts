import { parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { least } from '../../core/lists.js'
import { testCondition } from '../../core/rules/condition.js'
import type { Rule } from '../../core/rules/rule.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { canonicalAccess, claimAccess } from '../../core/rules/target.js'
import { isCount } from '../../core/values.js'
import { factsOf } from '../../policy/facts.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { DEFAULT_REQUEST_TTL_SECONDS, type RequestRule } from '../../policy/request-policy.js'
import { requestersAttributes } from '../../policy/rights.js'
import { roleNameOf } from '../../policy/roles.js'
import { apartFrom, cutFrom, formatRules, mayOverlap, type Narrowed, narrow } from '../../policy/rule-sets/algebra.js'
import type { AgentRecord } from '../../store/agents.js'
import { GrantResolver } from '../agents/grants.js'
import { subjectOf } from '../agents/records.js'
import { resolveRulePaths } from '../agents/rule-paths.js'
import { chainsOf } from '../agents/separation-of-duties.js'
import type { Workspace } from '../workspace/workspace.js'
import {
  type Decider,
  effectiveRightsOf,
  type MissingAccess,
  possibleRights,
  readyFor,
  refused,
  rightToCall,
  rulesOf,
  type VerifiedRequest,
} from './request.js'
import { sensitivityOf } from './sensitivity.js'

/** The terms agreed so far. Each superior on the way up can only narrow them. */
export interface GrantedTerms extends Narrowed {
  /** Seconds. Set once anyone has decided. */
  readonly ttl: number | undefined
  readonly maxUses: number | undefined
  readonly approvals: number
  /** The rules and superiors that decided. */
  readonly by: readonly string[]
}

type Limits = Pick<RequestRule, 'name' | 'allow' | 'ttl' | 'maxUses' | 'approvals'>

export interface RequestContext {
  readonly workspace: Workspace
  readonly policy: Policy
  readonly request: VerifiedRequest
}

function limited(granted: GrantedTerms, { name, allow, ttl, maxUses, approvals }: Limits): GrantedTerms {
  const narrowed = narrow(granted.allow, allow)
  return {
    allow: narrowed.allow,
    boundaries: [...granted.boundaries, ...narrowed.boundaries],
    ttl: least(granted.ttl, ttl),
    maxUses: least(granted.maxUses, maxUses),
    approvals: Math.max(granted.approvals, approvals),
    by: [...granted.by, name],
  }
}

/** Whether these rules are worth granting. A request for a tool needs both the right to call it and a resource. */
export function isUsable({ policy, request }: RequestContext, allow: readonly Rule[]): boolean {
  const { tool, justInTime } = request
  if (justInTime) return justInTime.every((access) => access.isMetBy(allow))
  if (tool === undefined) return allow.length > 0
  const calling = rightToCall(policy, tool)
  const needsMore = possibleRights(policy, tool).length > 0 && !request.claims
  return cutFrom(calling, allow).length === 0 && (!needsMore || cutFrom(allow, calling).length > 0)
}

/** Sensitive rights need approval, whoever agreed to them. An approved just-in-time grant is for one use by default. */
export function withApprovals({ workspace, policy, request }: RequestContext, granted: GrantedTerms): GrantedTerms {
  const { approvalFrom = Number.POSITIVE_INFINITY, approvals: usual = 0 } = policy.requests ?? {}
  const approvals = Math.max(
    granted.approvals,
    sensitivityOf(workspace, policy, granted.allow) >= approvalFrom ? usual : 0,
  )
  return { ...granted, approvals, maxUses: granted.maxUses ?? (request.justInTime && approvals > 0 ? 1 : undefined) }
}

/** Finds a rule for each missing access. The token gets the strictest limits of those rules. */
export function applyPerAccess(
  context: RequestContext,
  asked: GrantedTerms,
  missing: readonly MissingAccess[],
): GrantedTerms {
  const each = missing.map((access) => {
    const alone = { ...context, request: { ...context.request, justInTime: [access] } }
    return withApprovals(alone, applyPolicy(alone, { ...asked, allow: access.wanted }))
  })
  return {
    allow: each.flatMap(({ allow }) => allow),
    boundaries: each.flatMap(({ boundaries }) => boundaries),
    ttl: least(...each.map(({ ttl }) => ttl)),
    maxUses: least(...each.map(({ maxUses }) => maxUses)),
    approvals: Math.max(...each.map(({ approvals }) => approvals)),
    by: [...new Set(each.flatMap(({ by }) => by))],
  }
}

/** Narrows by the first rule that applies and offers something usable. Throws if there is none. */
export function applyPolicy(context: RequestContext, granted: GrantedTerms): GrantedTerms {
  const { workspace, policy, request } = context
  const { agent, parent } = request.base
  const facts = { ...factsOf(policy, 'request:', workspace.clock()), ...attributesFor(policy, request) }
  const lackingFor = ({ superiorHolds }: RequestRule): string | undefined =>
    parent && superiorHolds.find((claim) => !holdsClaim(context, parent.agent, claim))
  const rules = (policy.requests?.rules ?? []).map((rule) => ({ ...rule, allow: offerOf(context, rule.allow) }))
  const passedOver: string[] = []
  for (const [index, rule] of rules.entries()) {
    const offered = limited(granted, rule)
    if (!isUsable(context, offered.allow)) continue
    const attributes = { ...facts, 'resource.sensitivity': sensitivityOf(workspace, policy, offered.allow) }
    const applies = ({ conditions }: RequestRule): boolean => conditions.every((c) => testCondition(c, attributes))
    if (!applies(rule)) continue
    const lacking = lackingFor(rule)
    if (lacking === undefined) {
      const stricter = rules.slice(0, index).filter((r) => r.approvals > rule.approvals && applies(r) && !lackingFor(r))
      const given = limitedByStricter(context, granted, rule, stricter)
      return { ...given, by: [...passedOver, ...given.by] }
    }
    passedOver.push(`not ${rule.name}, as ${parent?.agent.id} does not hold ${lacking}`)
  }
  const why = passedOver.map((note) => `; ${note}`).join('')
  throw refused(
    `No rule lets ${agent.id} ask for ${formatRules(granted.allow).join('; ')}${why}`,
    `Do the task without this, or the person adds a rule under "requests" in ${POLICY_FILE}.`,
  )
}

/** The offered rules with their symlinks resolved, since calls are checked by real path. */
const offerOf = ({ workspace, request }: RequestContext, rules: readonly Rule[]): Rule[] =>
  resolveRulePaths(workspace, readyFor(workspace, request.base.agent, rules), 'allow')

/**
 * A wide rule must not bypass the approval that an earlier, stricter rule asks for. It grants only what the stricter
 * rules do not cover. If that is not usable, it grants the whole, under their limits and approvals.
 */
function limitedByStricter(
  context: RequestContext,
  granted: GrantedTerms,
  rule: RequestRule,
  stricter: readonly RequestRule[],
): GrantedTerms {
  const reserved = stricter.flatMap(({ allow }) => allow)
  const rest = limited(granted, { ...rule, allow: apartFrom(rule.allow, reserved) })
  if (isUsable(context, rest.allow)) return rest
  const whole = limited(granted, rule)
  return stricter
    .filter(({ allow }) => allow.some((part) => whole.allow.some((given) => mayOverlap(given, part))))
    .reduce((sum, above) => ({ ...limited(sum, above), allow: whole.allow, boundaries: whole.boundaries }), whole)
}

/** A task type that the superior stated wins over the one that the agent gives. */
function attributesFor(policy: Policy, { base, task, type }: VerifiedRequest): Record<string, unknown> {
  return { 'task.type': type, ...requestersAttributes(policy, { ...subjectOf(base.agent, policy), task }) }
}

function holdsClaim({ workspace, policy }: RequestContext, superior: AgentRecord, claim: string): boolean {
  const target = canonicalAccess({ ...claimAccess(claim), facts: factsOf(policy, claim, workspace.clock()) })
  const chains = chainsOf(new GrantResolver(workspace, policy, workspace.now()).of(superior.id))
  return effectiveRightsOf(workspace, chains).some((rights) => rights.evaluate(target).code === 'allowed')
}

/** Narrows by a superior's own function. `undefined` if it leaves the request to the policy. */
export async function applyDecider(
  context: RequestContext,
  granted: GrantedTerms,
  superior: string,
  decider: Decider,
): Promise<GrantedTerms | undefined> {
  const { workspace, policy, request } = context
  const { tool, task, type, purpose, base } = request
  // A copy, as the record is shared with later calls.
  const attributes = structuredClone(base.agent.attributes)
  const role = roleNameOf(policy, subjectOf(base.agent, policy))
  const verdict = await decider({
    ...{ tool, task, type, purpose },
    agent: { id: base.agent.id, role, type: base.agent.type, attributes },
    rights: formatRules(granted.allow),
    ttl: granted.ttl,
    sensitivity: sensitivityOf(workspace, policy, granted.allow),
  })
  if (verdict === undefined) return undefined
  const offer = verdict === true ? {} : verdict
  if (!offer || typeof offer !== 'object') throw refused(`${superior} refused the request`)
  if ('refuse' in offer) throw refused(`${superior} refused the request: ${offer.refuse}`)
  const { allow, claims, ttl = DEFAULT_REQUEST_TTL_SECONDS, maxUses, approval = false, ...unknown } = offer
  refuseUnknownKeys(unknown, 'allow, claims, ttl, maxUses, approval and refuse')
  const approvals = approval === true ? (policy.requests?.approvals ?? 1) : approval || 0
  if (![approvals, maxUses ?? 0].every(isCount)) throw invalidInput('"maxUses" and "approval" take whole numbers')
  const offered = allow || claims ? offerOf(context, rulesOf(offer)) : granted.allow
  const result = limited(granted, { name: superior, allow: offered, ttl: parseDuration(ttl), maxUses, approvals })
  if (isUsable(context, result.allow)) return result
  throw refused(`${superior} offers none of ${formatRules(granted.allow).join('; ')}`)
}
