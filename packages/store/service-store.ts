import type { RevocationEntry } from '../core/format/revocation-entry.js'
import type { ListHeader } from '../core/format/revocation-list.js'
import type { SignedRevocation } from '../core/format/signed-revocation.js'
import type { Charge } from '../core/verify/ledger.js'

/** How long after a link expires its issuer, having been away, can still learn that it was revoked. */
export const NOTICE_SECONDS = 30 * 86_400
/** A log that others follow keeps an entry a day longer than that, as its replicas' clocks may differ. */
export const LOG_MEMORY_SECONDS = NOTICE_SECONDS + 86_400

type Awaitable<Value> = Value | Promise<Value>

export type Head = Pick<ListHeader, 'log' | 'latest'>

export interface Logged extends RevocationEntry {
  readonly sequence: number
}

/** Entries, numbered from 1 with no gap, in the order in which they became durable. */
export interface RevocationLog {
  head(): Awaitable<Head>
  /** Those above `after` and up to `through` that outlast `liveAt`, in order. */
  entries(after: number, through: number, liveAt: number, limit: number): Awaitable<Logged[]>
}

/** What the service keeps. A write is durable when it returns, and one that throws has changed nothing. */
export interface ServiceStore extends RevocationLog {
  /** Returns false, and spends nothing, if the entry was there already. Throws `budget_spent` if a quota is. */
  add(statement: SignedRevocation, quotas: readonly Charge[]): Awaitable<boolean>
  /** The entries for these links' ids and keys. */
  lookUp(targets: readonly string[]): Awaitable<RevocationEntry[]>
}
