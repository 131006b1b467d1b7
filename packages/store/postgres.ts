import type { PublicKey } from '../core/crypto/keys.js'
import { CapchainError } from '../core/errors.js'
import type { RevocationEntry } from '../core/format/revocation-entry.js'
import { type Charge, usedUp } from '../core/verify/ledger.js'
import { tooNew } from './file-fault.js'
import { type Horizon, moveHorizon } from './horizon.js'
import { PostgresConnection, type Query } from './postgres-connection.js'
import { DECISION_TABLES, PostgresDecisions } from './postgres-decisions.js'
import { newLogName } from './revocation-log.js'
import { type Head, LOG_MEMORY_SECONDS, type Logged, type ServiceStore } from './service-store.js'

/** `MIGRATIONS[n]` takes the database from version n to n + 1. A released one never changes. */
const MIGRATIONS = [
  `
  CREATE TABLE IF NOT EXISTS capchain_log (
    version integer NOT NULL, log text NOT NULL, publisher text NOT NULL, latest bigint NOT NULL
  );
  CREATE TABLE IF NOT EXISTS capchain_revocations (
    sequence bigint PRIMARY KEY, kind text NOT NULL, target text NOT NULL, claim text, expires bigint
  );
  CREATE INDEX IF NOT EXISTS capchain_revocations_by_target ON capchain_revocations (target);
  CREATE TABLE IF NOT EXISTS capchain_accounts (account text PRIMARY KEY, used bigint NOT NULL, expires bigint NOT NULL)`,
  `ALTER TABLE capchain_log ADD horizon bigint, ADD read_at bigint, ADD forgotten_until bigint NOT NULL DEFAULT 0;
  ALTER TABLE capchain_accounts ALTER expires DROP NOT NULL`,
  DECISION_TABLES,
]

const NO_PUBLISHER = ''
const COLUMNS = 'sequence, kind, target, claim, expires'

/** The store that several replicas share. */
export class PostgresStore implements ServiceStore {
  readonly decisions: PostgresDecisions
  readonly #db: PostgresConnection

  constructor(url: string) {
    this.#db = new PostgresConnection(url)
    this.decisions = new PostgresDecisions(this.#db)
  }

  /** For a replica that decides calls, and publishes no list. */
  async setUpTables(): Promise<void> {
    await this.#db.transaction(migrate)
  }

  /** Makes the tables. Verifiers trust one key, so a replica must hold the one that the log was last signed with. */
  setUp(publisher: PublicKey, ownKeys: readonly PublicKey[]): Promise<void> {
    return this.#db.transaction(async (query) => {
      const last = await migrate(query)
      if (last !== NO_PUBLISHER && !ownKeys.includes(last)) {
        const reason = `The database's list is signed by ${last}, and this replica does not hold that key`
        throw new CapchainError('missing_key', reason, 'Copy it here with capchain key export and capchain key import.')
      }
      await query('UPDATE capchain_log SET publisher = $1', publisher)
    })
  }

  async head(): Promise<Head> {
    return (await this.#db.query<Head>('SELECT log, latest FROM capchain_log'))[0] as Head
  }

  entries(after: number, through: number, liveAt: number, limit: number): Promise<Logged[]> {
    const sql = `SELECT ${COLUMNS} FROM capchain_revocations
      WHERE sequence > $1 AND sequence <= $2 AND (expires IS NULL OR expires > $3) ORDER BY sequence LIMIT $4`
    return this.#db.query<Logged>(sql, after, through, liveAt, limit)
  }

  add({ entry }: { readonly entry: RevocationEntry }, quotas: readonly Charge[]): Promise<boolean> {
    const { kind, target, claim, expires } = entry
    return this.#db.transaction(async (query) => {
      // Writers take turns on this row. A SEQUENCE would leave gaps, and let a reader pass an entry yet to commit.
      await query('SELECT 1 FROM capchain_log FOR UPDATE')
      const same =
        'SELECT 1 FROM capchain_revocations WHERE kind = $1 AND target = $2 AND claim IS NOT DISTINCT FROM $3'
      if ((await query(same, kind, target, claim)).length > 0) return false
      await spendAll(query, quotas)
      const insert = `WITH next AS (UPDATE capchain_log SET latest = latest + 1 RETURNING latest)
        INSERT INTO capchain_revocations SELECT latest, $1, $2, $3, $4 FROM next`
      await query(insert, kind, target, claim, expires)
      return true
    })
  }

  lookUp(targets: readonly string[]): Promise<Logged[]> {
    return this.#db.query<Logged>(`SELECT ${COLUMNS} FROM capchain_revocations WHERE target = ANY ($1)`, targets)
  }

  /** Forgets what expired before the horizon. Returns the latest expiry that was ever forgotten. */
  async prune(now: number): Promise<number> {
    const [earliest] = await this.#db.query<{ expires?: number }>(`SELECT least(
      (SELECT min(expires) FROM capchain_revocations), (SELECT min(expires) FROM capchain_accounts)) AS expires`)
    const { time } = await this.#db.transaction(async (query) => {
      const [last] = await query<Partial<Horizon>>(
        'SELECT horizon AS time, read_at AS "readAt" FROM capchain_log FOR UPDATE',
      )
      const horizon = moveHorizon(last?.time === undefined ? undefined : (last as Horizon), now, earliest?.expires)
      await query('UPDATE capchain_log SET horizon = $1, read_at = $2', horizon.time, horizon.readAt)
      return horizon
    })
    const sql = `WITH
      entries AS (DELETE FROM capchain_revocations WHERE expires <= $1 RETURNING expires),
      accounts AS (DELETE FROM capchain_accounts WHERE expires <= $2 RETURNING expires)
      UPDATE capchain_log SET forgotten_until = greatest(
        forgotten_until, (SELECT max(expires) FROM entries), (SELECT max(expires) FROM accounts))
      RETURNING forgotten_until AS forgotten`
    const [row] = await this.#db.query<{ forgotten: number }>(sql, time - LOG_MEMORY_SECONDS, time)
    return row?.forgotten ?? 0
  }

  close(): Promise<void> {
    return this.#db.close()
  }
}

/** Brings the tables up to date, and returns the key that last signed the list. */
async function migrate(query: Query): Promise<PublicKey> {
  await query("SELECT pg_advisory_xact_lock(hashtext('capchain'))")
  const [known] = await query<{ name?: string }>("SELECT to_regclass('capchain_log') AS name")
  if (!known?.name) {
    await query(MIGRATIONS[0] as string)
    await query('INSERT INTO capchain_log VALUES (1, $1, $2, 0)', newLogName(), NO_PUBLISHER)
  }
  const [log] = await query<{ version: number; publisher: PublicKey }>('SELECT version, publisher FROM capchain_log')
  if (!log || log.version > MIGRATIONS.length) throw tooNew('The database')
  for (const migration of MIGRATIONS.slice(log.version)) await query(migration)
  if (log.version < MIGRATIONS.length) await query('UPDATE capchain_log SET version = $1', MIGRATIONS.length)
  return log.publisher
}

/** Rows are locked in order of name, so two calls cannot deadlock. */
async function spendAll(query: Query, charges: readonly Charge[]): Promise<void> {
  if (charges.length === 0) return
  const sql = `INSERT INTO capchain_accounts AS a
    SELECT account, 1, expires FROM unnest($1::text[], $2::bigint[]) AS c (account, expires) ORDER BY account
    ON CONFLICT (account) DO UPDATE SET used = a.used + 1,
      expires = CASE WHEN a.expires >= excluded.expires THEN a.expires WHEN a.expires IS NOT NULL THEN excluded.expires END
    RETURNING account, used`
  const columns = [
    charges.map(({ account }) => account),
    charges.map(({ expires }) => (Number.isFinite(expires) ? expires : null)),
  ]
  const rows = await query<{ account: string; used: number }>(sql, ...columns)
  const spent = charges.find(({ account, limit }) => rows.some((row) => row.account === account && row.used > limit))
  if (spent) throw usedUp(spent)
}
