import { Table } from './table.js'

export const TICKET_TABLES = `
  CREATE TABLE passes (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, used INTEGER NOT NULL, pass TEXT NOT NULL) WITHOUT ROWID;`

/** Long enough for the person to answer the host's prompt. The call is judged again when its ticket is redeemed. */
const LIFE_SECONDS = 600
/** A used or expired ticket is kept a while, so that its call is refused and not taken for one that no hook saw. */
const KEPT_SECONDS = 3600

/** A hook's word to an MCP guard about who makes one call. It holds a hash of the arguments, and none of them. */
export interface CallTicket<Caller> {
  readonly caller: Caller
  readonly server?: string | undefined
  readonly tool: string
  readonly argumentHash: string
  readonly cwd?: string | undefined
  /** The call was put to the person, so if it arrives, they agreed. */
  readonly asked?: boolean | undefined
}

/** Tickets by the host's id for their call. */
export class CallTickets<Caller> extends Table {
  leave(id: string, ticket: CallTicket<Caller>, now: number): void {
    this.db.run('DELETE FROM passes WHERE expires < ?', now - KEPT_SECONDS)
    this.db.run('INSERT OR REPLACE INTO passes VALUES (?, ?, 0, ?)', id, now + LIFE_SECONDS, JSON.stringify(ticket))
  }

  markAsked(id: string): void {
    this.db.run("UPDATE passes SET pass = json_set(pass, '$.asked', json('true')) WHERE id = ?", id)
  }

  /** Also one that is used or out of time. */
  get(id: string): CallTicket<Caller> | undefined {
    const row = this.db.get<{ ticket: string }>('SELECT pass AS ticket FROM passes WHERE id = ?', id)
    return row && JSON.parse(row.ticket)
  }

  /** The tickets that could still be redeemed for these arguments, newest first. */
  waiting(tool: string, argumentHash: string, now: number): (CallTicket<Caller> & { readonly id: string })[] {
    const sql = `SELECT id, pass AS ticket FROM passes WHERE NOT used AND ? < expires AND pass ->> 'tool' = ?
      AND pass ->> 'argumentHash' = ? ORDER BY expires DESC`
    const rows = this.db.all<{ id: string; ticket: string }>(sql, now, tool, argumentHash)
    return rows.map(({ id, ticket }) => ({ ...JSON.parse(ticket), id }))
  }

  /** True for only one caller in any process, and only in the ticket's lifetime. */
  redeem(id: string, now: number): boolean {
    const sql = 'UPDATE passes SET used = 1 WHERE id = ? AND NOT used AND ? < expires'
    return this.db.quickTransaction(() => this.db.run(sql, id, now)).changes === 1
  }
}
