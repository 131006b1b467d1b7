import { type Chain, inspect } from '../core/chain.js'
import { parseClaim, rightsOfClaims } from '../core/claim.js'
import { invalidInput } from '../core/errors.js'
import { claimsOf, samplesOf } from '../core/explain.js'
import type { Link } from '../core/link.js'
import { LinkRule } from '../core/link-rule.js'
import { effectOfRevoking } from '../core/revocations.js'
import { isNameKind, personalise, type Rule } from '../core/rule.js'
import { formatResource, formatRule } from '../core/rule-text.js'
import type { AgentRecord } from '../store/agents.js'
import type { Grant } from '../store/grants.js'
import { absoluteRules } from './anchor.js'
import { type Granted, type GrantRequest, grant } from './grant.js'
import { revoke } from './revoke.js'
import { agentNamed, bindAnnounced } from './sessions.js'
import { currentGrants, type Standing } from './standing.js'
import type { Workspace } from './workspace.js'

export interface ClaimsGrant extends Pick<GrantRequest, 'agent' | 'from' | 'ttl' | 'task' | 'attributes'> {
  readonly claims: readonly string[]
  /** The scopes among the claims are bound to these, and are then not held as plain names. */
  readonly resources?: readonly string[] | undefined
}

/** Gives claims as one expiring token, from the nearest superior that can give them, else from the root. */
export async function grantClaims(
  workspace: Workspace,
  { claims, resources = [], ...request }: ClaimsGrant,
): Promise<Granted> {
  const listed = [...claims, ...resources.map((resource) => `resource:${resource}`)]
  const kinds = listed.map((claim) => parseClaim(claim).kind)
  if (kinds.includes('resource') && !kinds.includes('scope')) {
    throw invalidInput('A resource with no scope gives nothing', 'Add one, as in --claim scope:read.')
  }
  if (kinds.every((kind) => kind === 'context'))
    throw invalidInput('A context only restricts the claims that come with it')
  const { allow, context, roles } = rightsOfClaims(listed)
  if (new Set(roles).size > 1) throw invalidInput('An agent has one role')
  const rules = resources.length > 0 ? allow.filter(({ kind }) => kind !== 'scope') : allow
  return grant(workspace, { ...request, nearest: true, role: roles[0], allow: rules, context })
}

export interface HeldToken {
  readonly id: string
  /** The agent that gave it. Absent for the root. */
  readonly from: string | undefined
  readonly expires: number
  readonly claims: readonly string[]
  readonly deny: readonly string[]
  readonly revoked_claims: readonly string[]
}

export interface HeldClaims {
  readonly agent: string
  readonly claims: readonly string[]
  readonly tokens: readonly HeldToken[]
  /** Why it holds nothing, if so. */
  readonly ended: string | undefined
}

export async function listClaims(workspace: Workspace, id: string): Promise<HeldClaims> {
  const agent = agentNamed(workspace, id)
  const now = workspace.now()
  const standings = await currentGrants(workspace, await workspace.policy(), agent.id, now)
  const reasons: string[] = []
  const tokens = standings.flatMap(({ issued, ended, parent, grant }): HeldToken[] => {
    try {
      if (ended) throw ended
      const authority = workspace.authenticator().verifyChain(issued?.token as string, now)
      const { leaf, links, expires } = authority.chain
      const deny = [...new Set(links.flatMap((link) => link.deny.flatMap(formatRule)))]
      return [
        {
          id: leaf.id,
          from: parent?.agent.id,
          expires,
          claims: claimsOf(authority),
          deny,
          revoked_claims: grant.revokedClaims,
        },
      ]
    } catch (error) {
      reasons.push((error as Error).message)
      return []
    }
  })
  const ended = tokens.length > 0 ? undefined : (reasons[0] ?? 'Every token has expired')
  return { agent: agent.id, claims: [...new Set(tokens.flatMap(({ claims }) => claims))], tokens, ended }
}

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
  typed: readonly string[],
  reason?: string,
): Promise<ClaimRevoked[]> {
  const agent = agentNamed(workspace, id)
  const claims = typed.map((claim) => spelledOut(workspace, agent, claim.trim()))
  bindAnnounced(workspace)
  const revoked: ClaimRevoked[] = []
  for (const claim of claims) revoked.push(await revokeClaim(workspace, agent, claim, reason))
  return revoked
}

async function revokeClaim(
  workspace: Workspace,
  agent: AgentRecord,
  claim: string,
  reason: string | undefined,
): Promise<ClaimRevoked> {
  const { store } = workspace
  const policy = await workspace.policyOrLastGood()
  const holding: Standing[] = []
  for (const member of store.agents.subtree(agent.id)) {
    for (const standing of await currentGrants(workspace, policy, member.id, workspace.now())) {
      const { issued, ended, grant } = standing
      if (!ended && !grant.revokedClaims.includes(claim) && holds(inspect(issued?.token as string), claim))
        holding.push(standing)
    }
  }
  store.db.transaction(() => {
    const what = holding.length > 0 ? `Revoked ${claim}` : `Revoked ${claim}, which it did not hold`
    workspace.record({
      event: 'revocation',
      decision: 'revoke',
      reason: reason ?? what,
      action: 'revoke',
      resource: claim,
      agent: agent.id,
    })
    if (effectOfRevoking(claim).wholeLink) {
      for (const { issued } of holding) revoke(workspace, { token: issued?.link as string }, reason)
      return
    }
    // Also from tokens that lack it today, so that a policy edit or a resumed session cannot bring it in.
    const members = store.agents.subtree(agent.id)
    for (const grant of members.flatMap((member) => store.grants.unexpired(member.id, 0)))
      takeClaim(workspace, grant, claim)
  })
  return { agent: agent.id, claim, takenFrom: [...new Set(holding.map((standing) => standing.agent.id))] }
}

/** From the grant, for its future links, and from every link that it has had. */
export function takeClaim({ store }: Workspace, grant: Grant, claim: string): void {
  store.grants.addRevokedClaim(grant.id, claim)
  for (const { id, expires } of store.grants.linksOf(grant.id))
    store.revocations.add({ kind: 'claim', target: id, claim, expires })
}

/** As a verifier that knows no workspace must read it: with absolute paths, and `memory:own` by name. */
function spelledOut(workspace: Workspace, agent: AgentRecord, claim: string): string {
  const [rule] = effectOfRevoking(claim).deny
  if (!rule || isNameKind(rule.kind)) return claim
  const [exact = rule] = absoluteRules(personalise([rule], agent.id, agent.task), workspace.location)
  return claim.startsWith('resource:')
    ? `resource:${formatResource(exact.kind, exact.patterns[0] as string)}`
    : formatRule(exact).join()
}

function holds(chain: Chain, claim: string): boolean {
  const own = chain.links.filter(({ agent }) => agent === chain.leaf.agent)
  const { deny, wholeLink } = effectOfRevoking(claim)
  if (wholeLink) return own.some((link) => labelsOf(link).includes(claim))
  return own.some(({ allow }) => allow.some((given) => deny.some((taken) => overlap(given, taken))))
}

const labelsOf = ({ role, context = {} }: Link): string[] => [
  `role:${role}`,
  ...Object.entries(context).map(([key, value]) => `context:${key}:${value}`),
]

function overlap(given: LinkRule, taken: Rule): boolean {
  if (taken.kind === '*') return (given.scopes & taken.scopes) !== 0
  const deny = new LinkRule(taken)
  return (
    samplesOf(given).some(({ target }) => deny.denies(target) >= 0) ||
    samplesOf(taken).some(({ target }) => given.allows(target) >= 0)
  )
}
