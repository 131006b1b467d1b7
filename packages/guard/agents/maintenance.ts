import type { Policy } from '../../policy/policy.js'
import { prune } from '../../store/prune.js'
import type { Workspace } from '../workspace/workspace.js'

/**
 * Keeps the store from growing with age, at most once an hour however often it is called. It is for the start of a
 * session, for minting and for a long-lived process's timer: never for a tool call.
 */
export async function runMaintenance(workspace: Workspace, policy?: Policy): Promise<void> {
  const now = workspace.now()
  if (!workspace.store.settings.isHourlyTurn('tidied', now)) return
  prune(workspace.store, now)
  await (await import('../audit/archive.js')).tidyAudit(workspace, policy ?? (await workspace.policyOrLastGood()))
}
