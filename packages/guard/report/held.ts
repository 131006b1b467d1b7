// What an agent holds, as the guard would find it at the agent's next call. Nothing that this issues or binds is kept.
import { refusalOf } from '../../core/decision.js'
import type { Chain } from '../../core/format/chain.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { claimsOf } from '../../core/verify/explain.js'
import { rehearse } from '../../store/rehearse.js'
import { type CallsLeft, callsLeft } from '../agents/budgets.js'
import { GrantResolver, issuedChain, type ResolvedGrant } from '../agents/grants.js'
import { type AgentSummary, summaryOf } from '../agents/hierarchy.js'
import { issueToken } from '../agents/issue.js'
import { agentNamed, asIfBound } from '../agents/sessions.js'
import { localDeniesOf, ownCircumstances, storedTokens } from '../decide/load-principal.js'
import type { Workspace } from '../workspace/workspace.js'
import { type UsableRights, usableRights } from './usable-rights.js'

interface Token {
  readonly grant: ResolvedGrant
  readonly chain: Chain
  readonly claims: readonly string[]
  readonly usable: UsableRights
  readonly budget: CallsLeft | undefined
}

export interface Held {
  readonly agent: AgentSummary
  /** Those that a call could use: none that is revoked, expired or spent. */
  readonly tokens: readonly Token[]
  /** Why there are none, if so. */
  readonly ended: string | undefined
}

export async function heldBy(workspace: Workspace, id: string): Promise<Held> {
  const policy = await workspace.policyOrLastGood()
  const fault = await workspace.policy().then(() => undefined, refusalOf)
  const query = { caller: undefined, policy, now: workspace.now() }

  /** Each token is taken in its own context, and for its own audience. */
  const verified = (grants: readonly ResolvedGrant[]) =>
    grants.map((grant) => {
      const own = grant.ended ? {} : ownCircumstances(issuedChain(grant.issued))
      return { grant, ...storedTokens(workspace, [grant], { ...query, ...own }) }
    })

  const { agent, found } = asIfBound(workspace, id, () => {
    const record = agentNamed(workspace, id)
    const reader = new GrantResolver(workspace, policy, query.now)
    const stored = reader.of(record.id)
    const renewed = () => verified(new GrantResolver(workspace, policy, query.now, issueToken).of(record.id))
    return {
      agent: summaryOf(workspace, policy, record, reader),
      found: reader.outdated ? rehearse(workspace.store.db, renewed) : verified(stored),
    }
  })
  const [active, grants] = [found.flatMap(({ tokens }) => tokens), found.map(({ grant }) => grant)]
  const denies = localDeniesOf(workspace, query, active, grants)
  const tokens = (fault ? [] : found).flatMap(({ grant, tokens }) =>
    tokens.map(({ rights }) => ({
      ...{ grant, chain: rights.chain, claims: claimsOf(rights) },
      ...{ usable: usableRights(rights, denies), budget: callsLeft(workspace, [grant]) },
    })),
  )
  const cause = fault ?? found[0]?.inactive[0]?.cause
  return { agent, tokens, ended: tokens.length > 0 ? undefined : (cause?.reason ?? 'Every token has expired') }
}

export interface HeldToken {
  /** For a token that has lapsed, the id of its last issue, if it has had one. */
  readonly id: string
  /** The agent that gave it. Absent for the root. */
  readonly from: string | undefined
  readonly expires: number
  /** As its last link states them. */
  readonly claims: readonly string[]
  readonly deny: readonly string[]
  readonly revoked_claims: readonly string[]
  /** What all of its links, and all that was revoked from them, leave. */
  readonly rights: UsableRights
  readonly budget: CallsLeft | undefined
}

export interface HeldClaims {
  readonly agent: string
  readonly label: string
  readonly claims: readonly string[]
  readonly tokens: readonly HeldToken[]
  /** Why it holds nothing, if so. */
  readonly ended: string | undefined
}

export async function listClaims(workspace: Workspace, id: string): Promise<HeldClaims> {
  await workspace.policy()
  const { agent, tokens: held, ended } = await heldBy(workspace, id)
  const tokens = held.map(({ grant: { grant, parent }, chain, claims, usable, budget }): HeldToken => {
    const stated = chain.links.flatMap((link) => link.deny.flatMap(formatRule))
    const revoked = usable.deny.filter(({ isRevoked }) => isRevoked).map(({ rule }) => rule)
    return {
      ...{ id: grant.issued?.link ?? '', from: parent?.agent.id, expires: chain.expires, claims },
      ...{ deny: [...new Set([...stated, ...revoked])], revoked_claims: grant.revokedClaims, rights: usable, budget },
    }
  })
  const claims = [...new Set(tokens.flatMap((token) => token.claims))]
  return { agent: agent.id, label: agent.label, claims, tokens, ended }
}
