import type { Policy } from '../../policy/policy.js'
import { prune } from '../../store/prune.js'
import type { Workspace } from '../workspace/workspace.js'

/** Keeps the store from growing with age. For the start of a session or a server, and for minting: never for a tool call. */
export async function runMaintenance(workspace: Workspace, policy: Policy): Promise<void> {
  const now = workspace.now()
  if (!workspace.store.settings.isHourlyTurn('tidied', now)) return
  prune(workspace.store, now)
  await (await import('../audit/archive.js')).tidyAudit(workspace, policy)
}
