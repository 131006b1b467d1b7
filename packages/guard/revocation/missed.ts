import { formatDuration } from '../../core/duration.js'
import type { Page } from '../../core/format/revocation-list.js'
import { heardUntil } from '../../store/prune.js'
import { NOTICE_SECONDS } from '../../store/service-store.js'
import type { Workspace } from '../workspace/workspace.js'
import { revokeEntry } from './revoke.js'

/**
 * If the service has forgotten entries that this workspace never saw, any link that old may have been revoked. Its
 * grant is then revoked too, since a renewal could undo that. No clock alone can cause this: entries must be missing.
 */
export function revokeAfterMissedLists(workspace: Workspace, { after, through, entries, issued }: Page): void {
  const { store } = workspace
  if (entries.length === through - after) return
  const [heard, forgotten] = [heardUntil(store), issued - NOTICE_SECONDS]
  // A last list from the future was signed by a wrong clock, and does not tell how long ago that was.
  if (forgotten <= heard && heard <= issued) return
  const reason = `No list was taken in for over ${formatDuration(NOTICE_SECONDS)}, so a revocation may have been missed`
  for (const { id, expires } of store.grants.lastLinksExpiredBy(forgotten, issued)) {
    revokeEntry(workspace, { kind: 'link', target: id, expires }, reason)
  }
}
