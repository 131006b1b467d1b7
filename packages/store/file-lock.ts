// A lock between processes. It is SQLite's on an empty database, so the system releases it if its process dies.
import fs from 'node:fs'
import path from 'node:path'
import { messageOf } from '../core/errors.js'
import { onDisk, storeFault } from './file-fault.js'
import { loadSqlite } from './sqlite.js'

const POLL_MS = 25

/** Returns the function that releases the lock, or nothing if it is held, by this process or another. */
export function tryLock(file: string): (() => void) | undefined {
  const connection = onDisk('write', file, () => {
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 })
    return new (loadSqlite().DatabaseSync)(file)
  })
  try {
    connection.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE')
    return () => connection.close()
  } catch (error) {
    connection.close()
    if (/locked|busy/.test(messageOf(error))) return undefined
    throw storeFault(file, error)
  }
}

/** Unlike the work of a transaction, this `work` may await. */
export async function withFileLock<Result>(file: string, waitMs: number, work: () => Promise<Result>): Promise<Result> {
  for (const deadline = performance.now() + waitMs; performance.now() < deadline; ) {
    const release = tryLock(file)
    if (release) return work().finally(release)
    await new Promise((resolve) => setTimeout(resolve, POLL_MS))
  }
  throw storeFault(file, 'it is locked')
}
