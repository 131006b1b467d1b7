import type { Parameter } from './database.js'
import { Table } from './table.js'

export const COMMAND_TABLES = `
  CREATE TABLE commands (
    id INTEGER PRIMARY KEY, session TEXT NOT NULL, call TEXT NOT NULL, agent TEXT NOT NULL, audit_key TEXT NOT NULL,
    folder TEXT NOT NULL, background INTEGER NOT NULL, started INTEGER NOT NULL, until INTEGER NOT NULL, listing TEXT
  );`

/** A shell command that may change files which its text does not name. Times are milliseconds since 1970. */
export interface WatchedCommand {
  readonly id: number
  readonly session: string
  /** The host's id for the call. */
  readonly call: string
  readonly agent: string
  /** The entry that allowed it. */
  readonly auditKey: string
  /** The project, or its copy in the git worktree where the command runs. */
  readonly folder: string
  readonly isBackground: boolean
  readonly started: number
  /** When it ended, or else the latest that it can. */
  readonly until: number
}

const COLUMNS = 'id, session, call, agent, audit_key AS auditKey, folder, background AS isBackground, started, until'

/** The commands that are running, and those that ended while one of these ran. */
export class Commands extends Table {
  /** `listing` is the folder's files before the command. */
  add(
    { session, call, agent, auditKey, folder, isBackground, started, until }: Omit<WatchedCommand, 'id'>,
    listing: readonly string[],
  ): void {
    const earliest = 'SELECT min(started) FROM commands WHERE listing NOT NULL AND until >= ?'
    this.db.run(`DELETE FROM commands WHERE until < ifnull((${earliest}), ?)`, started, started)
    const sql = 'INSERT INTO commands VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)'
    this.db.run(sql, session, call, agent, auditKey, folder, isBackground, started, until, JSON.stringify(listing))
  }

  running(session: string): WatchedCommand[] {
    return this.#select('session = ? AND listing NOT NULL', session)
  }

  /** Other agents' commands that ran in the same folder at some time since this one started. */
  alongside({ agent, folder, started }: WatchedCommand): WatchedCommand[] {
    return this.#select('agent != ? AND folder = ? AND until >= ?', agent, folder, started)
  }

  /** Returns its listing, or nothing if it has ended already. Call it in a transaction. */
  end({ id }: WatchedCommand, time: number): string[] | undefined {
    const listing = this.db.value<string>('SELECT listing FROM commands WHERE id = ?', id)
    if (listing === undefined) return undefined
    this.db.run('UPDATE commands SET listing = NULL, until = min(until, ?) WHERE id = ?', time, id)
    return JSON.parse(listing)
  }

  #select(condition: string, ...parameters: Parameter[]): WatchedCommand[] {
    return this.db
      .all<WatchedCommand>(`SELECT ${COLUMNS} FROM commands WHERE ${condition}`, ...parameters)
      .map((row) => ({ ...row, isBackground: Boolean(row.isBackground) }))
  }
}
