import { setTimeout as sleep } from 'node:timers/promises'
import type { PublicKey } from '../core/crypto/keys.js'
import { malformed } from '../core/errors.js'
import { assertCurrent, type ListCursor } from '../core/format/list-cursor.js'
import { advance, type Page, verifyPage, withheld } from '../core/format/revocation-list.js'
import { CLOCK_SKEW_SECONDS } from '../core/limits.js'
import { isService, linesOf, type Reading } from './source.js'

/** Whoever keeps a copy of a list: a workspace, or a verifier in memory. */
export interface Subscriber {
  /** The publisher that is expected, if one is. Knowing it lets a service send only a delta. */
  readonly publisher: PublicKey | undefined
  /** An issuer also needs the entries for expired links, or it would renew a link that was revoked. */
  readonly renewsLinks?: boolean
  trusts(publisher: PublicKey): boolean
  cursorOf(publisher: PublicKey): ListCursor | undefined
  /** Keeps the entries and the cursor, both or neither. */
  take(page: Page, cursor: ListCursor): void
  /** In seconds. */
  now(): number
}

export interface Watching {
  readonly signal: AbortSignal
  readonly onError?: ((error: unknown) => void) | undefined
}

const FIRST_RETRY_MS = 100
const LAST_RETRY_MS = 4000
const STATIC_POLL_MS = 5000

/** Takes in the source's pages. Throws unless they reach the list's end and that is still in date. */
export async function pull(source: string, subscriber: Subscriber, reading: Omit<Reading, 'from'> = {}): Promise<Page> {
  let { publisher } = subscriber
  // The cursor is read once, so that another process which syncs meanwhile does not make this answer look old.
  let cursor = publisher === undefined ? undefined : subscriber.cursorOf(publisher)
  // A list that was read under a clock which has since gone back left out links that are now live again.
  const isAhead = ({ issued }: ListCursor): boolean => issued > subscriber.now() + CLOCK_SKEW_SECONDS
  const delta = cursor && !isAhead(cursor) ? { log: cursor.log, after: cursor.sequence } : undefined
  let page: Page | undefined
  for await (const line of linesOf(source, {
    ...reading,
    from: delta ?? (subscriber.renewsLinks ? { after: 0 } : {}),
  })) {
    const isWhole = !page && !delta
    page = verifyPage(line, (signer) => signer === (publisher ?? signer) && subscriber.trusts(signer))
    publisher = page.publisher
    cursor ??= subscriber.cursorOf(publisher)
    if (cursor && !isWhole && isAhead(cursor))
      assertCurrent(cursor, source, subscriber.now(), 'It is read again from its start.')
    const seen = cursor && isAhead(cursor) ? { ...cursor, issued: 0, expires: 0 } : cursor
    cursor = advance(seen, page, subscriber.now(), isService(source))
    subscriber.take(page, cursor)
  }
  if (!page) throw malformed('The source holds no revocation list')
  if (page.through < page.latest) throw withheld(page.through, page.latest)
  assertCurrent(page, source, subscriber.now(), 'Its entries were taken in. Get a newer list from its publisher.')
  return page
}

/** Keeps the subscriber up to date until the signal aborts. */
export function watch(source: string, subscriber: Subscriber, watching: Watching): Promise<void> {
  const { signal } = watching
  return repeat(watching, isService(source) ? FIRST_RETRY_MS : STATIC_POLL_MS, async (succeeded) => {
    // A plain request first, as a proxy that buffers would hold back the whole of a stream.
    await pull(source, subscriber, { signal })
    succeeded()
    if (isService(source)) await pull(source, subscriber, { signal, watch: true })
  })
}

/** After a failure it waits longer each time, and by chance, so that those who lost one service return apart. */
export async function repeat(
  { signal, onError }: Watching,
  pauseMs: number,
  work: (succeeded: () => void) => Promise<unknown>,
): Promise<void> {
  let wait = pauseMs
  const succeeded = (): void => {
    wait = pauseMs
  }
  while (!signal.aborted) {
    await work(succeeded).then(succeeded, (error) => {
      wait = Math.min(2 * wait, Math.max(pauseMs, LAST_RETRY_MS))
      if (!signal.aborted) onError?.(error)
    })
    await sleep(wait * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {})
  }
}
