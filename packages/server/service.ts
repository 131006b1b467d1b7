import { getRequestListener } from '@hono/node-server'
import type { PublicKey } from '../core/crypto/keys.js'
import type { TrustedKey } from '../core/crypto/trust.js'
import { messageOf } from '../core/errors.js'
import type { Workspace } from '../guard/doors.js'
import { notifySoon, runMaintenance } from '../guard/operator.js'
import { repeat } from '../list-client/pull.js'
import { HEARTBEAT_MS } from '../list-client/source.js'
import { type ListenOptions, listen } from '../listener/listen.js'
import { watchForRestore } from '../store/restore.js'
import { DEFAULTS } from './defaults.js'
import { Feed } from './feed.js'
import { type Log, routes } from './routes.js'
import { SharedStore } from './shared-store.js'
import { WorkspaceStore } from './workspace-store.js'

interface ServiceOptions extends Partial<typeof DEFAULTS> {
  /** Beside the workspace's own trust. */
  readonly trust?: readonly TrustedKey[] | undefined
  /** A PostgreSQL URL. By default the workspace's store is used. */
  readonly database?: string | undefined
  readonly tls?: ListenOptions['tls']
  readonly log: Log
}

interface Service {
  readonly url: string
  readonly publisher: PublicKey
  /** Lets the requests under way finish. */
  close(): Promise<void>
}

/** How soon a revocation by another process, or at another replica, is noticed. */
const POLL_MS = 50
/** How soon a webhook's sender that died is started again. */
const NOTIFY_MS = 60_000
const PRUNE_MS = 3_600_000
/** Silence is limited so that a watcher which has stopped reading is dropped. */
const LIMITS = { requestMs: 10_000, silenceMs: 4 * HEARTBEAT_MS }

export async function startService(workspace: Workspace, given: ServiceOptions): Promise<Service> {
  const options = { ...DEFAULTS, ...given }
  const { log, database, tls } = options
  const { clock } = workspace
  const key = workspace.keyring.signer('publisher')
  const shared = database ? await SharedStore.open(workspace, database, key.publicKey) : undefined
  const store = shared?.store ?? new WorkspaceStore(workspace)
  const assertInPlace = watchForRestore(workspace.store.db)
  const feed = new Feed(store, key, options.listTtl, clock)
  const catchUp = async (): Promise<void> => {
    try {
      assertInPlace()
    } catch (error) {
      feed.close()
      throw error
    }
    await shared?.sendOwn()
    await feed.refresh()
  }
  const maintain = async (): Promise<void> => {
    await shared?.prune()
    await runMaintenance(workspace)
  }
  const onError = (error: unknown): void => log('error', { reason: messageOf(error) })
  workspace.trustAlso(options.trust ?? [])
  const app = routes({
    ...options,
    store,
    feed,
    assertInPlace,
    workspace,
  })
  const remedy = `Check --host and --port${tls ? ', --tls-cert and --tls-key' : ''}.`
  const server = await maintain()
    .catch(onError)
    .then(catchUp)
    .then(() => listen(getRequestListener(app.fetch), { ...options, ...LIMITS }, remedy))
    .catch(async (error) => {
      await shared?.store.close()
      throw error
    })

  const stop = new AbortController()
  const watching = { signal: stop.signal, onError }
  const chores = [
    repeat(watching, POLL_MS, catchUp),
    repeat(watching, HEARTBEAT_MS, async () => feed.wake()),
    repeat(watching, NOTIFY_MS, async () => notifySoon(workspace)),
    repeat(watching, PRUNE_MS, maintain),
    ...(shared ? [repeat(watching, POLL_MS, () => shared.takeInOwn(feed.current.header.latest))] : []),
  ]
  return {
    url: server.origin,
    publisher: key.publicKey,
    async close() {
      stop.abort()
      feed.close()
      await Promise.all([server.close(), ...chores])
      await shared?.store.close()
    },
  }
}
