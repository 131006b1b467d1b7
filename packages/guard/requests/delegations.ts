import { PrivateKey } from '../../core/crypto/keys.js'
import { CapchainError } from '../../core/errors.js'
import { signRevocation } from '../../core/format/signed-revocation.js'
import { formatRules } from '../../policy/rule-sets/algebra.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Grant } from '../../store/grants.js'
import { currentGrants, issuedChain, type ResolvedGrant } from '../agents/grants.js'
import { agentNamed } from '../agents/sessions.js'
import { acceptRevocation } from '../revocation/accept.js'
import { deliver } from '../revocation/outbox.js'
import type { Workspace } from '../workspace/workspace.js'

/** A live token that one agent gave another. */
export interface Delegation {
  /** Its last link's id. */
  readonly id: string
  readonly agent: string
  readonly task: string | undefined
  readonly rights: readonly string[]
  readonly expires: Date
  /** The agent asked for it, and was not started with it. */
  readonly requested: boolean
}

async function liveGrantsOf(workspace: Workspace, agents: readonly string[]): Promise<ResolvedGrant[]> {
  const policy = await workspace.policyOrLastGood()
  return (await currentGrants(workspace, policy, agents, workspace.now())).filter(({ ended }) => !ended)
}

/** The agents that hold these grants, leaving out any that is neither `id` nor below it. */
function holdersWithin({ store: { agents } }: Workspace, id: string, grants: readonly Grant[]): string[] {
  const isWithin = (holder: AgentRecord): boolean => [holder, ...agents.above(holder)].some((each) => each.id === id)
  return [...new Set(grants.map(({ agent }) => agent))].filter((holder) => isWithin(agents.get(holder) as AgentRecord))
}

const comesFrom = ({ parent }: ResolvedGrant, id: string): boolean =>
  parent !== undefined && (parent.agent.id === id || comesFrom(parent, id))

/** The live tokens that the agent issued, directly or through those below it. */
export async function delegationsOf(workspace: Workspace, id: string): Promise<Delegation[]> {
  const below = workspace.store.agents.subtree(id).map((member) => member.id)
  const given = (await liveGrantsOf(workspace, below)).filter((each) => comesFrom(each, id) && !each.grant.terms.relay)
  return given.map(({ agent, grant, issued }) => {
    const { leaf, expires } = issuedChain(issued)
    const requested = grant.terms.requested !== undefined
    return {
      id: leaf.id,
      agent: agent.id,
      task: grant.task,
      rights: formatRules(leaf.allow),
      expires: new Date(expires * 1000),
      requested,
    }
  })
}

/** Revokes a delegation in the agent's name. The signed revocation can be taken to any other guard or service. */
export async function revokeDelegation(workspace: Workspace, id: string, link: string): Promise<string> {
  const grant = workspace.store.grants.ofLink(link)
  const live = await liveGrantsOf(workspace, holdersWithin(workspace, id, grant ? [grant] : []))
  const resolved = live.find((each) => each.grant.id === grant?.id && comesFrom(each, id))
  if (resolved) return (await revokeAll(workspace, id, [resolved]))[0] as string
  throw new CapchainError('not_yours', `${id} has no live delegation ${link}`, 'Take an id from delegations().')
}

/** Revokes the task's tokens that the agent gave or asked for. A task with the same id elsewhere is left alone. */
export async function endTask(workspace: Workspace, id: string, task: string): Promise<string[]> {
  const isOwn = ({ agent, grant }: ResolvedGrant): boolean =>
    agent.id === id && Boolean(grant.terms.requested || grant.terms.relay)
  const holders = holdersWithin(workspace, id, workspace.store.grants.ofTask(task))
  const ending = (await liveGrantsOf(workspace, holders)).filter(
    (each) => each.grant.task === task && (comesFrom(each, id) || isOwn(each)),
  )
  return revokeAll(workspace, id, ending)
}

/** All take effect here before the service is told of any. */
async function revokeAll(
  workspace: Workspace,
  id: string,
  resolvedGrants: readonly ResolvedGrant[],
): Promise<string[]> {
  const revoker = agentNamed(workspace, id)
  const revocations = await Promise.all(resolvedGrants.map((resolved) => signAs(revoker, resolved)))
  const named = workspace.store.db.transaction(() =>
    revocations.flatMap((each) => acceptRevocation(workspace, each).named),
  )
  await deliver(workspace, named)
  return revocations
}

async function signAs({ id, seed, upperSeed }: AgentRecord, { issued }: ResolvedGrant): Promise<string> {
  const { links, token } = issuedChain(issued)
  const keys = [upperSeed, seed].flatMap((each) => (each === undefined ? [] : new PrivateKey(each)))
  const key = keys.find(({ publicKey }) => links.some(({ holder }) => holder === publicKey))
  if (!key)
    throw new CapchainError('missing_key', `${id} keeps its own key`, 'It can sign this itself: signRevocation().')
  return signRevocation(key, { token })
}
