import type { Database } from './database.js'

export const RECEIPT_TABLES = `
  CREATE TABLE receipts (id TEXT PRIMARY KEY, receipt TEXT NOT NULL) WITHOUT ROWID;`

/** Far longer than a hook waits before its second attempt. */
const KEPT_SECONDS = 120

/** What was decided in the last minutes, by the name of the call. A name begins with a time, in seconds. */
export class Receipts<Receipt> {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  find(id: string): Receipt | undefined {
    const text = this.#db.value<string>('SELECT receipt FROM receipts WHERE id = ?', id)
    return text === undefined ? undefined : JSON.parse(text)
  }

  /** Call it in the transaction of the decision. */
  keep(id: string, receipt: Receipt): void {
    this.#db.run('DELETE FROM receipts WHERE id < ?', String(Number.parseInt(id, 10) - KEPT_SECONDS))
    this.#db.run('INSERT INTO receipts VALUES (?, ?) ON CONFLICT DO NOTHING', id, JSON.stringify(receipt))
  }
}
