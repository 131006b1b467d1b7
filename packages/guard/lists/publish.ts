import type { PrivateKey } from '../../core/keys.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import { type Edition, PAGE_ENTRIES, signPage } from '../../core/revocation-list.js'
import type { RevocationLog } from '../../store/service-store.js'

export interface SignedPage {
  /** With its line end. */
  readonly text: string
  readonly through: number
}

/** The time is read first: all that was revoked by then is in the edition. */
export async function editionOf(log: RevocationLog, issued: number, ttl: number): Promise<Edition> {
  return { ...(await log.head()), issued, expires: issued + ttl }
}

/** Entries are left out once what they revoke has expired, by any clock that the edition is good for. */
export async function pageOf(
  log: RevocationLog,
  key: PrivateKey,
  edition: Edition,
  after: number,
): Promise<SignedPage> {
  const entries = await log.entries(after, edition.latest, edition.issued - CLOCK_SKEW_SECONDS, PAGE_ENTRIES)
  const through = entries[PAGE_ENTRIES - 1]?.sequence ?? edition.latest
  return { text: `${signPage(key, { ...edition, after, through, entries })}\n`, through }
}

/** All the pages above `after`. There is always one, which says that nothing is missing. */
export async function listOf(log: RevocationLog, key: PrivateKey, edition: Edition, after = 0): Promise<string> {
  let page = await pageOf(log, key, edition, Math.min(after, edition.latest))
  let { text } = page
  while (page.through < edition.latest) {
    page = await pageOf(log, key, edition, page.through)
    text += page.text
  }
  return text
}
