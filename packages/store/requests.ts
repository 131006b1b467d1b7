import type { Parameter } from './database.js'
import { Table } from './table.js'

export const REQUEST_TABLES = `
  CREATE TABLE requests (
    id TEXT PRIMARY KEY, agent TEXT NOT NULL, sameness TEXT NOT NULL, state TEXT NOT NULL, expires INTEGER NOT NULL,
    terms TEXT NOT NULL, approvals TEXT NOT NULL, note TEXT
  );
  CREATE INDEX requests_by_agent ON requests (agent);`

/** What an approver agrees to. It never changes, and an approval is signed over all of it. */
export interface RequestTerms {
  readonly id: string
  readonly agent: string
  /** Its superiors, nearest first. */
  readonly through: readonly string[]
  readonly tool?: string | undefined
  readonly task?: string | undefined
  /** These two are the agent's own word. */
  readonly type?: string | undefined
  readonly purpose?: string | undefined
  /** Exactly what it would get, for how many seconds and calls, and how far it could hand that down. */
  readonly rights: readonly string[]
  readonly ttl: number
  readonly maxUses?: number | undefined
  readonly maxDepth: number
  readonly sensitivity: number
  /** How many approvers it takes. */
  readonly needed: number
  /** Seconds since 1970. */
  readonly created: number
  readonly expires: number
}

export interface StoredRequest {
  readonly terms: RequestTerms
  /** Equal for requests that would give the same, so that a repeat finds this one. */
  readonly idempotencyKey: string
  readonly state: 'open' | 'denied' | 'used'
  /** As they were signed. They are verified each time that they are counted. */
  readonly approvals: readonly string[]
  /** Why it was denied. */
  readonly note?: string | undefined
}

/** The requests that wait for approval, or lately did. */
export class Requests extends Table {
  save({ terms, idempotencyKey, state, approvals, note }: StoredRequest): void {
    const sql = `INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
      SET state = excluded.state, approvals = excluded.approvals, note = excluded.note`
    const json = [terms, approvals].map((value) => JSON.stringify(value))
    this.db.run(sql, terms.id, terms.agent, idempotencyKey, state, terms.expires, ...json, note)
  }

  get(id: string): StoredRequest | undefined {
    return this.#select('id = ?', id)[0]
  }

  /** Oldest first, of one agent or of all. */
  unexpired(now: number, agent?: string): StoredRequest[] {
    return agent === undefined
      ? this.#select('expires > ?', now)
      : this.#select('agent = ? AND expires > ?', agent, now)
  }

  /** The audit log keeps their history. */
  dropExpired(now: number): void {
    this.db.run('DELETE FROM requests WHERE expires <= ?', now)
  }

  #select(condition: string, ...parameters: Parameter[]): StoredRequest[] {
    type Row = Omit<StoredRequest, 'terms' | 'approvals'> & Record<'terms' | 'approvals', string>
    const sql = `SELECT terms, sameness AS idempotencyKey, state, approvals, note FROM requests WHERE ${condition} ORDER BY rowid`
    return this.db
      .all<Row>(sql, ...parameters)
      .map((row) => ({ ...row, terms: JSON.parse(row.terms), approvals: JSON.parse(row.approvals) }))
  }
}
