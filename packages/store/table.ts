import type { Database } from './database.js'

/** The SQL of one subject of the store. */
export abstract class Table {
  protected readonly db: Database

  constructor(db: Database) {
    this.db = db
  }
}
