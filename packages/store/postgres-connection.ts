import pg from 'pg'
import { CapchainError, messageOf } from '../core/errors.js'
import { type Endpoint, endpointsOf } from './postgres-url.js'

const TIMEOUT_MS = 5000
/**
 * A replica that is cut off while it holds a lock must not stop the others. The limit is set for each transaction,
 * since a pooler such as PgBouncer keeps no setting from one to the next.
 */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${TIMEOUT_MS}`

export type Query = <Row>(sql: string, ...values: unknown[]) => Promise<Row[]>

interface Route {
  readonly address: string
  readonly pool: pg.Pool
}

/** Connections to one PostgreSQL database, at whichever of the URL's hosts takes writes. */
export class PostgresConnection {
  readonly #routes: readonly Route[]
  #current: Route | undefined

  constructor(url: string) {
    this.#routes = endpointsOf(url).map((endpoint) => ({ address: endpoint.address, pool: poolFor(endpoint) }))
  }

  readonly query: Query = async <Row>(sql: string, ...values: unknown[]) => {
    const client = await this.#connect()
    let isBroken = true
    try {
      const rows = await queryOn(client)<Row>(sql, ...values)
      isBroken = false
      return rows
    } finally {
      client.release(isBroken)
    }
  }

  async transaction<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    const client = await this.#connect()
    const query = queryOn(client)
    let isBroken = false
    try {
      await query(BEGIN)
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

  async close(): Promise<void> {
    await Promise.all(this.#routes.map(({ pool }) => pool.end()))
  }

  /** The route that worked last is tried first. */
  async #connect(): Promise<pg.PoolClient> {
    const failures: string[] = []
    const silent = new Set<string>()
    for (const route of new Set([...(this.#current ? [this.#current] : []), ...this.#routes])) {
      // A host that does not answer is no reason to try it without TLS.
      if (silent.has(route.address)) continue
      try {
        const client = await route.pool.connect()
        this.#current = route
        return client
      } catch (error) {
        const cause = causeOf(error)
        if (/timeout|ECONNREFUSED|EHOSTUNREACH|ENOTFOUND/.test(cause)) silent.add(route.address)
        failures.push(`${route.address}: ${cause}`)
      }
    }
    throw failure([...new Set(failures)].join('; '))
  }
}

function poolFor({ connectionString, ssl }: Endpoint): pg.Pool {
  const types = new pg.TypeOverrides()
  types.setTypeParser(pg.types.builtins.INT8, Number)
  const limits = { connectionTimeoutMillis: TIMEOUT_MS, query_timeout: TIMEOUT_MS }
  const pool = new pg.Pool({ connectionString, ssl, types, ...limits, onConnect: assertWritable })
  // A lost connection fails its next query, which is where it is reported.
  return pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
}

/** A standby lags, so it could miss a revocation. */
async function assertWritable(client: pg.ClientBase): Promise<void> {
  const { rows } = await client.query('SHOW transaction_read_only')
  if (rows[0].transaction_read_only !== 'off') throw new Error('the server is read-only')
}

/** SQL's NULL is read as `undefined`. */
const queryOn =
  (client: pg.PoolClient): Query =>
  async (sql, ...values) => {
    const { rows = [] } = await client.query(sql, values).catch((error) => Promise.reject(failure(causeOf(error))))
    for (const row of rows) for (const name in row) row[name] ??= undefined
    return rows
  }

const causeOf = (error: unknown): string => messageOf(error) || String((error as { code?: string }).code)

/** The URL stays out of the message, as it may hold a password. */
const failure = (cause: string): CapchainError =>
  new CapchainError('internal_error', `PostgreSQL failed: ${cause}`, 'Check that it runs, and --database.')
