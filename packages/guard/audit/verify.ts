import { CapchainError } from '../../core/errors.js'
import { type Archive, summaryOf } from '../../store/audit-archive.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { type Line, oldestFirst } from '../../store/audit-read.js'
import type { PostgresDecisions } from '../../store/postgres-decisions.js'
import type { Store } from '../../store/store.js'
import type { Workspace } from '../workspace/workspace.js'
import { AuditChecker, type AuditFault, type AuditReport, type CheckOptions, cut } from './checker.js'
import { AuditTrust } from './trust.js'

interface VerifyOptions extends CheckOptions {
  /** Told the entry that was reached, every few hundred. */
  readonly onProgress?: ((sequence: number) => void) | undefined
}

/**
 * Checks the workspace's own log, with its archives and all that a search relies on. It changes nothing.
 *
 * @example
 * ```js
 * assert.equal(verifyStoredAudit(guard.workspace).intact, true)
 * ```
 */
export function verifyStoredAudit(
  workspace: Workspace,
  options: VerifyOptions = {},
  trust = AuditTrust.ownKeysOf(workspace),
): AuditReport {
  const { db, audit } = workspace.store
  const { after = 0, onProgress } = options
  const head = audit.head().sequence
  const checker = new AuditChecker(trust, options)
  let fault: AuditFault | undefined
  let reached = after
  try {
    for (const { lines, archive } of oldestFirst(db, { after, before: Number.MAX_SAFE_INTEGER })) {
      const span: Span = {}
      const summary = summaryOf(checked(lines, checker, span))
      if (archive && archive.first > after) fault ??= faultOfListing(archive, { ...span, summary })
      if (!checker.wantsMore) break
      reached = archive?.last ?? span.last ?? reached
      onProgress?.(reached)
    }
  } catch (error) {
    if (!(error instanceof CapchainError) || error.code !== 'missing_archive') throw error
    fault ??= { kind: 'dropped', sequence: reached + 1, reason: error.message, suggestion: error.suggestion }
  }
  return checker.finish((last) => fault ?? faultOfTail(last?.sequence ?? after, head) ?? faultOfIndex(workspace.store))
}

const faultOfTail = (last: number, head: number): AuditFault | undefined =>
  last < head ? cut(last + 1, head) : undefined

type Span = { first?: number; last?: number }

/** The sound records among the lines, one at a time. `span` gets the first's number and the last's. */
function* checked(lines: Iterable<Line>, checker: AuditChecker, span: Span): Generator<AuditRecord> {
  for (const { text, sequence } of lines) {
    const record = checker.add(text, sequence)
    if (!record) continue
    span.first ??= record.sequence
    span.last = record.sequence
    yield record
  }
}

function faultOfListing({ first, last, summary }: Archive, found: Partial<Archive>): AuditFault | undefined {
  if (found.first === first && found.last === last && found.summary === summary) return undefined
  return {
    kind: 'changed',
    sequence: first,
    reason: `The archive of entries ${first} to ${last} is not as it is listed`,
  }
}

/** An index that lacks an entry would hide it from a search. */
function faultOfIndex({ db, audit }: Store): AuditFault | undefined {
  const finding = db.checkIntegrity('audit')
  if (finding === 'ok') return undefined
  const sequence = audit.sequenceAtRow(Number(/row (\d+)/.exec(finding)?.[1] ?? 1)) ?? 1
  return {
    kind: 'changed',
    sequence,
    reason: `The index that search reads was changed at entry ${sequence}: ${finding}`,
  }
}

/** Checks the replicas' log, which each signs in turn with its own audit key. */
export async function verifySharedAudit(
  log: PostgresDecisions,
  trust: AuditTrust,
  options: VerifyOptions = {},
): Promise<AuditReport> {
  const { after = 0, onProgress } = options
  const head = (await log.head()).sequence
  const checker = new AuditChecker(trust, options)
  for await (const { lines } of log.pages({ after, before: Number.MAX_SAFE_INTEGER }, 'oldest first')) {
    const last = [...checked(lines, checker, {})].at(-1)
    if (!checker.wantsMore) break
    if (last) onProgress?.(last.sequence)
  }
  return checker.finish((last) => faultOfTail(last?.sequence ?? after, head))
}

/** Checks an export's lines with public keys alone. */
export async function verifyExportedAudit(
  lines: AsyncIterable<string> | Iterable<string>,
  trust: AuditTrust,
  options: VerifyOptions = {},
): Promise<AuditReport> {
  const checker = new AuditChecker(trust, options)
  for await (const line of lines) {
    const record = line.trim() === '' ? undefined : checker.add(line.trim())
    if (!checker.wantsMore) break
    if (record && record.sequence % 256 === 0) options.onProgress?.(record.sequence)
  }
  return checker.finish((last) => faultOfEnding(last, trust, options.after ?? 0))
}

/** An export ends in a checkpoint that says so, which covers all of it and shows a cut. */
function faultOfEnding(last: AuditRecord | undefined, trust: AuditTrust, after: number): AuditFault | undefined {
  const sequence = (last?.sequence ?? after) + 1
  const checkpoint = last?.checkpoint
  if (checkpoint?.next !== 0) {
    const state = last
      ? `is cut short: entry ${sequence} and any after it were dropped`
      : 'is empty, so it proves nothing'
    return { kind: 'cut', sequence, reason: `The export ${state}` }
  }
  if (checkpoint.mlDsa !== undefined || trust.mlDsaKeyOf(checkpoint.key) === undefined) return undefined
  const suggestion = 'If it is older than that key, take the ML-DSA key out of a copy of the trust file.'
  return { kind: 'unsigned', sequence: after + 1, reason: 'The export lacks its ML-DSA signature', suggestion }
}
