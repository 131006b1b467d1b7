import type { Followed } from '../../store/revocations.js'
import { builtFile } from '../workspace/built.js'
import type { Workspace } from '../workspace/workspace.js'
import { inheritRevocations } from './inherit.js'

/** How far behind the service a workspace may fall between calls, when nothing watches it. */
const AGEING_SECONDS = 10

/** Starts one sync in the background if the local list is ageing. It waits for nothing, and never throws. */
export function refreshListIfOld(workspace: Workspace): void {
  const { db, revocations } = workspace.store
  const now = workspace.now()
  try {
    inheritRevocations(workspace)
    if (!isAgeing(revocations.followed(), now)) return
    const isMine = db.transaction(() => {
      // Asked again under the lock, so that of many hooks at once only one starts it.
      const isDue = isAgeing(revocations.followed(), now)
      if (isDue) revocations.noteSync(now)
      return isDue
    })
    if (isMine) startSync(workspace)
  } catch {
    // The decision does not depend on this: a list that is not renewed expires, and then says what to run.
  }
}

function isAgeing(followed: Followed | undefined, now: number): boolean {
  if (!followed) return false
  const { tried, hasNews, issued = 0, expires = 0 } = followed
  const patience = now < expires ? Math.min(AGEING_SECONDS, (expires - issued) / 4) : 1
  return Boolean(hasNews) || Math.abs(now - tried) >= patience
}

function startSync({ location }: Workspace): void {
  process
    .getBuiltinModule('node:child_process')
    .spawn(process.execPath, [builtFile('capchain.cjs'), 'revocations', 'sync', '--workspace', location.root], {
      env: { ...process.env, CAPCHAIN_HOME: location.stateHome },
      detached: true,
      stdio: 'ignore',
      windowsHide: true,
    })
    .on('error', () => {})
    .unref()
}
