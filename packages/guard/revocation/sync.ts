import { type PublicKey, publicKeyBytes } from '../../core/crypto/keys.js'
import { keysFor } from '../../core/crypto/trust.js'
import { CapchainError } from '../../core/errors.js'
import { type ListCursor, withoutQuery } from '../../core/format/list-cursor.js'
import type { Page } from '../../core/format/revocation-list.js'
import { pull, repeat, type Subscriber, type Watching, watch } from '../../list-client/pull.js'
import { isService, sourceOf } from '../../list-client/source.js'
import { prune } from '../../store/prune.js'
import { StoredLog } from '../../store/revocation-log.js'
import type { Workspace } from '../workspace/workspace.js'
import { deliverSoon } from './background.js'
import { revokeAfterMissedLists } from './missed.js'
import { flush } from './outbox.js'
import { takeIn } from './take-in.js'

/** Which list to take in. By default, the one that the workspace follows. */
export interface SyncOptions {
  /** A file or a URL. By default, the source that is followed. */
  readonly from?: string | undefined
  /** By default the followed source's, or else any that the workspace trusts. */
  readonly publisher?: PublicKey | undefined
  readonly signal?: AbortSignal | undefined
}

/** What one sync took in. */
export interface Synced {
  readonly source: string
  readonly publisher: PublicKey
  readonly sequence: number
  /** Seconds since 1970. */
  readonly expires: number
  readonly added: number
}

const QUEUE_POLL_MS = 200

/**
 * Takes in a list once.
 *
 * @example
 * ```js
 * const { added } = await sync(guard.workspace, { from: 'list.txt', publisher })
 * ```
 */
export async function sync(workspace: Workspace, options: SyncOptions = {}): Promise<Synced> {
  const copy = new WorkspaceCopy(workspace, options)
  const { publisher, latest, expires } = await pull(copy.source, copy, { signal: options.signal })
  return { source: copy.source, publisher, sequence: latest, expires, added: copy.added }
}

/**
 * From now on the workspace refuses every call while its list from there is out of date. So the source must work.
 *
 * @example
 * ```js
 * await follow(guard.workspace, { from: 'https://revocations.example', publisher })
 * ```
 */
export async function follow(workspace: Workspace, options: SyncOptions & { readonly from: string }): Promise<Synced> {
  const synced = await sync(workspace, options)
  const { store } = workspace
  store.db.transaction(() => {
    recordSource(workspace, 'follow', synced.source, `Follows the revocations of ${synced.publisher}`)
    new StoredLog(store).follow(synced.source, synced.publisher)
    store.revocations.noteSync(workspace.now())
  })
  return synced
}

/** Returns the source that was followed. What came from it stays revoked. */
export function unfollow(workspace: Workspace): string | undefined {
  const { store } = workspace
  return store.db.transaction(() => {
    const source = store.revocations.followed()?.source
    if (source) recordSource(workspace, 'unfollow', source, 'No longer follows its revocations')
    new StoredLog(store).unfollow()
    return source
  })
}

const recordSource = (workspace: Workspace, action: string, source: string, reason: string): string =>
  workspace.record({ event: 'operator', decision: 'allow', action, resource: withoutQuery(source), reason })

/**
 * Takes in each change as it is published, and sends each local one, until the signal aborts.
 *
 * @example
 * ```js
 * const stop = new AbortController()
 * const syncing = keepInSync(guard.workspace, { signal: stop.signal, onError: console.error })
 * ```
 */
export function keepInSync(workspace: Workspace, options: SyncOptions & Watching): Promise<unknown> {
  // This throws for a wrong source, which retrying would only hide.
  new WorkspaceCopy(workspace, options)
  const chores = [() => watchUntilMoved(workspace, options), () => flush(workspace)]
  return Promise.all(chores.map((chore) => repeat(options, QUEUE_POLL_MS, chore)))
}

/** Returns when the workspace follows another source or publisher, or none: the last must not go on revoking. */
async function watchUntilMoved(workspace: Workspace, options: SyncOptions & Watching): Promise<void> {
  const { revocations } = workspace.store
  const first = revocations.followed()
  if (!first && options.from === undefined) return
  const copy = new WorkspaceCopy(workspace, options)
  const moved = new AbortController()
  const watching = { ...options, signal: AbortSignal.any([options.signal, moved.signal]) }
  const look = async (): Promise<void> => {
    const now = revocations.followed()
    if (now?.source !== first?.source || now?.publisher !== first?.publisher) moved.abort()
  }
  await Promise.all([watch(copy.source, copy, watching), repeat(watching, QUEUE_POLL_MS, look)])
}

class WorkspaceCopy implements Subscriber {
  readonly source: string
  readonly publisher: PublicKey | undefined
  readonly renewsLinks = true
  added = 0
  readonly #workspace: Workspace
  readonly #log: StoredLog

  constructor(workspace: Workspace, { from, publisher }: SyncOptions) {
    const followed = workspace.store.revocations.followed()
    const source = from === undefined ? followed?.source : sourceOf(from)
    if (source === undefined) {
      const suggestion = 'Give --from FILE_OR_URL, or first run: capchain revocations follow URL --publisher KEY'
      throw new CapchainError('no_source', 'This workspace follows no revocation list', suggestion)
    }
    if (publisher !== undefined) publicKeyBytes(publisher)
    this.source = source
    this.publisher = publisher ?? (source === followed?.source ? followed.publisher : undefined)
    this.#workspace = workspace
    this.#log = new StoredLog(workspace.store)
  }

  /** A key that is revoked, or whose trust has run out, is refused even if it was named. */
  trusts(publisher: PublicKey): boolean {
    const { revocations } = this.#workspace.store
    const until = keysFor(this.#workspace.trust(), 'publisher').get(publisher)
    const isNamed = publisher === this.publisher || publisher === revocations.followed()?.publisher
    return !revocations.hasKey(publisher) && (until === undefined ? isNamed : this.now() < until)
  }

  cursorOf(publisher: PublicKey): ListCursor | undefined {
    return this.#log.cursorOf(publisher)
  }

  now(): number {
    return this.#workspace.now()
  }

  take(page: Page, cursor: ListCursor): void {
    const { entries, publisher, latest } = page
    const workspace = this.#workspace
    const { store } = workspace
    store.db.transaction(() => {
      const added = takeIn(workspace, entries, `Listed by ${publisher}, in list ${latest}`)
      const followed = store.revocations.followed()
      if (followed?.publisher === publisher && isService(followed.source)) {
        revokeAfterMissedLists(workspace, page)
        // A new log may have been restored from a backup, and lack what was delivered to the last.
        if (followed.log !== page.log) {
          this.#log.queueAgain()
          deliverSoon(workspace)
        }
      }
      this.#log.setCursor(publisher, cursor, this.now())
      // A long first sync must not look stalled to the hook, which would start another.
      if (cursor.sequence < latest) store.revocations.noteSync(this.now())
      this.added += added
    })
    prune(store, this.now())
  }
}
