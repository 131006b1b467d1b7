import { createRequire } from 'node:module'

export type SqlValue = string | number | Uint8Array | null

export interface Statement {
  get(...parameters: SqlValue[]): unknown
  all(...parameters: SqlValue[]): unknown[]
  iterate(...parameters: SqlValue[]): IterableIterator<unknown>
  run(...parameters: SqlValue[]): { changes: number | bigint; lastInsertRowid: number | bigint }
}

/** The part of `node:sqlite`'s `DatabaseSync` that we use. */
export interface Connection {
  exec(sql: string): void
  prepare(sql: string): Statement
  close(): void
}

interface Sqlite {
  readonly DatabaseSync: new (file: string, options?: { readOnly?: boolean }) => Connection
}

let loaded: Sqlite | undefined

/** Node's own SQLite where it has one, and else an addon with the same interface. */
export function loadSqlite(): Sqlite {
  loaded ??= builtIn() ?? addon()
  return loaded
}

function builtIn(): Sqlite | undefined {
  // Node 22 and 24 print an "experimental" warning on loading it, which a host would show to the model.
  const { emitWarning } = process
  process.emitWarning = () => {}
  try {
    return process.getBuiltinModule('node:sqlite') as Sqlite | undefined
  } finally {
    process.emitWarning = emitWarning
  }
}

const addon = (): Sqlite => createRequire(import.meta.filename)('@photostructure/sqlite')
