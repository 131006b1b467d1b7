import type { Person } from '../../core/format/link.js'
import type { Policy } from '../../policy/policy.js'
import { roleNameOf } from '../../policy/roles.js'
import type { AgentRecord } from '../../store/agents.js'
import { labelOf } from '../workspace/agent-label.js'
import type { Workspace } from '../workspace/workspace.js'
import { type CallsLeft, callsLeft } from './budgets.js'
import { GrantResolver, type ResolvedGrant } from './grants.js'
import { subjectOf } from './records.js'
import { asIfBound } from './sessions.js'

/** `idle`: a host's agent that has made no call for so long that its token lapsed. Its next call renews it. */
export type AgentStatus = 'live' | 'stopped' | 'idle' | 'released' | 'expired' | 'revoked'

export interface AgentSummary {
  readonly id: string
  /** Its type, the description of its task, and a short id. */
  readonly label: string
  readonly description: string | undefined
  readonly parent: string | undefined
  readonly state: AgentStatus
  readonly role: string | undefined
  readonly type: string | undefined
  readonly task: string | undefined
  readonly session: string | undefined
  readonly person: Person | undefined
  /** The ids of its live tokens. */
  readonly tokens: readonly string[]
  /** When its last token ends, in seconds since 1970. With `renews`, it is then given another. */
  readonly expires: number | undefined
  readonly renews: boolean
  /** With the budgets of those above it. */
  readonly budget: CallsLeft | undefined
}

export interface AgentNode extends AgentSummary {
  readonly children: readonly AgentNode[]
}

const IDLE_SHOWN_SECONDS = 24 * 3600

/** Every agent, under its superior. It changes nothing, and works with a broken policy, when it may be needed most. */
export async function hierarchy(workspace: Workspace): Promise<AgentNode[]> {
  const policy = await workspace.policyOrLastGood()
  return asIfBound(workspace, undefined, () => {
    const resolver = new GrantResolver(workspace, policy, workspace.now())
    const agents = workspace.store.agents.all()
    const children = new Map(agents.map(({ id }): [string | undefined, AgentNode[]] => [id, []]))
    const roots: AgentNode[] = []
    for (const agent of agents) {
      const siblings = children.get(agent.parent) ?? roots
      siblings.push({ ...summaryOf(workspace, policy, agent, resolver), children: children.get(agent.id) ?? [] })
    }
    return roots
  })
}

/** Its next call would find a token. */
export const isAtWork = ({ state }: AgentSummary): boolean =>
  state === 'live' || state === 'stopped' || state === 'idle'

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

export function summaryOf(
  workspace: Workspace,
  policy: Policy,
  agent: AgentRecord,
  resolver = new GrantResolver(workspace, policy, workspace.now()),
): AgentSummary {
  const { id, parent, type, description, session } = agent
  const now = workspace.now()
  const held = workspace.store.grants.unexpired(id, now).map((grant) => resolver.ofGrant(grant))
  const live = held.filter(({ ended }) => !ended)
  const leftOf = (grants: readonly ResolvedGrant[]): CallsLeft | undefined =>
    callsLeft(
      workspace,
      grants.filter(({ grant, ended }) => !ended && !grant.terms.relay),
    )
  const deadline = Math.max(...live.map(deadlineOf))
  const renews = deadline === Number.POSITIVE_INFINITY
  const ends = renews ? live.map(({ issued }) => issued?.expires ?? Number.NaN) : [deadline]
  const expires = ends.filter(Number.isFinite).toSorted((a, b) => b - a)[0]
  return {
    id,
    label: labelOf(agent),
    description,
    parent,
    state: statusOf(agent, held, renews && expires !== undefined && expires <= now),
    role: roleNameOf(policy, subjectOf(agent, policy)),
    type,
    task: agent.task ?? live.find(({ grant }) => grant.task !== undefined)?.grant.task,
    session,
    person: agent.signIn?.person,
    tokens: live.flatMap(({ issued }) => issued?.link ?? []),
    expires,
    renews,
    // Only an agent with a budget needs the longer walk.
    budget: leftOf(held) && leftOf(resolver.foreseen(id)),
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
