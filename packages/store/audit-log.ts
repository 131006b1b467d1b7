import type { Database } from './database.js'

export const AUDIT_TABLES = 'CREATE TABLE audit (sequence INTEGER PRIMARY KEY, entry TEXT NOT NULL);'

export interface AuditEntry {
  /** Milliseconds since 1970. */
  readonly time: number
  readonly event: 'decision' | 'grant' | 'revocation' | 'release' | 'request' | 'operator'
  readonly decision: 'allow' | 'deny' | 'ask' | 'grant' | 'revoke' | 'pending'
  readonly reason: string
  readonly code?: string | undefined
  readonly agent?: string | undefined
  readonly role?: string | undefined
  readonly type?: string | undefined
  readonly task?: string | undefined
  readonly tool?: string | undefined
  /** The access that decided, and all that the call needed, spelled as rules. */
  readonly action?: string | undefined
  readonly resource?: string | undefined
  readonly accesses?: readonly string[] | undefined
  /** Root first. */
  readonly chain?: readonly { readonly id: string; readonly agent: string; readonly holder: string }[] | undefined
  readonly link?: string | undefined
  readonly rule?: string | undefined
  readonly policy?: string | undefined
  /** Only asked about: nothing ran or was spent. */
  readonly dryRun?: boolean | undefined
  /** The call would have been refused with `code`, and went ahead for this reason. */
  readonly waived?: 'observe' | 'pause' | undefined
}

export class AuditLog {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Returns the entry's key. Call it in the transaction of what it records. */
  append(entry: AuditEntry): string {
    const { rowId } = this.#db.run('INSERT INTO audit (entry) VALUES (?)', JSON.stringify(entry))
    return `${entry.event === 'decision' ? 'auth' : entry.event}:${Math.floor(entry.time / 1000)}:${rowId}`
  }
}
