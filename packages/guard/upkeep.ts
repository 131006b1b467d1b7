import type { Policy } from '../policy/policy.js'
import { prune } from '../store/prune.js'
import type { Workspace } from './workspace.js'

/** Keeps the store from growing with age. For the start of a session or a server, and for minting: never for a tool call. */
export async function upkeep(workspace: Workspace, policy: Policy): Promise<void> {
  const now = workspace.now()
  const { settings } = workspace.store
  if (Math.abs(now - (settings.get<number>('tidied') ?? 0)) < 3600) return
  settings.set('tidied', now)
  prune(workspace.store, now)
  await (await import('./audit-upkeep.js')).tidyAudit(workspace, policy)
}
