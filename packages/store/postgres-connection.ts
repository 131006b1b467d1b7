import pg from 'pg'
import { CapchainError, messageOf } from '../core/errors.js'

const TIMEOUT_MS = 5000

export type Query = <Row>(sql: string, ...values: unknown[]) => Promise<Row[]>

/** A pool of connections to one PostgreSQL database. */
export class PostgresConnection {
  readonly #pool: pg.Pool
  readonly query: Query

  constructor(url: string) {
    const types = new pg.TypeOverrides()
    types.setTypeParser(pg.types.builtins.INT8, Number)
    this.#pool = new pg.Pool({
      connectionString: url,
      types,
      connectionTimeoutMillis: TIMEOUT_MS,
      query_timeout: TIMEOUT_MS,
      // A replica that is cut off while it holds the log's lock must not stop the others.
      idle_in_transaction_session_timeout: TIMEOUT_MS,
    })
    // A lost connection fails its next query, which is where it is reported.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
    this.query = queryOn(this.#pool)
  }

  close(): Promise<void> {
    return this.#pool.end()
  }

  async transaction<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch(fail)
    const query = queryOn(client)
    let isBroken = false
    try {
      await query('BEGIN ISOLATION LEVEL READ COMMITTED')
      const result = await work(query)
      await query('COMMIT')
      return result
    } catch (error) {
      await query('ROLLBACK').catch(() => (isBroken = true))
      throw error
    } finally {
      client.release(isBroken)
    }
  }
}

/** SQL's NULL is read as `undefined`. */
const queryOn =
  (client: pg.Pool | pg.PoolClient): Query =>
  async (sql, ...values) => {
    const { rows = [] } = await client.query(sql, values).catch(fail)
    for (const row of rows) for (const name in row) row[name] ??= undefined
    return rows
  }

/** The URL stays out of the message, as it may hold a password. */
function fail(error: unknown): never {
  const cause = messageOf(error) || (error as { code?: string }).code
  throw new CapchainError('internal_error', `PostgreSQL failed: ${cause}`, 'Check that it runs, and --database.')
}
