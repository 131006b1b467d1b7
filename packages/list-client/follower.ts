import { type PublicKey, publicKeyBytes, type Signer } from '../core/crypto/keys.js'
import { type Clock, toSeconds } from '../core/duration.js'
import type { Person } from '../core/format/link.js'
import { assertCurrent, type ListCursor } from '../core/format/list-cursor.js'
import type { RevocationEntry } from '../core/format/revocation-entry.js'
import { advance } from '../core/format/revocation-list.js'
import { type RevocationRequest, readRevocation, signRevocation } from '../core/format/signed-revocation.js'
import { CLOCK_SKEW_SECONDS } from '../core/limits.js'
import { signPersonRevocation, withPersonEntry } from '../core/mint/person-revocation.js'
import { LinkTable } from '../core/verify/link-table.js'
import { RevocationIndex } from '../core/verify/revocations.js'
import { type Delivery, NO_SERVICE, type OutboxItem, queuedBy, sendAll } from './delivery.js'
import { pull, repeat, type Subscriber, watch } from './pull.js'
import { isService, isUnreachable, sourceOf } from './source.js'

/** Whose list to trust, and how to follow it. */
export interface FollowOptions {
  /** The key that signs the list. `capchain serve` prints it. */
  readonly publisher: PublicKey
  /** An earlier run's `seen`. A list that is older than that is refused. */
  readonly seen?: ListCursor | undefined
  /** Hears of each failure to reach the service. It is tried again regardless. */
  readonly onError?: ((error: unknown) => void) | undefined
  readonly clock?: Clock | undefined
}

const QUEUE_POLL_MS = 1000
const REMEDY = 'It is being fetched again. Check that its source can be reached.'

/**
 * Revocations for a `Verifier` that keep themselves up to date until `close`. If the source is down at the start,
 * calls are refused until it is back; any other fault, such as the wrong publisher, throws.
 *
 * @example
 * ```js
 * const revocations = await followRevocations('https://revocations.example', { publisher })
 * const checker = new Verifier({ trust: [root.publicKey], revocations })
 * ```
 */
export async function followRevocations(source: string, options: FollowOptions): Promise<RevocationFollower> {
  const follower = new RevocationFollower(source, options)
  await follower.start()
  return follower
}

/** A list that is kept current in memory. Give it to a `Verifier` as its `revocations`. */
export class RevocationFollower extends RevocationIndex {
  readonly #source: string
  readonly #options: FollowOptions
  readonly #queue = new Set<OutboxItem>()
  readonly #stop = new AbortController()
  #cursor: ListCursor | undefined

  constructor(source: string, options: FollowOptions) {
    super(new LinkTable())
    publicKeyBytes(options?.publisher)
    this.#source = sourceOf(source)
    this.#options = options
  }

  /** How far the list has been read. */
  get seen(): ListCursor | undefined {
    return this.#cursor ?? this.#options.seen
  }

  /** How many revocations the service does not have yet. They are lost if the process ends. */
  get queued(): number {
    return this.#queue.size
  }

  assertFresh(now: number): void {
    assertCurrent(this.#cursor, this.#source, now, REMEDY)
  }

  /** Holds here at once, and is sent until the service has it. Throws if the signer has no right to it. */
  async revoke(signer: Signer, request: RevocationRequest | { readonly person: Person }): Promise<Delivery> {
    const { clock = Date.now } = this.#options
    const statement = await ('person' in request
      ? signPersonRevocation(signer, request.person, { clock })
      : signRevocation(signer, request))
    this.#add(withPersonEntry(readRevocation(statement), toSeconds(clock())).entry)
    if (!isService(this.#source)) return NO_SERVICE
    let delivery: Delivery | undefined
    const item: OutboxItem = {
      statement,
      setDelivery: (state) => {
        delivery = { state }
        this.#queue.delete(item)
      },
    }
    const failure = await sendAll(this.#source, [item]).catch(queuedBy)
    if (!delivery) this.#queue.add(item)
    return (delivery ?? failure) as Delivery
  }

  /** Stops following. The list then expires, and with it every check. */
  close(): void {
    this.#stop.abort()
  }

  /** `followRevocations` calls this. */
  async start(): Promise<void> {
    const { publisher, seen, onError, clock = Date.now } = this.#options
    const subscriber: Subscriber = {
      publisher,
      now: () => toSeconds(clock()),
      trusts: (key) => !this.hasKey(key),
      cursorOf: () => this.#cursor,
      take: (page, cursor) => {
        // The earlier run's entries are gone, so its cursor only says what is too old.
        if (seen && !this.#cursor?.expires)
          advance(seen, { ...page, after: 0 }, subscriber.now(), isService(this.#source))
        for (const entry of page.entries) this.#add(entry)
        this.#cursor = cursor
      },
    }
    await pull(this.#source, subscriber).catch((error) => {
      if (!isUnreachable(error)) throw error
      onError?.(error)
    })
    const watching = { signal: this.#stop.signal, onError }
    void watch(this.#source, subscriber, watching)
    void repeat(watching, QUEUE_POLL_MS, () => sendAll(this.#source, this.#queue))
  }

  #add(entry: RevocationEntry): void {
    // A link that expired this long before the list was issued is expired on every clock that accepts the list.
    this.apply(entry, (this.#cursor?.issued ?? 0) - CLOCK_SKEW_SECONDS)
  }
}
