import type { PublicKey } from '../core/crypto/keys.js'
import type { RevocationEntry } from '../core/format/revocation-entry.js'
import { PAGE_ENTRIES } from '../core/format/revocation-list.js'
import type { Workspace } from '../guard/doors.js'
import { issuedHere, takeIn } from '../guard/operator.js'
import type { PostgresStore } from '../store/postgres.js'
import { noteForgotten } from '../store/prune.js'
import { StoredLog } from '../store/revocation-log.js'

/** The service on PostgreSQL. It keeps the replica's own workspace in step with the store that all replicas share. */
export class SharedStore {
  readonly store: PostgresStore
  readonly #workspace: Workspace
  readonly #own: StoredLog
  /** How far the workspace's log was sent, and how far the shared one was read. */
  #sent = 0
  #read = 0

  static async open(workspace: Workspace, url: string, publisher: PublicKey): Promise<SharedStore> {
    const store = new (await import('../store/postgres.js')).PostgresStore(url)
    const ownKeys = workspace.keyring.all().map(({ key }) => key)
    await store.setUp(publisher, ownKeys).catch(async (error) => {
      await store.close()
      throw error
    })
    workspace.shared = store.decisions
    return new SharedStore(workspace, store)
  }

  private constructor(workspace: Workspace, store: PostgresStore) {
    this.store = store
    this.#workspace = workspace
    this.#own = new StoredLog(workspace.store)
  }

  /** Sends all of the workspace's revocations, as the list that is signed next says that nothing is missing. */
  async sendOwn(): Promise<void> {
    for (const { latest } = this.#own.head(); this.#sent < latest; ) {
      const entries = this.#own.entries(this.#sent, latest, 0, PAGE_ENTRIES)
      // After a restart nearly all are there already, and one query for a page says so.
      const known = new Set((await this.store.lookUp(entries.map(({ target }) => target))).map(nameOf))
      for (const entry of entries) if (!known.has(nameOf(entry))) await this.store.add({ entry }, [])
      this.#sent = entries[PAGE_ENTRIES - 1]?.sequence ?? latest
    }
  }

  /** Brings the workspace the revocations of what it has issued, so that it stops renewing those links. */
  async takeInOwn(latest: number): Promise<void> {
    while (this.#read < latest) {
      const hasIssued = this.#workspace.store.agents.latestCreated() > 0
      const entries = hasIssued ? await this.store.entries(this.#read, latest, 0, PAGE_ENTRIES) : []
      this.#takeIn(issuedHere(this.#workspace, entries))
      this.#read = entries[PAGE_ENTRIES - 1]?.sequence ?? latest
    }
  }

  /** The workspace decides, so it must know up to when the shared store may have forgotten. */
  async prune(): Promise<void> {
    noteForgotten(this.#workspace.store, await this.store.prune(this.#workspace.now()))
  }

  #takeIn(entries: readonly RevocationEntry[]): void {
    const unknown = entries.filter((entry) => !this.#own.find(entry))
    if (unknown.length === 0) return
    this.#workspace.store.db.transaction(() => takeIn(this.#workspace, unknown, 'Revoked at the service'))
  }
}

const nameOf = ({ kind, target, claim = '' }: RevocationEntry): string => `${kind} ${target} ${claim}`
