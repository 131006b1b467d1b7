import fs from 'node:fs'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../core/errors.js'
import { onDisk, storeFault } from './file-fault.js'
import { type Connection, loadSqlite } from './sqlite.js'

const POLL_MS = 25

/**
 * Runs `work` while no other holder of `file` runs, in this process or another. The lock is SQLite's on an empty
 * database, so the system releases it if its process dies. Unlike a transaction of the store, `work` may await.
 */
export async function withFileLock<Result>(file: string, waitMs: number, work: () => Promise<Result>): Promise<Result> {
  const connection = onDisk('write', file, () => {
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 })
    return new (loadSqlite().DatabaseSync)(file)
  })
  try {
    await acquire(connection, file, performance.now() + waitMs)
    return await work()
  } finally {
    connection.close()
  }
}

async function acquire(connection: Connection, file: string, deadline: number): Promise<void> {
  for (; ; await sleep(POLL_MS)) {
    try {
      return connection.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE')
    } catch (error) {
      if (!/locked|busy/.test(messageOf(error)) || performance.now() > deadline) throw storeFault(file, error)
    }
  }
}
