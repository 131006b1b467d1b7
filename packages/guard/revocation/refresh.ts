import { attempt, messageOf } from '../../core/errors.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import type { Followed } from '../../store/revocations.js'
import type { Workspace } from '../workspace/workspace.js'
import { startSyncProcess } from './background.js'
import { inheritRevocations } from './inherit.js'

/** A call that finds the last sync this old starts another in the background. */
const REFRESH_SECONDS = 10
/** One that finds it this old is the first after an idle spell, and waits for the sync. */
const IDLE_SECONDS = 30
const LONGEST_WAIT_MS = 2000

/**
 * Brings the workspace's revocations up to date before a decision. It waits only after an idle spell or for a list
 * that has expired, and then briefly. If the source does not answer, the decision is left to the copy that is there.
 * `isPresented` says that the token comes from outside, and so may have been revoked in another copy of the project.
 */
export async function refreshRevocations(workspace: Workspace, isPresented = false): Promise<void> {
  const { db, revocations } = workspace.store
  const followed = db.reading(() => {
    try {
      inheritRevocations(workspace)
    } catch (error) {
      // A damaged store of another copy must not stop this workspace's own agents. Its own, if locked, is waited for once.
      if (isPresented || messageOf(error).includes(db.file)) throw error
    }
    return revocations.followed()
  })
  if (!followed) return
  // A failure is left alone: a list that is not renewed expires, and the refusal then says what to run.
  if (mustWait(followed, workspace.now())) await syncBriefly(workspace).catch(() => {})
  else refreshInBackground(workspace)
}

/** Starts a sync in another process if one is due. It waits for nothing, and never throws. */
export function refreshInBackground(workspace: Workspace): void {
  attempt(() => takeTurn(workspace) && startSyncProcess(workspace))
}

function mustWait({ tried, issued = 0, expires = 0 }: Followed, now: number): boolean {
  const isCurrent = now < expires && issued <= now + CLOCK_SKEW_SECONDS
  return Math.abs(now - tried) >= (isCurrent ? IDLE_SECONDS : 1)
}

/** The try is noted only afterwards, so that calls which come meanwhile wait too. */
async function syncBriefly(workspace: Workspace): Promise<void> {
  const { revocations } = workspace.store
  const signal = AbortSignal.timeout(LONGEST_WAIT_MS)
  await (await import('./sync.js')).sync(workspace, { signal }).catch(() => {})
  const hasMoreToDo = signal.aborted || revocations.hasQueued()
  revocations.noteSync(workspace.now())
  if (hasMoreToDo) startSyncProcess(workspace)
}

/** True for only one of many processes that find a sync due. */
function takeTurn(workspace: Workspace): boolean {
  const { db, revocations } = workspace.store
  const now = workspace.now()
  if (!db.reading(() => isDue(revocations.followed(), now))) return false
  return db.transaction(() => {
    const isMine = isDue(revocations.followed(), now)
    if (isMine) revocations.noteSync(now)
    return isMine
  })
}

function isDue(followed: Followed | undefined, now: number): boolean {
  if (!followed) return false
  const { tried, hasUnsent, issued = 0, expires = 0 } = followed
  const interval = Math.max(1, Math.min(REFRESH_SECONDS, (expires - issued) / 4))
  return Boolean(hasUnsent) || Math.abs(now - tried) >= interval
}
