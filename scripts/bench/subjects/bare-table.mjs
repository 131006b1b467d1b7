// The least that keeping a record costs: one row, committed, in the same SQLite as the store.
import { loadSqlite } from '../../../dist/lib/store/sqlite.js'

/** `synchronous` is FULL for a nonce, which must outlive a power cut, and NORMAL for an audit entry alone. */
export function bareTable(file, synchronous) {
  const db = new (loadSqlite().DatabaseSync)(file)
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = ${synchronous}`)
  db.exec('CREATE TABLE records (name TEXT PRIMARY KEY) WITHOUT ROWID')
  const insert = db.prepare('INSERT INTO records VALUES (?)')
  // Nothing else holds the connection, and the collector would close it.
  process.on('exit', () => db.close())
  return (name) => insert.run(name).changes === 1
}
