import { joinContexts } from '../../core/rules/claim.js'
import { effectOfRevoking } from '../../core/rules/revoked-claim.js'
import { bindVariables, type Rule } from '../../core/rules/rule.js'
import { likelyRule } from '../../policy/parse.js'
import type { Policy } from '../../policy/policy.js'
import { withCapabilities } from '../../policy/rights.js'
import { mayOverlap } from '../../policy/rule-sets/algebra.js'
import { endCommands } from '../../sandbox/run/agent-folders.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Grant } from '../../store/grants.js'
import { spellingsOf, takeClaim } from '../agents/claim-entries.js'
import { rightsOfGrant } from '../agents/grant-rights.js'
import { issuedChain } from '../agents/grants.js'
import { absoluteRules } from '../agents/rule-paths.js'
import { agentNamed, bindAnnounced } from '../agents/sessions.js'
import type { Workspace } from '../workspace/workspace.js'
import { deliverSoon } from './background.js'
import { REVOCATION, revokeLinksOf } from './revoke.js'

export interface ClaimRevoked {
  readonly agent: string
  readonly claim: string
  /** The agent and those below it that held the claim, or a part of it. */
  readonly takenFrom: readonly string[]
}

/** Takes claims, or rules, from an agent and all below it. A later grant is a new token, and may give them again. */
export async function revokeClaims(
  workspace: Workspace,
  id: string,
  claims: readonly string[],
  reason?: string,
): Promise<ClaimRevoked[]> {
  const policy = await workspace.policyOrLastGood()
  return workspace.store.db.transaction(() => {
    const agent = agentNamed(workspace, id)
    bindAnnounced(workspace)
    deliverSoon(workspace)
    return claims.map((claim) => revokeClaim(workspace, policy, agent, claim.trim(), reason))
  })
}

/** It goes by the records, not by live tokens, so that it also holds for a session that has ended and may resume. */
function revokeClaim(
  workspace: Workspace,
  policy: Policy,
  agent: AgentRecord,
  claim: string,
  reason: string | undefined,
): ClaimRevoked {
  const { agents, grants, revocations } = workspace.store
  const { deny, wholeLink } = effectOfRevoking(claim)
  deny.forEach(likelyRule)
  const all = agents
    .subtree(agent.id)
    .flatMap((member) => grants.unexpired(member.id, 0).map((grant) => ({ member, grant })))
  const holding = all.filter(({ member, grant }) => holds(workspace, policy, member, grant, claim))
  const what = holding.length > 0 ? `Revoked ${claim}` : `Revoked ${claim}, which it did not hold`
  workspace.record({ ...REVOCATION, reason: reason ?? what, resource: claim, agent: agent.id })
  // Also from grants that lack it today, so that a policy edit cannot bring it in.
  const spellings = spellingsOf(workspace, claim)
  for (const { grant } of wholeLink ? [] : all) {
    for (const entry of takeClaim(workspace, grant, claim, spellings)) revocations.add(entry)
  }
  for (const grant of wholeLink ? holding.flatMap(({ grant }) => grants.subtree(grant.id)) : []) {
    grants.setRevoked(grant.id)
    revokeLinksOf(workspace, [grant])
  }
  const takenFrom = [...new Set(holding.map(({ member }) => member.id))]
  // A running command keeps the rights that it started with.
  endCommands(
    workspace.location,
    takenFrom.flatMap((id) => agents.subtree(id).map((member) => member.id)),
  )
  return { agent: agent.id, claim, takenFrom }
}

function holds(workspace: Workspace, policy: Policy, agent: AgentRecord, grant: Grant, claim: string): boolean {
  const { terms, task, revoked, revokedClaims, deadline = Number.POSITIVE_INFINITY } = grant
  if (revoked || revokedClaims.includes(claim) || deadline <= workspace.now()) return false
  const imported = terms.imported ? issuedChain(grant.issued).leaf : undefined
  const rights = rightsOfGrant(policy, agent, terms)
  const { deny, wholeLink } = effectOfRevoking(claim)
  if (wholeLink) {
    const context = Object.entries(imported?.context ?? joinContexts(rights.context, agent.context, terms.context))
    return [`role:${imported?.role ?? rights.role}`, ...context.map((pair) => `context:${pair.join(':')}`)].includes(
      claim,
    )
  }
  const exact = (rules: readonly Rule[]): Rule[] =>
    absoluteRules(bindVariables(rules, agent.id, task), workspace.location)
  const given = exact(imported?.allow ?? [...rights.allow, ...rights.handsOn, ...withCapabilities(policy, terms.allow)])
  return exact(deny).some((taken) => given.some((rule) => mayOverlap(rule, taken)))
}
