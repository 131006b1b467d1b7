import { CapchainError } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { firstLacking } from '../../core/mint/mint.js'
import type { Rule } from '../../core/rules/rule.js'
import { EffectiveRights, type UnverifiedRights } from '../../core/verify/effective-rights.js'
import { formatRules, narrow, sampleOf, singleRules } from '../../policy/rule-sets/algebra.js'
import { currentGrants, type ResolvedGrant } from '../agents/grants.js'
import { issuerUnder } from '../agents/issue.js'
import { type Decider, effectiveRightsOf, refused, type VerifiedRequest } from './request.js'
import { byFunction, byPolicy, byPolicyForEach, type GrantedTerms, isOfUse, type RequestContext } from './terms.js'

/** What superiors bring that no store can keep. Without any, the policy's rules decide. */
export interface Superiors {
  readonly deciders: ReadonlyMap<string, Decider>
  readonly upstream: ReadonlyMap<string, Upstream>
}

/** For an agent whose token came from elsewhere: asks there, and keeps the token that comes back. */
export type Upstream = (request: VerifiedRequest, granted: GrantedTerms, maxDepth: number) => Promise<void>

/** How a grant comes down. */
export interface DelegationPath {
  readonly granted: GrantedTerms
  /** The grant that holds the rights. Absent when the root gives them. */
  readonly issuer: ResolvedGrant | undefined
  /** The superiors between the giver and the asker, highest first. */
  readonly through: readonly ResolvedGrant[]
}

/** Asks one superior after another, until one that agrees also holds the rights. Throws if one refuses. */
export async function escalate(context: RequestContext, superiors?: Superiors): Promise<DelegationPath> {
  const { wanted, ttl, maxUses, base, justInTime } = context.request
  let granted: GrantedTerms = { allow: undenied(context, wanted), boundaries: [], ttl, maxUses, approvals: 0, by: [] }
  // What the agent did not ask for itself must be offered by a rule. A superior's function can then only cut it.
  if (justInTime) granted = byPolicyForEach(context, granted, justInTime)
  let policyHasRuled = justInTime !== undefined
  const through: ResolvedGrant[] = []
  for (let superior = base.parent; ; superior = superior.parent) {
    const decider = superior && superiors?.deciders.get(superior.agent.id)
    try {
      if (!superior && (through[0] ?? base).grant.terms.imported)
        return await fromElsewhere(context, granted, through, superiors)
      const own = superior && decider && (await byFunction(context, granted, superior.agent.id, decider))
      granted = own ?? (policyHasRuled ? granted : byPolicy(context, granted))
      policyHasRuled ||= !own
    } catch (error) {
      const less =
        error instanceof CapchainError &&
        error.code === 'request_refused' &&
        (await lessFromBelow(context, granted, through))
      if (less) return less
      throw error
    }
    granted = { ...granted, allow: undenied(context, granted.allow) }
    const issuer = superior && (await findIssuer(context, superior, granted.allow))
    if (issuer || !superior) return { granted, issuer, through }
    through.unshift(superior)
  }
}

/** The agent's own chain carries every deny that binds it. No superior and no approval can lift one. */
function undenied({ workspace, policy, request }: RequestContext, rules: readonly Rule[]): Rule[] {
  const rights = EffectiveRights.ofUnverified(
    inspect(request.base.issued?.token as string),
    workspace.store.revocations,
    workspace.now(),
  )
  const judged = singleRules(rules).map((single) => ({ single, evaluation: rights.forbid(sampleOf(single)) }))
  const left = judged.filter(({ evaluation }) => !evaluation).map(({ single }) => single)
  const [{ single, evaluation } = {}] = judged.filter((each) => each.evaluation)
  if (!single || !evaluation || isOfUse({ workspace, policy, request }, left)) return left
  const why =
    evaluation.code === 'revoked' ? `${evaluation.rule} was revoked` : `the rule "${evaluation.rule}" denies it`
  throw new CapchainError(
    evaluation.code,
    `${formatRules([single])} cannot be asked for: ${why}`,
    'Do the task without this.',
  )
}

type Source = readonly [ResolvedGrant, UnverifiedRights]

/** A superior's grants that it can sign from here, each with what it may hand on. Longest-lived first. */
async function sourcesOf({ workspace, policy }: RequestContext, { agent }: ResolvedGrant): Promise<Source[]> {
  return (await currentGrants(workspace, policy, agent.id, workspace.now()))
    .filter(
      ({ ended, grant, issued }) => !ended && !grant.terms.relay && (issued?.hasUpper || agent.seed !== undefined),
    )
    .map((resolved) => ({ resolved, chain: issuerUnder(policy, resolved, false).chain }))
    .filter(({ chain }) => chain.leaf.maxDepth > 0)
    .sort((a, b) => b.chain.expires - a.chain.expires)
    .flatMap(({ resolved, chain }) => effectiveRightsOf(workspace, [chain]).map((rights): Source => [resolved, rights]))
}

async function findIssuer(
  context: RequestContext,
  superior: ResolvedGrant,
  rules: readonly Rule[],
): Promise<ResolvedGrant | undefined> {
  return (await sourcesOf(context, superior)).find(([, rights]) => !firstLacking(rights, rules))?.[0]
}

/** The local root has no say over a hierarchy that starts on another machine. */
async function fromElsewhere(
  context: RequestContext,
  granted: GrantedTerms,
  through: readonly ResolvedGrant[],
  superiors: Superiors | undefined,
): Promise<DelegationPath> {
  const [top = context.request.base] = through
  const ask = through.length > 0 ? superiors?.upstream.get(top.agent.id) : undefined
  // Each superior below the top takes two links, and the asker one.
  await ask?.(context.request, granted, 2 * through.length - 1 + (context.request.maxDepth ?? 0))
  const route = ask && (await lessFromBelow(context, granted, through))
  if (route) return route
  throw refused(`${top.agent.id} does not hold ${formatRules(granted.allow).join('; ')}, and its superior is elsewhere`)
}

/** When those above say no, a superior that agreed still gives the part that it holds. */
async function lessFromBelow(
  context: RequestContext,
  granted: GrantedTerms,
  through: readonly ResolvedGrant[],
): Promise<DelegationPath | undefined> {
  const routes: DelegationPath[] = []
  for (const [index, superior] of through.entries()) {
    for (const [issuer, rights] of await sourcesOf(context, superior)) {
      const allow = narrow(granted.allow, rights.chain.leaf.allow).allow.filter((r) => !firstLacking(rights, [r]))
      if (isOfUse(context, allow))
        routes.push({ granted: { ...granted, allow }, issuer, through: through.slice(index + 1) })
    }
  }
  return routes.sort((a, b) => b.granted.allow.length - a.granted.allow.length)[0]
}
