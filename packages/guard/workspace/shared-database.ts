import { type Clock, toSeconds } from '../../core/duration.js'
import type { PostgresStore } from '../../store/postgres.js'
import { endpointsOf } from '../../store/postgres-url.js'
import type { SharedDecisions } from '../../store/shared-decisions.js'

const PRUNE_SECONDS = 3600

/** The PostgreSQL database of a guard that is one of several replicas. It is opened on first use, and again after a failure. */
export class SharedDatabase implements SharedDecisions {
  readonly #url: string
  readonly #clock: Clock
  #opening: Promise<PostgresStore> | undefined
  #pruned = 0

  constructor(url: string, clock: Clock) {
    // A mistake in the URL shows at once.
    endpointsOf(url)
    this.#url = url
    this.#clock = clock
  }

  open(): Promise<PostgresStore> {
    this.#opening ??= this.#connect().catch((error) => {
      this.#opening = undefined
      throw error
    })
    return this.#opening
  }

  readonly transaction: SharedDecisions['transaction'] = async (reads, work) => {
    const store = await this.open()
    const now = toSeconds(this.#clock())
    if (Math.abs(now - this.#pruned) >= PRUNE_SECONDS) {
      this.#pruned = now
      // No service need run on this database to tidy it. A failure shows in the calls too.
      store.prune(now).catch(() => {})
    }
    return store.decisions.transaction(reads, work)
  }

  async close(): Promise<void> {
    await this.#opening?.then((store) => store.close()).catch(() => {})
  }

  async #connect(): Promise<PostgresStore> {
    const store = new (await import('../../store/postgres.js')).PostgresStore(this.#url)
    try {
      await store.setUpTables()
      return store
    } catch (error) {
      await store.close()
      throw error
    }
  }
}
