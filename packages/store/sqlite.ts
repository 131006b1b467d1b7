import fs from 'node:fs'
import path from 'node:path'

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

function addon(): Sqlite {
  // The package's wrapper, and resolving it, add a third of Node's start-up time to every hook.
  const binary = `node_modules/@photostructure/sqlite/prebuilds/${process.platform}-${process.arch}/@photostructure+sqlite.glibc.node`
  try {
    for (let folder = import.meta.dirname; folder !== path.dirname(folder); folder = path.dirname(folder)) {
      if (!fs.existsSync(`${folder}/${binary}`)) continue
      const module = { exports: {} }
      process.dlopen(module, `${folder}/${binary}`)
      return module.exports as Sqlite
    }
  } catch {
    // Another C library, for which the wrapper knows the build.
  }
  return process.getBuiltinModule('node:module').createRequire(import.meta.filename)('@photostructure/sqlite')
}
