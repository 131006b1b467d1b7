import { flatten } from '../core/lists.js'
import type { Workspace } from '../guard/doors.js'
import type { Outcome } from '../guard/operator.js'
import { deliver, heldBy, hierarchy, isAtWork, labelsOf, previewRevoke, revoke } from '../guard/operator.js'
import { viewOfLinks } from './chain-view.js'

/** What the guard would let an agent do just now. */
export async function viewAgent(workspace: Workspace, id: string) {
  const { agent, tokens, ended } = await heldBy(workspace, id)
  const named = [agent.parent, ...tokens.flatMap(({ chain }) => chain.links.map((link) => link.agent))]
  return {
    ...{ agent, ended },
    tokens: tokens.map(({ chain, usable, budget }) => ({
      rights: usable,
      budget,
      expires: chain.expires,
      links: viewOfLinks(chain),
    })),
    labels: { ...labelsOf(workspace.store.agents, named), [agent.id]: agent.label },
  }
}

/** Leaves out of an outcome the agents that could make no call anyway. */
async function amongThoseAtWork(workspace: Workspace) {
  const atWork = flatten(await hierarchy(workspace)).filter(isAtWork)
  const labels = new Map(atWork.map(({ id, label }) => [id, label]))
  return (outcome: Outcome) => {
    const [cutOff = [], narrowed = []] = [outcome.cutOff, outcome.narrowed].map((ids) =>
      ids.filter((id) => labels.has(id)),
    )
    return { cutOff, narrowed, labels: Object.fromEntries([...cutOff, ...narrowed].map((id) => [id, labels.get(id)])) }
  }
}

export const previewRevocation = async (workspace: Workspace, agent: string) =>
  (await amongThoseAtWork(workspace))(previewRevoke(workspace, { agent }))

export async function revokeAgent(workspace: Workspace, agent: string, reason: string | undefined) {
  const atWork = await amongThoseAtWork(workspace)
  const revoked = revoke(workspace, { agent }, reason)
  const { cutOff, narrowed } = atWork(revoked)
  return { cutOff, narrowed, delivery: await deliver(workspace, revoked.named) }
}
