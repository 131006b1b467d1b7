import fs from 'node:fs'
import { attempt, CapchainError, malformed } from '../core/errors.js'
import { statIfThere, storeFault, tooNew } from './file-fault.js'
import { ReadCache } from './read-cache.js'
import { type Connection, loadSqlite, type SqlValue, type Statement } from './sqlite.js'

export type Parameter = SqlValue | boolean | undefined

/** FULL waits for the disk at each commit, as an acknowledged revocation must outlive a power cut. */
type Synchronous = 'FULL' | 'NORMAL'

/** Under the hook's own deadline, so that a locked store is named as the cause. */
const BUSY_TIMEOUT_MS = 8000
const FEWEST_PAGES_TO_FREE = 64
const LONGEST_LOG_BYTES = 512 * 1024

/** Calls write these tables all the time, so their writes leave the cache of `recall` alone, and must `remember` instead. */
const ROUTINE_WRITE =
  /^(?:INSERT INTO audit|REPLACE INTO audit_checkpoints|(?:INSERT INTO|UPDATE) (?:accounts|passes|commands)|(?:INSERT INTO|DELETE FROM) (?:receipts|deliveries|commands)) /

/** One SQLite file in WAL mode. Every failure leaves as a `CapchainError` that names a remedy. */
export class Database {
  readonly file: string
  /** Tells the file that was opened from any that is later put at its path. */
  readonly fileId: string
  readonly #connection: Connection
  readonly #statements = new Map<string, Statement>()
  readonly #cache = new ReadCache()
  #isReading = false
  #depth = 0
  /** The running transaction has changed what `recall` reads, and that may yet be undone. */
  #hasUncommitted = false
  #synchronous: Synchronous | undefined

  /** `migrations[n]` takes the file from version n to n + 1. Unless it `upgrades`, an older file stays as it is. */
  constructor(file: string, migrations: readonly string[], upgrades = true) {
    this.file = file
    const { DatabaseSync } = loadSqlite()
    this.#connection = this.#explaining(() => new DatabaseSync(file))
    this.fileId = fileIdOf(file)
    this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`)
    const version = this.#version()
    if (version > migrations.length || (upgrades && version < migrations.length)) this.#migrate(migrations)
  }

  /** SQL's NULL is read as `undefined`. */
  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    const row = this.#explaining(() => this.#prepare(sql).get(...parameters.map(toSql)))
    return row === undefined ? undefined : fromSql<Row>(row)
  }

  /** The first column of the first row. */
  value<Value = number>(sql: string, ...parameters: Parameter[]): Value | undefined {
    return Object.values(this.get<Record<string, Value>>(sql, ...parameters) ?? {})[0]
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#explaining(() => this.#prepare(sql).all(...parameters.map(toSql))).map((row) => fromSql<Row>(row))
  }

  /** As `all`, with each row put through `parse`. Inside `reading` the values are shared, and may come from memory. */
  recall<Row, Value>(sql: string, parameters: readonly Parameter[], parse: (row: Row) => Value): Value[] {
    const read = (): Value[] => this.all<Row>(sql, ...parameters).map(parse)
    if (!this.#isReading || this.#hasUncommitted) return read()
    return [...this.#cache.rows(sql, parameters, read)]
  }

  /** Tells `recall` what a routine write has made of a query's answer. */
  remember(sql: string, values: readonly unknown[]): void {
    this.#cache.set(sql, [], values)
  }

  /** `work` sees all that any process committed before it began, and repeats no query needlessly. It must not await. */
  reading<Result>(work: () => Result): Result {
    if (this.#isReading || this.#hasUncommitted) return work()
    this.#cache.keepIfAt(this.dataVersion())
    this.#isReading = true
    try {
      return work()
    } finally {
      this.#isReading = false
    }
  }

  run(sql: string, ...parameters: Parameter[]): { changes: number; rowId: number } {
    if (!ROUTINE_WRITE.test(sql)) this.#noteWrite()
    this.#commitWith('FULL')
    const { changes, lastInsertRowid } = this.#explaining(() => this.#prepare(sql).run(...parameters.map(toSql)))
    return { changes: Number(changes), rowId: Number(lastInsertRowid) }
  }

  /** Deletes the rows that expired by `time`, except those that `kept` matches. Returns the latest such expiry. */
  dropExpired(table: 'accounts' | 'revocations', time: number, kept = 'false'): number {
    const rows = `FROM ${table} WHERE expires <= ? AND NOT (${kept})`
    const latest = this.value(`SELECT max(expires) ${rows}`, time)
    this.run(`DELETE ${rows}`, time)
    return latest ?? 0
  }

  exec(sql: string): void {
    this.#noteWrite()
    this.#explaining(() => this.#connection.exec(sql))
  }

  /** Holds the write lock from the start, so what `work` reads stays true. Calls may nest. `work` must not await. */
  transaction<Result>(work: () => Result): Result {
    return this.#transact('FULL', work)
  }

  /** As `transaction`, without waiting for the disk: it outlives a crash of the process, but perhaps not a power cut. */
  quickTransaction<Result>(work: () => Result): Result {
    return this.#transact('NORMAL', work)
  }

  /** Changes whenever another connection commits. */
  dataVersion(): number {
    return this.value('PRAGMA data_version') ?? 0
  }

  /** SQLite's first finding about one table or the whole file, or `ok`. */
  checkIntegrity(table?: 'audit'): string {
    return this.value(`PRAGMA integrity_check(${table ?? 1})`) ?? ''
  }

  /** After a reset or a restore, what this connection writes goes to a file that nobody will read. */
  assertInPlace(): void {
    if (inodeIn(fileIdOf(this.file)) === inodeIn(this.fileId)) return
    throw new CapchainError('internal_error', 'The store was replaced', 'Start this program again.')
  }

  /** Gives free pages back to the disk once they are a quarter of the file. Other processes wait for it. */
  shrink(): void {
    const [free = 0, all = 0] = ['freelist_count', 'page_count'].map((name) => this.value(`PRAGMA ${name}`))
    if (free >= Math.max(FEWEST_PAGES_TO_FREE, all / 4)) this.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)')
  }

  close(): void {
    this.trimLog()
    this.#connection.close()
  }

  /** Each new process reads the whole log, and SQLite empties it by itself only in a process that writes again. */
  trimLog(): void {
    try {
      const size = fs.statSync(`${this.file}-wal`, { throwIfNoEntry: false })?.size ?? 0
      if (size > LONGEST_LOG_BYTES) this.#connection.exec('PRAGMA busy_timeout = 20; PRAGMA wal_checkpoint(TRUNCATE)')
    } catch {
      // The next process will try again.
    }
  }

  #noteWrite(): void {
    this.#cache.clear()
    this.#hasUncommitted = this.#depth > 0
  }

  #transact<Result>(synchronous: Synchronous, work: () => Result): Result {
    const outermost = this.#depth === 0
    const step = (sql: string): unknown => this.#explaining(() => this.#prepare(sql).run())
    this.#commitWith(synchronous)
    step(outermost ? 'BEGIN IMMEDIATE' : 'SAVEPOINT nested')
    this.#depth++
    // What was read before the lock was taken may be out of date, both in the transaction and after it.
    const wasReading = this.#isReading
    if (outermost && wasReading) this.#cache.clear()
    if (outermost) this.#isReading = false
    try {
      const result = work()
      if (outermost && synchronous === 'FULL') this.assertInPlace()
      step(outermost ? 'COMMIT' : 'RELEASE nested')
      return result
    } catch (error) {
      this.#cache.clear()
      // After some failures, such as a full disk, SQLite has already rolled back.
      attempt(() => this.#connection.exec(outermost ? 'ROLLBACK' : 'ROLLBACK TO nested; RELEASE nested'))
      throw error
    } finally {
      this.#depth--
      this.#isReading = wasReading
      if (outermost) this.#hasUncommitted = false
    }
  }

  /** Inside a transaction, its own choice stands. */
  #commitWith(synchronous: Synchronous): void {
    if (this.#depth > 0 || synchronous === this.#synchronous) return
    this.#explaining(() => this.#connection.exec(`PRAGMA synchronous = ${synchronous}`))
    this.#synchronous = synchronous
  }

  #version(): number {
    return this.value('PRAGMA user_version') ?? 0
  }

  #migrate(migrations: readonly string[]): void {
    if (this.#version() > migrations.length) throw tooNew(this.file)
    this.exec('PRAGMA journal_mode = WAL')
    this.transaction(() => {
      for (const migration of migrations.slice(this.#version())) this.exec(migration)
      this.exec(`PRAGMA user_version = ${migrations.length}`)
    })
  }

  #prepare(sql: string): Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql)
    this.#statements.set(sql, statement)
    return statement
  }

  #explaining<Result>(work: () => Result): Result {
    try {
      return work()
    } catch (error) {
      if (error instanceof CapchainError) throw error
      throw storeFault(this.file, error)
    }
  }
}

function fileIdOf(file: string): string {
  const stats = statIfThere(file)
  return `${stats?.ino} ${stats?.birthtimeMs}`
}

/** An open file's inode is not given to another, and some disks report no lasting time of birth. */
const inodeIn = (fileId: string): string | undefined => fileId.split(' ')[0]

function toSql(value: Parameter): SqlValue {
  // The addon cuts text at a NUL, which would make one name stand for another.
  if (typeof value === 'string' && value.includes('\0')) throw malformed('A name holds a NUL character')
  return typeof value === 'boolean' ? Number(value) : (value ?? null)
}

function fromSql<Row>(row: unknown): Row {
  const fields = row as Record<string, unknown>
  for (const name in fields) fields[name] ??= undefined
  return fields as Row
}
