import { getRequestListener } from '@hono/node-server'
import type { PrivateKey, PublicKey } from '../core/crypto/keys.js'
import type { TrustedKey } from '../core/crypto/trust.js'
import { invalidInput, messageOf } from '../core/errors.js'
import type { RevocationEntry } from '../core/format/revocation-entry.js'
import { PAGE_ENTRIES } from '../core/format/revocation-list.js'
import type { Workspace } from '../guard/workspace/workspace.js'
import { repeat } from '../list-client/pull.js'
import { HEARTBEAT_MS } from '../list-client/source.js'
import { type ListenOptions, listen } from '../listener/listen.js'
import type { ServiceStore } from '../store/service-store.js'
import { authorize } from './authorize.js'
import { DEFAULTS } from './defaults.js'
import { Feed } from './feed.js'
import { type Log, routes } from './routes.js'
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

interface Storage {
  readonly store: ServiceStore
  /** Brings the workspace's own revocations into the store. */
  relay?(): Promise<void>
  /** Brings the workspace what the store has on these links and keys. */
  learn?(targets: readonly string[]): Promise<void>
  close?(): Promise<void>
}

/** How soon a revocation by another process, or at another replica, is noticed. */
const POLL_MS = 50
const PRUNE_MS = 3_600_000
/** Silence is limited so that a watcher which has stopped reading is dropped. */
const LIMITS = { requestMs: 10_000, silenceMs: 4 * HEARTBEAT_MS }

export async function startService(workspace: Workspace, given: ServiceOptions): Promise<Service> {
  const options = { ...DEFAULTS, ...given }
  const { log, database, tls } = options
  const { clock } = workspace
  const key = workspace.keyring.signer('publisher')
  const storage: Storage = database ? await shared(workspace, database, key) : { store: new WorkspaceStore(workspace) }
  const { store } = storage
  const feed = new Feed(store, key, options.listTtl, clock)
  const catchUp = async (): Promise<void> => {
    await storage.relay?.()
    await feed.refresh()
  }
  workspace.trustAlso(options.trust ?? [])
  const app = routes({
    ...options,
    store,
    feed,
    clock,
    trust: () => workspace.trust(),
    authorize: (body) => authorize(workspace, body, storage.learn),
  })
  const remedy = `Check --host and --port${tls ? ', --tls-cert and --tls-key' : ''}.`
  const server = await catchUp()
    .then(() => listen(getRequestListener(app.fetch), { ...options, ...LIMITS }, remedy))
    .catch(async (error) => {
      await storage.close?.()
      throw error
    })

  const stop = new AbortController()
  const watching = { signal: stop.signal, onError: (error: unknown) => log('error', { reason: messageOf(error) }) }
  const chores = [
    repeat(watching, POLL_MS, catchUp),
    repeat(watching, HEARTBEAT_MS, async () => feed.wake()),
    repeat(watching, PRUNE_MS, async () => store.prune(workspace.now())),
  ]
  return {
    url: server.origin,
    publisher: key.publicKey,
    async close() {
      stop.abort()
      feed.close()
      await Promise.all([server.close(), ...chores])
      await storage.close?.()
    },
  }
}

async function shared(workspace: Workspace, url: string, key: PrivateKey): Promise<Storage> {
  if (!/^postgres(?:ql)?:\/\//.test(url)) throw invalidInput('The database is a URL that starts with postgres://')
  const store = new (await import('../store/postgres.js')).PostgresStore(url)
  const ownKeys = workspace.keyring.all().map((own) => own.key)
  await store.setUp(key.publicKey, ownKeys).catch(async (error) => {
    await store.close()
    throw error
  })
  const own = new WorkspaceStore(workspace)
  let relayed = 0
  /** All of them, as the list that is signed next says that nothing is missing. */
  async function relay(): Promise<void> {
    for (const { latest } = own.head(); relayed < latest; ) {
      const entries = own.entries(relayed, latest, 0, PAGE_ENTRIES)
      // After a restart nearly all are there already, and one query for a page says so.
      const known = new Set((await store.lookUp(entries.map(({ target }) => target))).map(nameOf))
      for (const entry of entries) if (!known.has(nameOf(entry))) await store.add({ entry }, [])
      relayed = entries[PAGE_ENTRIES - 1]?.sequence ?? latest
    }
  }
  async function learn(targets: readonly string[]): Promise<void> {
    for (const entry of await store.lookUp(targets)) if (!own.find(entry)) workspace.store.revocations.addListed(entry)
  }
  workspace.sharedLedger = store
  return { store, relay, learn, close: () => store.close() }
}

const nameOf = ({ kind, target, claim = '' }: RevocationEntry): string => `${kind} ${target} ${claim}`
