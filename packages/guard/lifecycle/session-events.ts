import { endCommands, removeScratch } from '../../sandbox/run/agent-folders.js'
import type { SubagentStart } from '../../store/spawns.js'
import { currentGrants } from '../agents/grants.js'
import { runMaintenance } from '../agents/maintenance.js'
import { MAIN } from '../agents/records.js'
import { bind, mainAgent } from '../agents/sessions.js'
import { refreshRevocations } from '../revocation/refresh.js'
import { revokeLinksOf } from '../revocation/revoke.js'
import type { Workspace } from '../workspace/workspace.js'

// What a host tells us besides its calls. Each may come twice, late or never.

export async function startSession(workspace: Workspace, session: string): Promise<void> {
  const { id } = mainAgent(workspace, session)
  await refreshRevocations(workspace)
  const policy = await workspace.policy()
  await currentGrants(workspace, policy, id, workspace.now())
  await runMaintenance(workspace, policy)
}

/**
 * Revoking a context claim ends its whole link. A session's links end in that way, so that if one of them is revoked
 * later, that is a new entry on every list, and keeps the session from resuming.
 */
const OPEN_SESSION = 'context:session:open'

/** Ends the session's tokens and keeps its records, from which a resumed session gets new ones. */
export function endSession(workspace: Workspace, session: string): void {
  const { agents, grants, spawns, db } = workspace.store
  db.transaction(() => {
    const main = agents.inSession(session, MAIN)
    if (main?.state !== 'live') return
    workspace.record({ event: 'release', decision: 'revoke', reason: 'The session ended', agent: main.id })
    const members = agents.subtree(main.id).map(({ id }) => id)
    const held = members.flatMap((id) => grants.unexpired(id, workspace.now())).filter(({ terms }) => !terms.imported)
    revokeLinksOf(workspace, held, OPEN_SESSION)
    for (const { id } of held) grants.setIssued(id, undefined)
    for (const id of members) agents.setState(id, id === main.id ? 'released' : 'stopped')
    const subAgents = members.filter((id) => id !== main.id)
    endCommands(workspace.location, subAgents)
    removeScratch(workspace.location, members)
    for (const spawn of spawns.waiting(session)) spawns.setState(spawn, 'closed')
  })
}

export function announceAgent(workspace: Workspace, arrival: SubagentStart): void {
  workspace.store.spawns.arrive(arrival)
  markAgent(workspace, arrival.session, arrival.hostId, 'live')
}

/** A stopped agent keeps its rights: it may be resumed, and its own children may still be at work. */
export function markAgent(workspace: Workspace, session: string, hostId: string, state: 'live' | 'stopped'): void {
  const { store } = workspace
  const agent = store.agents.inSession(session, hostId)
  if (agent) store.agents.setState(agent.id, state)
}

/** The spawning call has returned, naming its agent, or has failed and names none. */
export function finishSpawn(
  workspace: Workspace,
  session: string,
  call: string,
  hostId: string | undefined,
  isTeammate = false,
): void {
  const { spawns, db } = workspace.store
  db.transaction(() => {
    const spawn = spawns.get(session, call)
    if (!spawn || spawn.state === 'bound') return
    if (hostId === undefined) return spawns.setState(spawn, 'closed')
    spawns.arrive({ session, hostId, type: spawn.type })
    bind(workspace, session, hostId, { spawn: call, type: isTeammate ? spawn.type : undefined })
  })
}
