import { formatDuration } from '../../core/duration.js'
import { heardUntil } from '../../store/prune.js'
import { NOTICE_SECONDS } from '../../store/service-store.js'
import type { Workspace } from '../workspace/workspace.js'
import { revokeEntry } from './revoke.js'

/**
 * Revokes each grant with a link that may have been revoked, and that revocation forgotten, since the last sync:
 * renewing it could undo a revocation. `now` is the publisher's time, so a clock that jumps here ends nothing.
 */
export function revokeAfterMissedLists(workspace: Workspace, now: number): void {
  const { store } = workspace
  const [heard, forgotten] = [heardUntil(store), now - NOTICE_SECONDS]
  if (forgotten <= heard) return
  const reason = `No list was taken in for over ${formatDuration(NOTICE_SECONDS)}, so a revocation may have been missed`
  for (const { id, expires } of store.grants.lastLinksExpiring(heard, forgotten, now)) {
    revokeEntry(workspace, { kind: 'link', target: id, expires }, reason)
  }
}
