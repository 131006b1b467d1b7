import fs from 'node:fs'
import path from 'node:path'
import { z } from 'zod'
import { sqlNeeds } from '../../accesses/sql/index.js'
import { CapchainError, invalidInput, messageOf } from '../../core/errors.js'
import { loadSqlite, type SqlValue, type Statement } from '../../store/sqlite.js'
import type { ToolDefinition } from './registry.js'

/** The database that the tool opens, and its limits. */
export interface SqliteToolOptions {
  /** A database that exists. */
  readonly file: string
  /** Default: `database`. */
  readonly name?: string | undefined
  readonly description?: string | undefined
  /** Default: 3. */
  readonly sensitivity?: number | undefined
  /** The most rows that any call returns, whatever its token says. Default: 10,000. */
  readonly maxRows?: number | undefined
}

/** What one statement gave. */
export interface QueryResult {
  /** An integer too large for a number comes as text, and a blob as base64. */
  readonly rows: Record<string, string | number | null>[]
  /** There were more rows than `max_rows`. */
  readonly truncated: boolean
  readonly changes: number
}

const schemaFor = (maxRows: number) =>
  z.strictObject({
    sql: z.string().describe('One SQLite statement.'),
    params: z
      .array(z.union([z.string(), z.number(), z.null()]))
      .optional()
      .describe('The values of its ? placeholders.'),
    max_rows: z.int().min(1).max(maxRows).optional().describe('By default, as many as the token allows.'),
  })

type Schema = ReturnType<typeof schemaFor>

/**
 * Runs one statement, which needs `read`, `write` or `admin` on each table that it names.
 *
 * @example
 * ```js
 * const database = guard.register(sqliteTool({ file: 'shop.db', maxRows: 100 }))
 * const lease = await lead.request({ tool: 'database' })
 * const { rows } = await lease.call(database, { sql: 'SELECT id FROM orders' })
 * ```
 */
export function sqliteTool(options: SqliteToolOptions): ToolDefinition<Schema, QueryResult> {
  const { name = 'database', description = 'Runs one SQL statement.', sensitivity = 3, maxRows = 10_000 } = options
  const file = path.resolve(options.file)
  return {
    ...{ name, description, sensitivity },
    input: schemaFor(maxRows),
    sql: { argument: 'sql', dialect: 'sqlite' },
    limits: { max_rows: maxRows },
    run: ({ sql, params = [], max_rows = maxRows }) => query(file, sql.replace(/^\uFEFF/, ''), params, max_rows),
  }
}

async function query(file: string, sql: string, params: SqlValue[], maxRows: number): Promise<QueryResult> {
  await assertOneStatement(sql)
  if (!fs.existsSync(file)) throw new CapchainError('tool_failed', `There is no database ${file}`)
  // Only a statement that was checked as a change gets a connection that can make one, so a misread one fails too.
  const needs = await sqlNeeds(sql, 'sqlite')
  const readOnly = !needs.some((need) => 'scope' in need && need.scope !== 'read')
  // One connection for each call, so that no agent's transaction, setting or attached file reaches another's.
  const db = new (loadSqlite().DatabaseSync)(file, { readOnly })
  try {
    db.exec('PRAGMA busy_timeout = 5000')
    const found = firstRows(db.prepare(sql), params, maxRows + 1)
    const { changes } = db.prepare('SELECT changes() AS changes').get() as { changes: number }
    return { rows: found.slice(0, maxRows), truncated: found.length > maxRows, changes }
  } catch (error) {
    throw new CapchainError('tool_failed', `SQLite: ${messageOf(error)}`)
  } finally {
    db.close()
  }
}

/** SQLite would run the first and drop the others without a word. */
async function assertOneStatement(sql: string): Promise<void> {
  const parsed = (await import('sqlite3-parser')).withOptions({ digitSeparator: '_' }).parse(sql)
  if (parsed.status === 'ok' && parsed.root.cmds.length === 1) return
  throw invalidInput('That is not one SQLite statement', 'Send one in each call.')
}

function firstRows(statement: Statement, params: SqlValue[], count: number): QueryResult['rows'] {
  ;(statement as Statement & { setReadBigInts(on: boolean): void }).setReadBigInts(true)
  const rows: QueryResult['rows'] = []
  for (const row of statement.iterate(...params)) {
    rows.push(Object.fromEntries(Object.entries(row as object).map(([name, value]) => [name, asJson(value)])))
    if (rows.length === count) break
  }
  return rows
}

function asJson(value: SqlValue | bigint): string | number | null {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
  return value instanceof Uint8Array ? Buffer.from(value).toString('base64') : value
}
