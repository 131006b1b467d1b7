import type { RevocationEntry } from '../core/format/revocation-entry.js'
import type { Charge } from '../core/verify/ledger.js'
import type { AuditWriter } from './audit-log.js'

/** What a decision writes to, inside its transaction. */
export interface DecisionWriter {
  readonly ledger: { spend(charges: readonly Charge[]): Charge | undefined }
  readonly audit: AuditWriter
}

/** What a decision will read. It is fetched beforehand, so that the decision itself waits for nothing. */
export interface DecisionReads {
  readonly charges: readonly Charge[]
  /** The ids and keys of the caller's links. */
  readonly targets: readonly string[]
}

/** What the other replicas know, and this one may not. */
export interface SharedNews {
  /** The service's entries for the targets. */
  readonly revoked: readonly RevocationEntry[]
  /** The latest expiry of a link whose revocation or spending may have been forgotten. */
  readonly forgottenUntil: number
}

export type DecisionWork<Result> = (writer: DecisionWriter, news: SharedNews) => Result

/** The budgets, nonces and log of decisions that replicas share. */
export interface SharedDecisions {
  /** Resolves once what `work` wrote is durable. */
  transaction<Result>(reads: DecisionReads, work: DecisionWork<Result>): Promise<Result>
}
