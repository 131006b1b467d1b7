import { parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { isCount } from '../../core/format/fields.js'
import { testCondition } from '../../core/rules/condition.js'
import type { Rule } from '../../core/rules/rule.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { holding, targetOf } from '../../core/rules/target.js'
import { factsOf } from '../../policy/facts.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { DEFAULT_REQUEST_TTL_SECONDS, type RequestRule } from '../../policy/request-policy.js'
import { attributesOf } from '../../policy/rights.js'
import { roleNamed, roleOfType } from '../../policy/roles.js'
import { apartFrom, cutFrom, mayOverlap, type Narrowed, narrow, spell } from '../../policy/rule-sets/algebra.js'
import type { AgentRecord } from '../../store/agents.js'
import { Standings } from '../agents/grants.js'
import { subjectOf } from '../agents/records.js'
import { anchorRules } from '../agents/rule-paths.js'
import { chainsOf } from '../agents/separation-of-duties.js'
import type { Workspace } from '../workspace/workspace.js'
import {
  authoritiesOf,
  type Decider,
  type Lack,
  type Petition,
  reachOf,
  readyFor,
  refused,
  rightToCall,
  rulesOf,
} from './request.js'
import { sensitivityOf } from './sensitivity.js'

/** What a request has come to so far. Each superior on the way up can only make it less. */
export interface Ruling extends Narrowed {
  /** Seconds. Set once anyone has decided. */
  readonly ttl: number | undefined
  readonly maxUses: number | undefined
  readonly approvals: number
  /** The rules and superiors that decided. */
  readonly by: readonly string[]
}

type Limits = Pick<RequestRule, 'name' | 'allow' | 'ttl' | 'maxUses' | 'approvals'>

export interface Sitting {
  readonly workspace: Workspace
  readonly policy: Policy
  readonly petition: Petition
}

export const least = (...values: (number | undefined)[]): number | undefined =>
  values.filter((value) => value !== undefined).toSorted((a, b) => a - b)[0]

function limited(ruling: Ruling, { name, allow, ttl, maxUses, approvals }: Limits): Ruling {
  const narrowed = narrow(ruling.allow, allow)
  return {
    allow: narrowed.allow,
    fences: [...ruling.fences, ...narrowed.fences],
    ttl: least(ruling.ttl, ttl),
    maxUses: least(ruling.maxUses, maxUses),
    approvals: Math.max(ruling.approvals, approvals),
    by: [...ruling.by, name],
  }
}

/** The right to call a tool is no use without something to call it on, nor the other way round. */
export function isOfUse({ policy, petition }: Sitting, allow: readonly Rule[]): boolean {
  const { tool, onTheSpot } = petition
  if (onTheSpot) return onTheSpot.every((lack) => lack.isMetBy(allow))
  if (tool === undefined) return allow.length > 0
  const calling = rightToCall(policy, tool)
  const needsMore = reachOf(policy, tool).length > 0 && !petition.claims
  return cutFrom(calling, allow).length === 0 && (!needsMore || cutFrom(allow, calling).length > 0)
}

/** Sensitivity calls for approval whoever decided. A call that a person approved goes ahead once. */
export function withApprovals({ workspace, policy, petition }: Sitting, ruling: Ruling): Ruling {
  const { approvalFrom = Number.POSITIVE_INFINITY, approvals: usual = 0 } = policy.requests ?? {}
  const approvals = Math.max(
    ruling.approvals,
    sensitivityOf(workspace, policy, ruling.allow) >= approvalFrom ? usual : 0,
  )
  return { ...ruling, approvals, maxUses: ruling.maxUses ?? (petition.onTheSpot && approvals > 0 ? 1 : undefined) }
}

/** Each access that a call lacks goes by its own rule, and the token by the strictest of them. */
export function byPolicyForEach(sitting: Sitting, asked: Ruling, lacks: readonly Lack[]): Ruling {
  const rulings = lacks.map((lack) => {
    const alone = { ...sitting, petition: { ...sitting.petition, onTheSpot: [lack] } }
    return withApprovals(alone, byPolicy(alone, { ...asked, allow: lack.wanted }))
  })
  return {
    allow: rulings.flatMap(({ allow }) => allow),
    fences: rulings.flatMap(({ fences }) => fences),
    ttl: least(...rulings.map(({ ttl }) => ttl)),
    maxUses: least(...rulings.map(({ maxUses }) => maxUses)),
    approvals: Math.max(...rulings.map(({ approvals }) => approvals)),
    by: [...new Set(rulings.flatMap(({ by }) => by))],
  }
}

/** By the first rule that applies and offers something of use. Throws if there is none. */
export function byPolicy(sitting: Sitting, ruling: Ruling): Ruling {
  const { workspace, policy, petition } = sitting
  const { agent, parent } = petition.base
  const facts = { ...factsOf(policy, 'request:', workspace.clock()), ...attributesFor(policy, petition) }
  const lackingFor = ({ superiorHolds }: RequestRule): string | undefined =>
    parent && superiorHolds.find((claim) => !holdsName(sitting, parent.agent, claim))
  const rules = (policy.requests?.rules ?? []).map((rule) => ({ ...rule, allow: offerOf(sitting, rule.allow) }))
  const passedOver: string[] = []
  for (const [index, rule] of rules.entries()) {
    const offered = limited(ruling, rule)
    if (!isOfUse(sitting, offered.allow)) continue
    const attributes = { ...facts, 'resource.sensitivity': sensitivityOf(workspace, policy, offered.allow) }
    const applies = ({ conditions }: RequestRule): boolean => conditions.every((c) => testCondition(c, attributes))
    if (!applies(rule)) continue
    const lacking = lackingFor(rule)
    if (lacking === undefined) {
      const stricter = rules.slice(0, index).filter((r) => r.approvals > rule.approvals && applies(r) && !lackingFor(r))
      const given = respecting(sitting, ruling, rule, stricter)
      return { ...given, by: [...passedOver, ...given.by] }
    }
    passedOver.push(`not ${rule.name}, as ${parent?.agent.id} does not hold ${lacking}`)
  }
  const why = passedOver.map((note) => `; ${note}`).join('')
  throw refused(
    `No rule lets ${agent.id} ask for ${spell(ruling.allow).join('; ')}${why}`,
    `Do the task without this, or the person adds a rule under "requests" in ${POLICY_FILE}.`,
  )
}

/** With the folders that its symlinks lead to, as a call names the real file. */
const offerOf = ({ workspace, petition }: Sitting, rules: readonly Rule[]): Rule[] =>
  anchorRules(workspace, readyFor(workspace, petition.base.agent, rules), 'allow')

/** A wide rule is no way around the approval that a rule above it asks: it gives the rest, or else it waits too. */
function respecting(sitting: Sitting, ruling: Ruling, rule: RequestRule, stricter: readonly RequestRule[]): Ruling {
  const reserved = stricter.flatMap(({ allow }) => allow)
  const rest = limited(ruling, { ...rule, allow: apartFrom(rule.allow, reserved) })
  if (isOfUse(sitting, rest.allow)) return rest
  const whole = limited(ruling, rule)
  return stricter
    .filter(({ allow }) => allow.some((part) => whole.allow.some((given) => mayOverlap(given, part))))
    .reduce((sum, above) => ({ ...limited(sum, above), allow: whole.allow, fences: whole.fences }), whole)
}

/** A task type that the superior stated wins over the one that the agent gives. */
function attributesFor(policy: Policy, { base, task, type }: Petition): Record<string, unknown> {
  const subject = { ...subjectOf(base.agent, policy), task }
  const role = roleOf(policy, base.agent)
  return {
    'task.type': type,
    ...attributesOf(policy, subject, role === undefined ? undefined : roleNamed(policy, role)),
  }
}

function roleOf(policy: Policy, agent: AgentRecord): string | undefined {
  const { role, type } = subjectOf(agent, policy)
  return role ?? (type === undefined ? undefined : roleOfType(policy, type))
}

function holdsName({ workspace, policy }: Sitting, superior: AgentRecord, claim: string): boolean {
  const target = targetOf({ ...holding(claim), facts: factsOf(policy, claim, workspace.clock()) })
  const chains = chainsOf(new Standings(workspace, policy, workspace.now()).of(superior.id))
  return authoritiesOf(workspace, chains).some((authority) => authority.judge(target).code === 'allowed')
}

/** By a superior's own function. `undefined` if it leaves the request to the policy. */
export async function byFunction(
  sitting: Sitting,
  ruling: Ruling,
  superior: string,
  decider: Decider,
): Promise<Ruling | undefined> {
  const { workspace, policy, petition } = sitting
  const { tool, task, type, purpose, base } = petition
  // A copy, as the record is shared with later calls.
  const attributes = structuredClone(base.agent.attributes)
  const verdict = await decider({
    ...{ tool, task, type, purpose },
    agent: { id: base.agent.id, role: roleOf(policy, base.agent), type: base.agent.type, attributes },
    rights: spell(ruling.allow),
    ttl: ruling.ttl,
    sensitivity: sensitivityOf(workspace, policy, ruling.allow),
  })
  if (verdict === undefined) return undefined
  const offer = verdict === true ? {} : verdict
  if (!offer || typeof offer !== 'object') throw refused(`${superior} refused the request`)
  if ('refuse' in offer) throw refused(`${superior} refused the request: ${offer.refuse}`)
  const { allow, claims, ttl = DEFAULT_REQUEST_TTL_SECONDS, maxUses, approval = false, ...unknown } = offer
  refuseUnknownKeys(unknown, 'allow, claims, ttl, maxUses, approval and refuse')
  const approvals = approval === true ? (policy.requests?.approvals ?? 1) : approval || 0
  if (![approvals, maxUses ?? 0].every(isCount)) throw invalidInput('"maxUses" and "approval" take whole numbers')
  const offered = allow || claims ? offerOf(sitting, rulesOf(offer)) : ruling.allow
  const result = limited(ruling, { name: superior, allow: offered, ttl: parseDuration(ttl), maxUses, approvals })
  if (isOfUse(sitting, result.allow)) return result
  throw refused(`${superior} offers none of ${spell(ruling.allow).join('; ')}`)
}
