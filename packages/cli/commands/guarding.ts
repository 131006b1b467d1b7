import { setBackend } from '../../core/crypto/ed25519.js'
import { refusalOf } from '../../core/decision.js'
import type { Workspace } from '../../guard/doors.js'
import { loadSync } from '../../guard/lazy.js'
import { agentNamed, runMaintenance, SharedDatabase } from '../../guard/operator.js'
import { explain } from '../../hosts/common/reply.js'
import { type GlobalOptions, openWorkspace } from '../command.js'

/** Keeps the workspace open, tidy and in sync for a guard that stays running. `stopped` settles at a signal. */
export async function whileGuarding(
  options: GlobalOptions & { readonly agent?: string; readonly database?: string | undefined },
  serve: (workspace: Workspace, stopped: Promise<unknown>) => Promise<void>,
): Promise<void> {
  setBackend(undefined)
  const workspace = openWorkspace(options)
  const shared = options.database ? new SharedDatabase(options.database, workspace.clock) : undefined
  workspace.shared = shared
  const stopMaintaining = await maintain(workspace)
  try {
    await shared?.open()
    if (options.agent !== undefined) agentNamed(workspace, options.agent)
    const stopped = new Promise((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve)
    })
    await serve(workspace, stopped)
  } finally {
    await stopMaintaining()
    await shared?.close()
    workspace.close()
  }
}

/** No hook may ever run here to tidy the store, and a followed revocation list would go stale between calls. */
async function maintain(workspace: Workspace): Promise<() => Promise<unknown>> {
  const stop = new AbortController()
  const onError = (error: unknown): void => console.error(explain(refusalOf(error)))
  const tidy = (): Promise<void> =>
    workspace
      .policy()
      .then((policy) => runMaintenance(workspace, policy))
      .catch(onError)
  await tidy()
  const lists = workspace.store.revocations.followed() && (await loadSync())
  // After all that can throw: this timer would keep a guard that failed to start from ever exiting.
  const hourly = setInterval(tidy, 3_600_000)
  const syncing = lists?.keepInSync(workspace, { signal: stop.signal, onError }).catch(onError)
  return async () => {
    clearInterval(hourly)
    stop.abort()
    await syncing
  }
}
