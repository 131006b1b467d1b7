import type { Policy } from '../../policy/policy.js'
import { roleOfType } from '../../policy/roles.js'
import { type AgentRecord, budgetAccount } from '../../store/agents.js'
import type { Workspace } from '../workspace/workspace.js'
import { GrantResolver, type ResolvedGrant } from './grants.js'
import { subjectOf } from './records.js'
import { bindAnnounced } from './sessions.js'

/** `idle`: a host's agent that has made no call for so long that its token lapsed. Its next call renews it. */
export type AgentStatus = 'live' | 'stopped' | 'idle' | 'released' | 'expired' | 'revoked'

export interface AgentNode {
  readonly id: string
  readonly parent: string | undefined
  readonly state: AgentStatus
  readonly role: string | undefined
  readonly type: string | undefined
  readonly task: string | undefined
  readonly session: string | undefined
  /** The ids of its live tokens. */
  readonly tokens: readonly string[]
  /** When its last token ends, in seconds since 1970. With `renews`, it is then given another. */
  readonly expires: number | undefined
  readonly renews: boolean
  readonly budget: { readonly limit: number; readonly left: number } | undefined
  readonly children: readonly AgentNode[]
}

const IDLE_SHOWN_SECONDS = 24 * 3600

/** Every agent, under its superior. It issues nothing, and works with a broken policy, when it may be needed most. */
export async function hierarchy(workspace: Workspace): Promise<AgentNode[]> {
  const policy = await workspace.policyOrLastGood()
  bindAnnounced(workspace)
  const now = workspace.now()
  const resolvedGrants = new GrantResolver(workspace, policy, now)
  const agents = workspace.store.agents.all()
  const children = new Map(agents.map(({ id }): [string | undefined, AgentNode[]] => [id, []]))
  const roots: AgentNode[] = []
  for (const agent of agents) {
    const held = workspace.store.grants.unexpired(agent.id, now).map((grant) => resolvedGrants.ofGrant(grant))
    const siblings = children.get(agent.parent) ?? roots
    siblings.push({ ...describe(workspace, policy, agent, held, now), children: children.get(agent.id) ?? [] })
  }
  return roots
}

/** Without the agents that have ended or been idle for a day, unless one below them is still at work. */
export function liveOnly(nodes: readonly AgentNode[], now: number): AgentNode[] {
  return nodes.flatMap((node) => {
    const children = liveOnly(node.children, now)
    const isRecent = node.state === 'idle' && now - (node.expires ?? 0) < IDLE_SHOWN_SECONDS
    return children.length > 0 || isRecent || node.state === 'live' || node.state === 'stopped'
      ? [{ ...node, children }]
      : []
  })
}

export const flatten = (nodes: readonly AgentNode[]): AgentNode[] =>
  nodes.flatMap((node) => [node, ...flatten(node.children)])

function describe(
  { store }: Workspace,
  policy: Policy,
  agent: AgentRecord,
  held: readonly ResolvedGrant[],
  now: number,
): Omit<AgentNode, 'children'> {
  const { id, parent, type, session, maxUses } = agent
  const live = held.filter(({ ended }) => !ended)
  const deadline = Math.max(...live.map(deadlineOf))
  const renews = deadline === Number.POSITIVE_INFINITY
  const ends = renews ? live.map(({ issued }) => issued?.expires ?? Number.NaN) : [deadline]
  const expires = ends.filter(Number.isFinite).toSorted((a, b) => b - a)[0]
  return {
    id,
    parent,
    state: statusOf(agent, held, renews && expires !== undefined && expires <= now),
    role: subjectOf(agent, policy).role ?? (type === undefined ? undefined : roleOfType(policy, type)),
    type,
    task: agent.task ?? live.find(({ grant }) => grant.task !== undefined)?.grant.task,
    session,
    tokens: live.flatMap(({ issued }) => issued?.link ?? []),
    expires,
    renews,
    budget:
      maxUses === undefined
        ? undefined
        : { limit: maxUses, left: Math.max(0, maxUses - store.ledger.used(budgetAccount(agent))) },
  }
}

const deadlineOf = ({ agent, grant, parent }: ResolvedGrant): number =>
  Math.min(
    ...[agent.deadline, grant.deadline, parent && deadlineOf(parent)].map((time) => time ?? Number.POSITIVE_INFINITY),
  )

function statusOf(agent: AgentRecord, held: readonly ResolvedGrant[], hasLapsed: boolean): AgentStatus {
  if (agent.state === 'revoked' || agent.state === 'released') return agent.state
  if (held.some(({ ended }) => !ended)) return hasLapsed ? 'idle' : agent.state
  return held.some(({ ended }) => ended?.code === 'revoked') ? 'revoked' : 'expired'
}
