import { formatDuration } from '../../core/duration.js'
import { CapchainError } from '../../core/errors.js'
import { hashRequest } from '../../core/format/proof.js'
import { least } from '../../core/lists.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import type { Rule } from '../../core/rules/rule.js'
import { withCapabilities } from '../../policy/rights.js'
import { cutFrom, formatRules, joinScopes } from '../../policy/rule-sets/algebra.js'
import type { Grant, GrantTerms } from '../../store/grants.js'
import { addGrant } from '../agents/grant.js'
import { GrantResolver, issuedChain, type ResolvedGrant } from '../agents/grants.js'
import { issueToken } from '../agents/issue.js'
import { resolveRulePaths } from '../agents/rule-paths.js'
import { assertNoConflict, chainsOf } from '../agents/separation-of-duties.js'
import { revoke } from '../revocation/revoke.js'
import type { Workspace } from '../workspace/workspace.js'
import { claimApproval, type PendingRequest } from './approvals.js'
import type { DelegationPath } from './escalate.js'
import { type Answer, readyFor, refused } from './request.js'
import { sensitivityOf } from './sensitivity.js'
import { type GrantedTerms, type RequestContext, withApprovals } from './terms.js'

/** Issues the granted terms, unless the agent has such a token already or must wait for approval. Call it in a transaction. */
export function issueRequested(context: RequestContext, path: DelegationPath): Answer {
  const { workspace, policy, request } = context
  const { agent, issued } = request.base
  const granted = withApprovals(context, path.granted)
  const { boundaries, ttl, maxUses, approvals } = granted
  // Symlinks are resolved, as they will be in the token.
  const allow = resolveRulePaths(workspace, rightsIn(context, granted), 'allow')
  const maxDepth = Math.min(request.maxDepth ?? 0, issuedChain(issued).leaf.maxDepth)
  const idempotencyKey = hashRequest([agent.life, request.task, allow, boundaries, ttl, maxUses, maxDepth, approvals])

  const { kept, renewed } = heldBy(context)
  const duplicate = kept.findLast(
    ({ grant }) => grant.terms.requested === idempotencyKey && hasTimeLeft(workspace, grant),
  )
  if (duplicate && usesLeft(context, duplicate) !== 0) return answerWith(context, granted, duplicate)
  // Neither asking again nor renewing refills a budget, unless a person agrees.
  const earlier = approvals > 0 ? undefined : (duplicate ?? renewed)
  const uses = least(maxUses, earlier && usesLeft(context, earlier))
  if (uses === 0) throw new CapchainError('budget_spent', `${agent.id} has spent the uses that it was given for this`)
  assertNoConflict(workspace, policy, agent.id, chainsOf(kept), [
    { allow: allow.map((r) => new LinkRule(r)), deny: [] },
  ])

  const pending = approvals > 0 ? approvalOf(context, { ...granted, allow }, idempotencyKey, maxDepth) : undefined
  if (pending && pending.state !== 'used') return waitingFor(pending)
  if (renewed) revoke(workspace, { token: renewed.issued?.link as string }, 'Replaced by its renewal')
  const given = issueAlongPath(context, { ...path, granted }, { maxUses: uses, maxDepth, requested: idempotencyKey })
  return answerWith(context, granted, given)
}

/** With the rules that its capabilities bring. */
const rightsIn = ({ workspace, policy, request }: RequestContext, { allow }: GrantedTerms): Rule[] =>
  readyFor(workspace, request.base.agent, withCapabilities(policy, allow))

const hasTimeLeft = (workspace: Workspace, { deadline = 0 }: Grant): boolean => deadline - workspace.now() > 1

/** The requester's live grants: the one that this request replaces, and the others. */
function heldBy(context: RequestContext): { kept: ResolvedGrant[]; renewed: ResolvedGrant | undefined } {
  const { workspace, policy, request } = context
  const { agent, grant } = request.base
  const resolvedGrants = new GrantResolver(workspace, policy, workspace.now(), issueToken)
  // A superior's function may have taken its time, and the requester's own grant may have ended meanwhile.
  const { ended } = resolvedGrants.ofGrant(workspace.store.grants.get(grant.id) ?? grant)
  if (ended) throw ended
  const renewed = renewedBy(context, resolvedGrants)
  return { renewed, kept: resolvedGrants.of(agent.id).filter((each) => !each.ended && each !== renewed) }
}

/** The live token that this request replaces. One that has expired needs no replacing. */
function renewedBy({ workspace, request }: RequestContext, resolvedGrants: GrantResolver): ResolvedGrant | undefined {
  const { grants } = workspace.store
  const link = request.renews === undefined ? undefined : grants.link(request.renews)
  const grant = link && grants.get(link.grant)
  if (!grant) return undefined
  if (grant.agent !== request.base.agent.id || !grant.terms.requested) {
    throw refused('Only a token that this agent asked for can be renewed')
  }
  const resolved = resolvedGrants.ofGrant(grant)
  if (resolved.ended?.code === 'revoked') throw resolved.ended
  return resolved.ended ? undefined : resolved
}

function usesLeft({ workspace }: RequestContext, { issued }: ResolvedGrant): number | undefined {
  const { grants, ledger } = workspace.store
  const budgets = grants.link(issued?.link as string)?.budgets ?? []
  return least(...budgets.map(({ account, limit }) => Math.max(0, limit - ledger.used(account))))
}

function approvalOf(
  context: RequestContext,
  granted: GrantedTerms,
  idempotencyKey: string,
  maxDepth: number,
): PendingRequest {
  const { workspace, policy, request } = context
  const { tool, task, type, purpose, base } = request
  return claimApproval(workspace, policy, idempotencyKey, {
    agent: base.agent.id,
    through: workspace.store.agents.above(base.agent).map(({ id }) => id),
    ...{ tool, task, type, purpose },
    rights: formatRules(granted.allow),
    ttl: granted.ttl as number,
    maxUses: granted.maxUses,
    maxDepth,
    sensitivity: sensitivityOf(workspace, policy, granted.allow),
    needed: granted.approvals,
  })
}

function waitingFor({ terms, state, approvedBy, note }: PendingRequest): Answer {
  const { id, rights, needed } = terms
  const shared = { authorized: false, request: id }
  if (state === 'denied') {
    const reason = `The request ${id} was denied${note ? `: ${note}` : ''}`
    return { ...shared, code: 'request_denied', reason, suggestion: 'Do the task without this.' }
  }
  const whose = needed === 1 ? 'approval' : `${needed} approvals, and has ${approvedBy.length}`
  return {
    ...shared,
    code: 'approval_pending',
    reason: `The request ${id} for ${rights.join('; ')} waits for ${whose}`,
    suggestion: `Tell the person, and try again once they have run in a terminal: capchain requests approve ${id}`,
  }
}

/** Each superior on the path gets a pass-through grant, so that its denies, budget and revocation bind the requester. */
function issueAlongPath(
  context: RequestContext,
  { granted, issuer, through }: DelegationPath,
  own: Partial<GrantTerms>,
): ResolvedGrant {
  const { workspace, policy, request } = context
  const holders = [...through, request.base]
  const ends = holders.flatMap(({ grant, agent }) => [grant.deadline, agent.deadline])
  const now = workspace.now()
  const deadline = least(now + (granted.ttl as number), ...ends)
  const issueUnder = (
    under: ResolvedGrant | undefined,
    { agent, grant }: ResolvedGrant,
    terms: Partial<GrantTerms>,
  ): ResolvedGrant => {
    const { audience } = grant.terms
    return addGrant(workspace, policy, now, {
      agent: agent.id,
      under: under?.grant.id,
      // It is revoked with the grant that the agent works under, and restores no claim that was revoked from the agent.
      origin: grant.origin ?? grant.id,
      revokedClaims: workspace.store.grants.revokedClaimsOf(agent.id, now),
      task: request.task,
      deadline,
      terms: { allow: joinScopes(granted.allow), context: grant.terms.context, audience, ...terms },
    }).resolved
  }
  // Bound to the requester here, or a capability's `memory:own` would mean the superior's memory in these links.
  const passThrough = { relay: true, allow: joinScopes(rightsIn(context, granted)) }
  const nearest = through.reduce((under, superior) => issueUnder(under, superior, passThrough), issuer)
  // Resolve each boundary deny to the same symlink targets as the allow that it limits.
  const deny = granted.boundaries.flatMap(({ except, ...boundary }) =>
    resolveRulePaths(workspace, [boundary], 'allow').map((resolved) => ({ ...resolved, except })),
  )
  return issueUnder(nearest, request.base, { ...own, deny })
}

function answerWith({ workspace, request }: RequestContext, granted: GrantedTerms, { issued }: ResolvedGrant): Answer {
  const { leaf, token, expires } = issuedChain(issued)
  const cut = formatRules(cutFrom(request.wanted, granted.allow))
  const life = expires - leaf.notBefore
  if (life < (request.ttl ?? 0)) cut.push(`ttl ${formatDuration(request.ttl as number)}`)
  if ((leaf.maxUses as number) < (request.maxUses as number)) cut.push(`max_uses ${request.maxUses}`)
  const reason = `Granted for ${formatDuration(expires - workspace.now())} (${granted.by.join('; ')})`
  return { authorized: true, code: 'allowed', reason, link: leaf.id, token, granted: formatRules(granted.allow), cut }
}
