import type { PublicKey } from '../../core/crypto/keys.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import type { Chain } from '../../core/format/chain.js'
import { firstLacking, lacks } from '../../core/mint/mint.js'
import type { ParsedTerms } from '../../core/mint/terms.js'
import type { Value } from '../../core/rules/condition.js'
import { bindVariables } from '../../core/rules/rule.js'
import { EffectiveRights } from '../../core/verify/effective-rights.js'
import { likelyRule } from '../../policy/parse.js'
import type { Policy } from '../../policy/policy.js'
import { endCommands, removeScratch } from '../../sandbox/run/agent-folders.js'
import { type AgentRecord, budgetAccount, type SignIn } from '../../store/agents.js'
import type { Grants } from '../../store/grants.js'
import type { Workspace } from '../workspace/workspace.js'
import { issuing } from './first-link.js'
import { rightsOfGrant } from './grant-rights.js'
import { GrantResolver, issuedChain, type ResolvedGrant } from './grants.js'
import { issuerUnder, issueToken } from './issue.js'
import { runMaintenance } from './maintenance.js'
import { newAgent } from './records.js'
import { absoluteRules } from './rule-paths.js'
import { assertNoConflict, chainsOf } from './separation-of-duties.js'
import { agentNamed, findAgent } from './sessions.js'

/** File patterns may be relative to the workspace. `deny` binds every token that the agent gets. */
export interface GrantRequest extends Partial<ParsedTerms> {
  readonly agent: string
  /** Who gives it. By default the root does. */
  readonly from?: string | undefined
  /** With no `from`: the agent's nearest superior that can give it, else the root. */
  readonly nearest?: boolean | undefined
  /** Stating `role` or either of these gives the agent what the policy has for it. */
  readonly type?: string | undefined
  readonly attributes?: Readonly<Record<string, Value>> | undefined
  /** The agent's own public key. By default one is made and kept in the store. */
  readonly holder?: PublicKey | undefined
  /**
   * This is a mint: it creates the agent if it is new or all its tokens have ended, and then `maxUses` is the
   * agent's budget. Otherwise the limits are this token's alone, and nothing about the agent starts afresh.
   */
  readonly isNew?: boolean | undefined
  /** For an exchange: the new agent acts for this person, and nothing of it outlasts `ttl`. */
  readonly signIn?: SignIn | undefined
}

export interface Granted {
  readonly resolved: ResolvedGrant
  readonly chain: Chain
}

/** Nothing is kept if it throws. */
export async function grant(workspace: Workspace, request: GrantRequest): Promise<Granted> {
  const policy = await workspace.policy()
  await runMaintenance(workspace, policy)
  // Made once, as every run must ask for the same keys.
  let made: AgentRecord | undefined
  return issuing(workspace, () => {
    const now = workspace.now()
    const resolvedGrants = (): GrantResolver => new GrantResolver(workspace, policy, now, issueToken)
    const from = request.from === undefined ? undefined : agentNamed(workspace, request.from)
    const { agent, created } = recordFor(
      workspace,
      request,
      from,
      resolvedGrants(),
      (fields) => (made ??= newAgent(fields, now, request.holder)),
    )
    workspace.store.agents.save(agent)
    const { role, type, attributes, allow = [], task = agent.task, context, audience, maxDepth } = request
    const fromPolicy = [role, type, attributes].some((stated) => stated !== undefined) || undefined
    const stated = fromPolicy && { role, type, attributes }
    const terms = {
      fromPolicy,
      exchanged: request.signIn && true,
      stated,
      allow,
      context,
      audience,
      maxDepth,
      maxUses: created ? undefined : request.maxUses,
    }
    const rights = rightsOfGrant(policy, agent, terms)
    for (const rule of [...allow, ...(request.deny ?? [])]) likelyRule(rule)
    const wanted = absoluteRules(bindVariables(allow, agent.id, task), workspace.location)
    const missingAccess = (parent: ResolvedGrant): string | undefined =>
      firstLacking(
        EffectiveRights.ofUnverified(
          issuerUnder(policy, parent, fromPolicy && rights).chain,
          workspace.store.revocations,
          now,
        ),
        wanted,
      )
    const parent = from
      ? givingGrant(from, resolvedGrants().of(from.id), missingAccess)
      : request.nearest
        ? nearestGiver(workspace, agent, resolvedGrants(), missingAccess)
        : undefined
    const held = policy.exclusive ? chainsOf(resolvedGrants().of(agent.id)) : []
    const granted = addGrant(workspace, policy, now, {
      agent: agent.id,
      under: parent?.grant.id,
      task,
      deadline: now + (request.ttl ?? rights.ttl),
      terms,
      revokedClaims: [],
    })
    assertNoConflict(workspace, policy, agent.id, held, granted.chain.links)
    if (agent === made) {
      // An earlier agent may have had this id, and its sandbox goes by that.
      endCommands(workspace.location, [agent.id])
      removeScratch(workspace.location, [agent.id])
    }
    return granted
  })
}

/** Keeps a grant and issues its token. Call it in a transaction. */
export function addGrant(
  workspace: Workspace,
  policy: Policy,
  now: number,
  added: Parameters<Grants['add']>[0],
): Granted {
  const resolved = new GrantResolver(workspace, policy, now, issueToken).ofGrant(workspace.store.grants.add(added))
  if (resolved.ended) throw resolved.ended
  // A revoked key, or root, shows only in the chain.
  const chain = issuedChain(resolved.issued)
  EffectiveRights.ofUnverified(chain, workspace.store.revocations, now)
  return { resolved, chain }
}

type LackOf = (parent: ResolvedGrant) => string | undefined

function givingGrant(from: AgentRecord, held: readonly ResolvedGrant[], missingAccess: LackOf): ResolvedGrant {
  const live = held.filter(({ ended, grant }) => !ended && !grant.terms.relay)
  const [first] = live
  if (!first)
    throw held[0]?.ended ?? new CapchainError('expired', `${from.id} holds no live token`, 'Mint it a new one.')
  const giving = live.find((resolved) => missingAccess(resolved) === undefined)
  if (giving) return giving
  throw lacks(from.id, missingAccess(first) as string)
}

function nearestGiver(
  workspace: Workspace,
  agent: AgentRecord,
  resolvedGrants: GrantResolver,
  missingAccess: LackOf,
): ResolvedGrant | undefined {
  for (const superior of workspace.store.agents.above(agent).filter(({ seed }) => seed !== undefined)) {
    const mayDelegate = ({ ended, issued, grant }: ResolvedGrant): boolean =>
      !ended && !grant.terms.relay && issuedChain(issued).leaf.maxDepth > 0
    const giving = resolvedGrants
      .of(superior.id)
      .find((resolved) => mayDelegate(resolved) && missingAccess(resolved) === undefined)
    if (giving) return giving
  }
  return undefined
}

function recordFor(
  workspace: Workspace,
  request: GrantRequest,
  from: AgentRecord | undefined,
  resolvedGrants: GrantResolver,
  make: (fields: Parameters<typeof newAgent>[0]) => AgentRecord,
): { agent: AgentRecord; created: boolean } {
  const { agents, grants } = workspace.store
  const existing = findAgent(workspace, request.agent)
  if (existing?.state === 'revoked') {
    throw new CapchainError(
      'revoked',
      `${existing.id} was revoked, and a revocation is final`,
      'Give the new agent another id.',
    )
  }
  if (existing && from && [from, ...agents.above(from)].some(({ id }) => id === existing.id)) {
    throw invalidInput(`${from.id} cannot give rights to ${existing.id}: rights only go down the hierarchy`)
  }
  const isOver = (agent: AgentRecord): boolean =>
    agent.session === undefined && resolvedGrants.of(agent.id).every(({ ended }) => ended)
  if (existing && !(request.isNew && isOver(existing))) {
    if (request.signIn) throw invalidInput(`There is a live agent ${existing.id} already`, 'Give this one another id.')
    if (workspace.store.ledger.used(budgetAccount(existing)) < (existing.maxUses ?? Number.POSITIVE_INFINITY)) {
      return { agent: amended(existing, request), created: false }
    }
    throw new CapchainError(
      'budget_spent',
      `${existing.id} has spent its budget, which binds every token that it gets`,
      'Give the new agent another id.',
    )
  }
  // One that ended only with a superior's session would come back with it, under a record that lacks its denies.
  for (const { id } of existing ? grants.unexpired(existing.id, workspace.now()) : []) grants.setRevoked(id)
  const { agent: id, role, type, attributes = {}, deny = [], isNew = false, task, maxUses } = request
  const limits = isNew ? { task, maxUses } : {}
  const { signIn, ttl = 0 } = request
  const onBehalf = signIn
    ? { signIn, deadline: workspace.now() + ttl }
    : { signIn: from?.signIn && { person: from.signIn.person, time: from.signIn.time } }
  const agent = make({ id, parent: from?.id, role, type, attributes, deny, ...limits, ...onBehalf })
  return { agent, created: isNew }
}

/** An agent that had no role takes the first that it is given, so that the role's denies bind all its tokens. */
function amended(agent: AgentRecord, { role, type, deny = [], holder, isNew }: GrantRequest): AgentRecord {
  const minted = isNew ? { role, type, holder } : { holder }
  for (const [name, stated] of Object.entries(minted)) {
    const held = agent[name as keyof typeof minted]
    if (stated === undefined || held === undefined || stated === held) continue
    throw invalidInput(
      `${agent.id} is live with the ${name} ${held}`,
      'Leave that out, or give the new agent another id.',
    )
  }
  const isBlank = agent.session === undefined && agent.role === undefined && agent.type === undefined
  const changed = { ...agent, ...(isBlank && { role, type }), deny: [...agent.deny, ...deny] }
  return JSON.stringify(changed) === JSON.stringify(agent) ? agent : { ...changed, revision: agent.revision + 1 }
}
