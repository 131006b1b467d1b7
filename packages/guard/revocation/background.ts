// Work on the followed list that no caller waits for.

import { attempt, succeeds } from '../../core/errors.js'
import { startDetached } from '../workspace/detached.js'
import type { Workspace } from '../workspace/workspace.js'

const FIRST_RETRY_MS = 100
const LAST_RETRY_MS = 4000

/** The workspaces whose queue this process is sending, each with whether more was queued since it last looked. */
const delivering = new WeakMap<Workspace, { hasMore: boolean }>()

/**
 * Sends the queued revocations once the running transaction is over, and tries again until the service has them. It
 * keeps no process alive: if this one ends first, it starts another for one more try.
 */
export function deliverSoon(workspace: Workspace): void {
  const running = delivering.get(workspace)
  if (running) running.hasMore = true
  if (running || !workspace.store.revocations.followed()) return
  const state = { hasMore: false }
  let timer = setTimeout(send, 0, FIRST_RETRY_MS).unref()
  const stopListening = workspace.onClose(handOver)
  process.once('exit', handOver)
  delivering.set(workspace, state)

  async function send(retryMs: number): Promise<void> {
    state.hasMore = false
    const isSent = await succeeds(import('./outbox.js').then(({ flush }) => flush(workspace)))
    if (delivering.get(workspace) !== state) return
    if (isSent && !state.hasMore) stop()
    else timer = setTimeout(send, isSent ? 0 : retryMs, Math.min(2 * retryMs, LAST_RETRY_MS)).unref()
  }

  function handOver(): void {
    stop()
    attempt(() => workspace.store.revocations.followed()?.hasUnsent && startSyncProcess(workspace))
  }

  function stop(): void {
    clearTimeout(timer)
    stopListening()
    process.off('exit', handOver)
    delivering.delete(workspace)
  }
}

export const startSyncProcess = ({ location }: Workspace): void => startDetached(location, ['revocations', 'sync'])
