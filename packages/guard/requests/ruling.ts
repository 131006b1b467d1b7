import { testCondition } from '../../core/condition.js'
import { parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { isCount } from '../../core/fields.js'
import type { Rule } from '../../core/rule.js'
import { refuseUnknownKeys } from '../../core/rule-text.js'
import { holding, targetOf } from '../../core/target.js'
import { factsOf } from '../../policy/facts.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { DEFAULT_REQUEST_TTL_SECONDS, type RequestRule } from '../../policy/request-policy.js'
import { attributesOf } from '../../policy/rights.js'
import { roleNamed, roleOfType } from '../../policy/roles.js'
import type { AgentRecord } from '../../store/agents.js'
import { subjectOf } from '../records.js'
import { Standings } from '../standing.js'
import type { Workspace } from '../workspace.js'
import { chainsOf } from './exclusion.js'
import {
  authoritiesOf,
  type Decider,
  type Petition,
  reachOf,
  readyFor,
  refused,
  rightToCall,
  rulesOf,
} from './petition.js'
import { cutFrom, type Narrowed, narrow, spell } from './rule-sets.js'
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
  if (onTheSpot) return onTheSpot(allow)
  if (tool === undefined) return allow.length > 0
  const calling = rightToCall(policy, tool)
  const needsMore = reachOf(policy, tool).length > 0 && !petition.claims
  return cutFrom(calling, allow).length === 0 && (!needsMore || cutFrom(allow, calling).length > 0)
}

/** By the first rule that applies and offers something of use. Throws if there is none. */
export function byPolicy(sitting: Sitting, ruling: Ruling): Ruling {
  const { workspace, policy, petition } = sitting
  const { agent, parent } = petition.base
  const facts = { ...factsOf(policy, 'request:', workspace.clock()), ...attributesFor(policy, petition) }
  const passedOver: string[] = []
  for (const rule of policy.requests?.rules ?? []) {
    const offered = limited(ruling, { ...rule, allow: readyFor(workspace, agent, rule.allow) })
    const attributes = { ...facts, 'resource.sensitivity': sensitivityOf(workspace, policy, offered.allow) }
    if (!isOfUse(sitting, offered.allow) || !rule.conditions.every((each) => testCondition(each, attributes))) continue
    const lacking = parent && rule.superiorHolds.find((claim) => !holdsName(sitting, parent.agent, claim))
    if (lacking === undefined) return { ...offered, by: [...passedOver, ...offered.by] }
    passedOver.push(`not ${rule.name}, as ${parent?.agent.id} does not hold ${lacking}`)
  }
  const why = passedOver.map((note) => `; ${note}`).join('')
  throw refused(
    `No rule lets ${agent.id} ask for ${spell(ruling.allow).join('; ')}${why}`,
    `Do the task without this, or the person adds a rule under "requests" in ${POLICY_FILE}.`,
  )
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
  const { id, attributes } = base.agent
  const verdict = await decider({
    ...{ tool, task, type, purpose },
    agent: { id, role: roleOf(policy, base.agent), type: base.agent.type, attributes },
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
  const offered = allow || claims ? readyFor(workspace, base.agent, rulesOf(offer)) : ruling.allow
  const result = limited(ruling, { name: superior, allow: offered, ttl: parseDuration(ttl), maxUses, approvals })
  if (isOfUse(sitting, result.allow)) return result
  throw refused(`${superior} offers none of ${spell(ruling.allow).join('; ')}`)
}
