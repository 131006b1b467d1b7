import { formatDuration } from '../../core/duration.js'
import { CapchainError } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { hashRequest } from '../../core/format/proof.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import type { Rule } from '../../core/rules/rule.js'
import { withCapabilities } from '../../policy/rights.js'
import { cutFrom, joinScopes, spell } from '../../policy/rule-sets/algebra.js'
import type { Grant, GrantTerms } from '../../store/grants.js'
import { addGrant } from '../agents/grant.js'
import { type Standing, Standings } from '../agents/grants.js'
import { issueToken } from '../agents/issue.js'
import { anchorRules } from '../agents/rule-paths.js'
import { assertNoClash, chainsOf } from '../agents/separation-of-duties.js'
import { revoke } from '../revocation/revoke.js'
import type { Workspace } from '../workspace/workspace.js'
import { claimApproval, type PendingRequest } from './approvals.js'
import type { Route } from './escalate.js'
import { type Answer, readyFor, refused } from './request.js'
import { sensitivityOf } from './sensitivity.js'
import { least, type Ruling, type Sitting, withApprovals } from './terms.js'

/** Gives what was ruled, unless the agent has it already or it must wait. Call it in a transaction. */
export function bestow(sitting: Sitting, route: Route): Answer {
  const { workspace, policy, petition } = sitting
  const { agent, issued } = petition.base
  const ruling = withApprovals(sitting, route.ruling)
  const { fences, ttl, maxUses, approvals } = ruling
  // With the folders that its symlinks lead to, as the token will have it.
  const allow = anchorRules(workspace, rightsIn(sitting, ruling), 'allow')
  const maxDepth = Math.min(petition.maxDepth ?? 0, inspect(issued?.token as string).leaf.maxDepth)
  const sameness = hashRequest([agent.life, petition.task, allow, fences, ttl, maxUses, maxDepth, approvals])

  const { kept, renewed } = heldBy(sitting)
  const twin = kept.findLast(({ grant }) => grant.terms.requested === sameness && hasTimeLeft(workspace, grant))
  if (twin && usesLeft(sitting, twin) !== 0) return answerWith(sitting, ruling, twin)
  // Neither asking again nor renewing refills a budget, unless a person agrees.
  const earlier = approvals > 0 ? undefined : (twin ?? renewed)
  const uses = least(maxUses, earlier && usesLeft(sitting, earlier))
  if (uses === 0) throw new CapchainError('budget_spent', `${agent.id} has spent the uses that it was given for this`)
  assertNoClash(workspace, policy, agent.id, chainsOf(kept), [{ allow: allow.map((r) => new LinkRule(r)), deny: [] }])

  const request = approvals > 0 ? approvalOf(sitting, { ...ruling, allow }, sameness, maxDepth) : undefined
  if (request && request.state !== 'used') return waitingFor(request)
  if (renewed) revoke(workspace, { token: renewed.issued?.link as string }, 'Replaced by its renewal')
  const given = handDown(sitting, { ...route, ruling }, { maxUses: uses, maxDepth, requested: sameness })
  return answerWith(sitting, ruling, given)
}

/** With the rules that its capabilities bring. */
const rightsIn = ({ workspace, policy, petition }: Sitting, { allow }: Ruling): Rule[] =>
  readyFor(workspace, petition.base.agent, withCapabilities(policy, allow))

const hasTimeLeft = (workspace: Workspace, { deadline = 0 }: Grant): boolean => deadline - workspace.now() > 1

/** The asker's live grants: the one that this request replaces, and the others. */
function heldBy(sitting: Sitting): { kept: Standing[]; renewed: Standing | undefined } {
  const { workspace, policy, petition } = sitting
  const { agent, grant } = petition.base
  const standings = new Standings(workspace, policy, workspace.now(), issueToken)
  // A superior's function may have taken its time, and the asker's own grant may have ended meanwhile.
  const { ended } = standings.ofGrant(workspace.store.grants.get(grant.id) ?? grant)
  if (ended) throw ended
  const renewed = renewedBy(sitting, standings)
  return { renewed, kept: standings.of(agent.id).filter((each) => !each.ended && each !== renewed) }
}

/** The live token that this request replaces. One that has expired needs no replacing. */
function renewedBy({ workspace, petition }: Sitting, standings: Standings): Standing | undefined {
  const { grants } = workspace.store
  const link = petition.renews === undefined ? undefined : grants.link(petition.renews)
  const grant = link && grants.get(link.grant)
  if (!grant) return undefined
  if (grant.agent !== petition.base.agent.id || !grant.terms.requested) {
    throw refused('Only a token that this agent asked for can be renewed')
  }
  const standing = standings.ofGrant(grant)
  if (standing.ended?.code === 'revoked') throw standing.ended
  return standing.ended ? undefined : standing
}

function usesLeft({ workspace }: Sitting, { issued }: Standing): number | undefined {
  const { grants, ledger } = workspace.store
  const budgets = grants.link(issued?.link as string)?.budgets ?? []
  return least(...budgets.map(({ account, limit }) => Math.max(0, limit - ledger.used(account))))
}

function approvalOf(sitting: Sitting, ruling: Ruling, sameness: string, maxDepth: number): PendingRequest {
  const { workspace, policy, petition } = sitting
  const { tool, task, type, purpose, base } = petition
  return claimApproval(workspace, policy, sameness, {
    agent: base.agent.id,
    through: workspace.store.agents.above(base.agent).map(({ id }) => id),
    ...{ tool, task, type, purpose },
    rights: spell(ruling.allow),
    ttl: ruling.ttl as number,
    maxUses: ruling.maxUses,
    maxDepth,
    sensitivity: sensitivityOf(workspace, policy, ruling.allow),
    needed: ruling.approvals,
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

/** Each superior on the way gets a link that it cannot use, so that its denies, budget and revocation bind the asker. */
function handDown(sitting: Sitting, { ruling, giver, through }: Route, own: Partial<GrantTerms>): Standing {
  const { workspace, policy, petition } = sitting
  const holders = [...through, petition.base]
  const ends = holders.flatMap(({ grant, agent }) => [grant.deadline, agent.deadline])
  const now = workspace.now()
  const deadline = least(now + (ruling.ttl as number), ...ends)
  const give = (under: Standing | undefined, { agent, grant }: Standing, terms: Partial<GrantTerms>): Standing => {
    const { context, audience } = grant.terms
    return addGrant(workspace, policy, now, {
      agent: agent.id,
      under: under?.grant.id,
      // So that it goes with the token that the agent works under, and undoes nothing that was taken from it.
      origin: grant.origin ?? grant.id,
      revokedClaims: workspace.store.grants.revokedClaimsOf(agent.id, now),
      task: petition.task,
      deadline,
      terms: { allow: joinScopes(ruling.allow), context, audience, ...terms },
    }).standing
  }
  // In a superior's link, a capability's `memory:own` would mean the superior's.
  const relay = { relay: true, allow: joinScopes(rightsIn(sitting, ruling)) }
  const nearest = through.reduce((under, superior) => give(under, superior, relay), giver)
  // A fence must stand wherever its allow leads, and an allow keeps the target that a symlink first had.
  const deny = ruling.fences.flatMap(({ except, ...fence }) =>
    anchorRules(workspace, [fence], 'allow').map((anchored) => ({ ...anchored, except })),
  )
  return give(nearest, petition.base, { ...own, deny })
}

function answerWith({ workspace, petition }: Sitting, ruling: Ruling, { issued }: Standing): Answer {
  const { leaf, token, expires } = inspect(issued?.token as string)
  const cut = spell(cutFrom(petition.wanted, ruling.allow))
  const life = expires - leaf.notBefore
  if (life < (petition.ttl ?? 0)) cut.push(`ttl ${formatDuration(petition.ttl as number)}`)
  if ((leaf.maxUses as number) < (petition.maxUses as number)) cut.push(`max_uses ${petition.maxUses}`)
  const reason = `Granted for ${formatDuration(expires - workspace.now())} (${ruling.by.join('; ')})`
  return { authorized: true, code: 'allowed', reason, link: leaf.id, token, granted: spell(ruling.allow), cut }
}
