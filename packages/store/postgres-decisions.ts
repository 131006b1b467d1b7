import type { RevocationEntry } from '../core/format/revocation-entry.js'
import type { Charge } from '../core/verify/ledger.js'
import type { AuditEntry, AuditRecord, Checkpoint } from './audit-entry.js'
import { FIRST_PREVIOUS, withField } from './audit-line.js'
import { type AuditWriter, chainEntry, type Head } from './audit-log.js'
import { type Line, type Page, type Range, recordOf } from './audit-read.js'
import { type AuditFilter, matcherOf, rangeOf } from './audit-search.js'
import { Batcher } from './batcher.js'
import type { PostgresConnection, Query } from './postgres-connection.js'
import type { DecisionReads, DecisionWork, SharedDecisions } from './shared-decisions.js'

export const DECISION_TABLES = `
  CREATE TABLE capchain_audit (sequence bigint PRIMARY KEY, entry text NOT NULL);
  CREATE TABLE capchain_audit_head (sequence bigint NOT NULL, hash text NOT NULL, due bigint NOT NULL);
  INSERT INTO capchain_audit_head VALUES (0, '${FIRST_PREVIOUS}', 1)`

const HEAD = 'SELECT sequence, hash, due FROM capchain_audit_head'
const READ = `SELECT
  (SELECT forgotten_until FROM capchain_log) AS "forgottenUntil",
  (SELECT json_object_agg(account, used) FROM capchain_accounts WHERE account = ANY ($1)) AS used,
  (SELECT json_strip_nulls(json_agg(r)) FROM (
    SELECT kind, target, claim, expires FROM capchain_revocations WHERE target = ANY ($2)) AS r) AS revoked`
const WRITE = `WITH spent AS (
    INSERT INTO capchain_accounts AS a SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[])
    ON CONFLICT (account) DO UPDATE SET used = a.used + excluded.used,
      expires = CASE WHEN a.expires IS NOT NULL AND excluded.expires IS NOT NULL THEN greatest(a.expires, excluded.expires) END
  ), logged AS (
    INSERT INTO capchain_audit SELECT $4 + place, entry FROM json_array_elements_text($5) WITH ORDINALITY AS e (entry, place)
  )
  UPDATE capchain_audit_head SET sequence = $6, hash = $7, due = $8`
const PAGE_ENTRIES = 500

interface Job extends DecisionReads {
  readonly work: DecisionWork<unknown>
}

interface Read {
  readonly used?: Record<string, number>
  readonly revoked?: RevocationEntry[]
  readonly forgottenUntil: number
}

type Order = 'oldest first' | 'newest first'

/** Replicas take turns on the head of the log, which makes its chain whole and every budget exact. */
export class PostgresDecisions implements SharedDecisions {
  readonly #db: PostgresConnection
  readonly #commits = new Batcher<Job>((jobs) => this.#db.transaction((query) => runAll(query, jobs)))

  constructor(db: PostgresConnection) {
    this.#db = db
  }

  transaction<Result>(reads: DecisionReads, work: DecisionWork<Result>): Promise<Result> {
    return this.#commits.add({ ...reads, work })
  }

  async head(): Promise<Head> {
    return (await this.#db.query<Head>(HEAD))[0] as Head
  }

  /** The lines in a range, in flat memory. */
  async *pages({ after, before }: Range, order: Order): AsyncGenerator<Page> {
    const isAscending = order === 'oldest first'
    const sql = `SELECT sequence, entry AS text FROM capchain_audit WHERE $1 < sequence AND sequence < $2
      ORDER BY sequence ${isAscending ? 'ASC' : 'DESC'} LIMIT ${PAGE_ENTRIES}`
    for (let range = [after, before]; ; ) {
      const lines = await this.#db.query<Line>(sql, ...range)
      yield { lines }
      const last = lines[PAGE_ENTRIES - 1]?.sequence
      if (last === undefined) return
      range = isAscending ? [last, before] : [after, last]
    }
  }

  async *scan(filter: AuditFilter, order: Order): AsyncGenerator<AuditRecord> {
    const matches = matcherOf(filter)
    for await (const { lines } of this.pages(rangeOf(filter), order)) yield* [...lines].map(recordOf).filter(matches)
  }
}

async function runAll(query: Query, jobs: readonly Job[]): Promise<unknown[]> {
  const head = (await query<Head>(`${HEAD} FOR UPDATE`))[0] as Head
  // In a statement of its own, which sees all that was committed while this one waited for the lock.
  const accounts = new Set(jobs.flatMap(({ charges }) => charges.map(({ account }) => account)))
  const targets = new Set(jobs.flatMap((job) => job.targets))
  const { used = {}, revoked = [], forgottenUntil } = (await query<Read>(READ, [...accounts], [...targets]))[0] as Read
  const writer = { ledger: new PendingLedger(used), audit: new PendingLog(head) }
  const results = jobs.map(({ targets, work }) =>
    work(writer, { forgottenUntil, revoked: revoked.filter(({ target }) => targets.includes(target)) }),
  )
  const spent = [...writer.ledger.spent.values()]
  // An account that never expires has NULL for its expiry.
  const columns = (['account', 'uses', 'expires'] as const).map((name) =>
    spent.map((each) => (each[name] === Number.POSITIVE_INFINITY ? null : each[name])),
  )
  const { lines, head: last } = writer.audit
  await query(WRITE, ...columns, head.sequence, JSON.stringify(lines), last.sequence, last.hash, last.due)
  return results
}

/** What the jobs of one transaction have spent so far. */
class PendingLedger {
  readonly spent = new Map<string, { readonly account: string; readonly uses: number; readonly expires: number }>()
  readonly #before: ReadonlyMap<string, number>

  constructor(used: Record<string, number>) {
    this.#before = new Map(Object.entries(used))
  }

  spend(charges: readonly Charge[]): Charge | undefined {
    const usesOf = (account: string): number => this.spent.get(account)?.uses ?? 0
    const usedUp = charges.find(({ account, limit }) => (this.#before.get(account) ?? 0) + usesOf(account) >= limit)
    if (usedUp) return usedUp
    // Two links of one call may share an account, which is still one use.
    for (const [account, { expires }] of new Map(charges.map((charge) => [charge.account, charge]))) {
      const latest = Math.max(expires, this.spent.get(account)?.expires ?? 0)
      this.spent.set(account, { account, uses: usesOf(account) + 1, expires: latest })
    }
    return undefined
  }
}

/** What they have recorded so far. */
class PendingLog implements AuditWriter {
  readonly lines: string[] = []
  head: Head

  constructor(head: Head) {
    this.head = head
  }

  append(entry: AuditEntry, lineage: readonly string[]): { key: string; head: Head } {
    const { key, line, head } = chainEntry(this.head, entry, lineage)
    this.lines.push(line)
    this.head = head
    return { key, head }
  }

  setCheckpoint(_: number, checkpoint: Checkpoint): void {
    this.lines.push(withField(this.lines.pop() as string, 'checkpoint', JSON.stringify(checkpoint)))
    this.head = { ...this.head, due: checkpoint.next }
  }
}
