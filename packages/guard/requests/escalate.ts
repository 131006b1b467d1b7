import { CapchainError } from '../../core/errors.js'
import { firstLacking } from '../../core/mint/mint.js'
import type { Rule } from '../../core/rules/rule.js'
import { EffectiveRights, type UnverifiedRights } from '../../core/verify/effective-rights.js'
import { formatRules, narrow, sampleOf, singleRules } from '../../policy/rule-sets/algebra.js'
import { currentGrants, issuedChain, type ResolvedGrant } from '../agents/grants.js'
import { issuerUnder } from '../agents/issue.js'
import { type Decider, effectiveRightsOf, refused, type VerifiedRequest } from './request.js'
import { applyDecider, applyPerAccess, applyPolicy, type GrantedTerms, isUsable, type RequestContext } from './terms.js'

/** The superiors' callbacks in this process, by agent id. Where there is none, the policy's rules decide. */
export interface Superiors {
  readonly deciders: ReadonlyMap<string, Decider>
  readonly upstream: ReadonlyMap<string, Upstream>
}

/** For an agent whose token came from elsewhere: forwards the request there, and keeps the token that comes back. */
export type Upstream = (request: VerifiedRequest, granted: GrantedTerms, maxDepth: number) => Promise<void>

/** What is granted, by whom, and through whom. */
export interface DelegationPath {
  readonly granted: GrantedTerms
  /** The grant that holds the rights. Absent when the root gives them. */
  readonly issuer: ResolvedGrant | undefined
  /** The superiors between the issuer and the requester, highest first. */
  readonly through: readonly ResolvedGrant[]
}

/** Asks one superior after another, until one that agrees also holds the rights. Throws if one refuses. */
export async function escalate(context: RequestContext, superiors?: Superiors): Promise<DelegationPath> {
  const { wanted, ttl, maxUses, base, justInTime } = context.request
  const allow = withoutDenied(context, wanted)
  let granted: GrantedTerms = { allow, boundaries: [], ttl, maxUses, approvals: 0, by: [] }
  // A just-in-time request needs a rule in the policy. A superior's function can only narrow what that offers.
  if (justInTime) granted = applyPerAccess(context, granted, justInTime)
  let isPolicyApplied = justInTime !== undefined
  const through: ResolvedGrant[] = []
  for (let superior = base.parent; ; superior = superior.parent) {
    const decider = superior && superiors?.deciders.get(superior.agent.id)
    try {
      if (!superior && (through[0] ?? base).grant.terms.imported)
        return await askUpstream(context, granted, through, superiors)
      const own = superior && decider && (await applyDecider(context, granted, superior.agent.id, decider))
      granted = own ?? (isPolicyApplied ? granted : applyPolicy(context, granted))
      isPolicyApplied ||= !own
    } catch (error) {
      const partial =
        error instanceof CapchainError &&
        error.code === 'request_refused' &&
        (await partialGrant(context, granted, through))
      if (partial) return partial
      throw error
    }
    granted = { ...granted, allow: withoutDenied(context, granted.allow) }
    const issuer = superior && (await findIssuer(context, superior, granted.allow))
    if (issuer || !superior) return { granted, issuer, through }
    through.unshift(superior)
  }
}

/** Drops the rules that the requester's own chain denies, since no superior or approval can lift a deny. */
function withoutDenied({ workspace, policy, request }: RequestContext, rules: readonly Rule[]): Rule[] {
  const chain = issuedChain(request.base.issued)
  const rights = EffectiveRights.ofUnverified(chain, workspace.store.revocations, workspace.now())
  const evaluated = singleRules(rules).map((single) => ({ single, evaluation: rights.forbid(sampleOf(single)) }))
  const left = evaluated.filter(({ evaluation }) => !evaluation).map(({ single }) => single)
  const [{ single, evaluation } = {}] = evaluated.filter((each) => each.evaluation)
  if (!single || !evaluation || isUsable({ workspace, policy, request }, left)) return left
  const why =
    evaluation.code === 'revoked' ? `${evaluation.rule} was revoked` : `the rule "${evaluation.rule}" denies it`
  throw new CapchainError(
    evaluation.code,
    `${formatRules([single])} cannot be asked for: ${why}`,
    'Do the task without this.',
  )
}

type Source = readonly [ResolvedGrant, UnverifiedRights]

/** The superior's grants whose keys are in this store, each with the rights that it may delegate. Longest-lived first. */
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

/** For a hierarchy that starts on another machine: the request goes there, and never to the local root. */
async function askUpstream(
  context: RequestContext,
  granted: GrantedTerms,
  through: readonly ResolvedGrant[],
  superiors: Superiors | undefined,
): Promise<DelegationPath> {
  const [top = context.request.base] = through
  const ask = through.length > 0 ? superiors?.upstream.get(top.agent.id) : undefined
  // Each superior below the top takes two links, and the requester one.
  await ask?.(context.request, granted, 2 * through.length - 1 + (context.request.maxDepth ?? 0))
  const path = ask && (await partialGrant(context, granted, through))
  if (path) return path
  throw refused(`${top.agent.id} does not hold ${formatRules(granted.allow).join('; ')}, and its superior is elsewhere`)
}

/** After a refusal higher up: the largest part that a superior which agreed can grant from its own rights. */
async function partialGrant(
  context: RequestContext,
  granted: GrantedTerms,
  through: readonly ResolvedGrant[],
): Promise<DelegationPath | undefined> {
  const paths: DelegationPath[] = []
  for (const [index, superior] of through.entries()) {
    for (const [issuer, rights] of await sourcesOf(context, superior)) {
      const allow = narrow(granted.allow, rights.chain.leaf.allow).allow.filter((r) => !firstLacking(rights, [r]))
      if (isUsable(context, allow))
        paths.push({ granted: { ...granted, allow }, issuer, through: through.slice(index + 1) })
    }
  }
  return paths.sort((a, b) => b.granted.allow.length - a.granted.allow.length)[0]
}
