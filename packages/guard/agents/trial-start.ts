import { CapchainError } from '../../core/errors.js'
import type { Policy } from '../../policy/policy.js'
import { rehearse } from '../../store/rehearse.js'
import type { Spawn } from '../../store/spawns.js'
import type { Workspace } from '../workspace/workspace.js'
import { GrantResolver } from './grants.js'
import { issueToken } from './issue.js'
import { bind } from './sessions.js'

/** Throws if the agent of this spawn could get no token, as when it would be too long. Nothing is kept. */
export function assertCanStart(workspace: Workspace, policy: Policy, spawn: Spawn, now: number): void {
  const { db, spawns } = workspace.store
  const { session, type } = spawn
  const id = crypto.randomUUID()
  const fault = rehearse(db, () => {
    spawns.add({ ...spawn, id })
    spawns.arrive({ session, hostId: id, type })
    const agent = bind(workspace, session, id, { spawn: id })
    const [own] = new GrantResolver(workspace, policy, now, issueToken).of(agent.id)
    // If the parent's token has ended, the spawn is refused for that.
    return own?.parent?.ended ? undefined : own?.ended
  })
  if (!fault) return
  const suggestion = 'Give it a shorter task block, or do the work yourself or through an agent nearer the top.'
  throw new CapchainError(fault.code, `A ${type} started here could get no token: ${fault.message}`, suggestion)
}
