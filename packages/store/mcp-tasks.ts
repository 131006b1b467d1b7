import type { Database } from './database.js'
import { Table } from './table.js'

export const MCP_TASK_TABLES = `
  CREATE TABLE mcp_tasks (server TEXT, id TEXT, expires INTEGER NOT NULL, task TEXT NOT NULL, PRIMARY KEY (server, id));
  CREATE INDEX mcp_tasks_by_expiry ON mcp_tasks (expires);`

const KEPT_SECONDS = 7 * 86_400
const MOST_CHARACTERS = 256 * 1024

/** Who started each task of one remote MCP server, and with which call. Such a task outlives the guard's process. */
export class StoredTasks<Task> extends Table {
  readonly #server: string

  constructor(db: Database, server: string) {
    super(db)
    this.#server = server
  }

  /** A task that is too large is not kept, but it still ends another caller's claim to its id. */
  set(id: string, task: Task, now: number): void {
    const text = JSON.stringify(task)
    this.db.quickTransaction(() => {
      this.db.run('DELETE FROM mcp_tasks WHERE expires <= ? OR (server = ? AND id = ?)', now, this.#server, id)
      if (text.length > MOST_CHARACTERS) return
      this.db.run('INSERT INTO mcp_tasks VALUES (?, ?, ?, ?)', this.#server, id, now + KEPT_SECONDS, text)
    })
  }

  get(id: string, now: number): Task | undefined {
    const sql = 'SELECT task FROM mcp_tasks WHERE server = ? AND id = ? AND ? < expires'
    const text = this.db.value<string>(sql, this.#server, id, now)
    return text === undefined ? undefined : JSON.parse(text)
  }
}
