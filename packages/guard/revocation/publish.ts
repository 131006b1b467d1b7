import type { PrivateKey } from '../../core/crypto/keys.js'
import { type ListHeader, PAGE_ENTRIES, signPage } from '../../core/format/revocation-list.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import type { RevocationLog } from '../../store/service-store.js'

export interface Range {
  readonly after: number
  /** For a reader that has read this log before. */
  readonly isDelta: boolean
}

export interface SignedPage {
  /** With its line end. */
  readonly text: string
  readonly through: number
}

/** The time is read first: so the list holds all that was revoked by the time that it states. */
export async function listHeader(log: RevocationLog, issued: number, ttl: number): Promise<ListHeader> {
  return { ...(await log.head()), issued, expires: issued + ttl }
}

/**
 * A whole list leaves out what has expired by any clock that it is good for. A delta holds all that the log still
 * has, as an issuer that was away must hear of a revoked link before it renews that link.
 */
export async function pageOf(
  log: RevocationLog,
  key: PrivateKey,
  header: ListHeader,
  { after, isDelta }: Range,
): Promise<SignedPage> {
  const liveAt = isDelta ? 0 : header.issued - CLOCK_SKEW_SECONDS
  const entries = await log.entries(after, header.latest, liveAt, PAGE_ENTRIES)
  const through = entries[PAGE_ENTRIES - 1]?.sequence ?? header.latest
  return { text: `${signPage(key, { ...header, after, through, entries })}\n`, through }
}

/** The whole list, or the delta above `after`. There is always one page, which says that nothing is missing. */
export async function listOf(log: RevocationLog, key: PrivateKey, header: ListHeader, after?: number): Promise<string> {
  let list = ''
  let written = Math.min(after ?? 0, header.latest)
  do {
    const { text, through } = await pageOf(log, key, header, { after: written, isDelta: after !== undefined })
    list += text
    written = through
  } while (written < header.latest)
  return list
}
