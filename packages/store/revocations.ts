import type { PublicKey } from '../core/keys.js'
import type { Revocations } from '../core/revocations.js'
import type { Database } from './database.js'

export const REVOCATION_TABLES = `
  CREATE TABLE revocations (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, target TEXT NOT NULL, claim TEXT NOT NULL,
    expires INTEGER, UNIQUE (target, kind, claim)
  );`

export interface RevocationEntry {
  readonly kind: 'link' | 'claim' | 'key'
  /** A link's id, or a public key. */
  readonly target: string
  readonly claim?: string | undefined
  /** When what it revokes expires anyway, in seconds since 1970. Absent if that is not known. */
  readonly expires?: number | undefined
}

/** What is revoked, as this workspace knows it. */
export class StoredRevocations implements Revocations {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Returns false if it was there already. */
  add({ kind, target, claim = '', expires }: RevocationEntry): boolean {
    const sql = 'INSERT OR IGNORE INTO revocations (kind, target, claim, expires) VALUES (?, ?, ?, ?)'
    return this.#db.run(sql, kind, target, claim, expires).changes > 0
  }

  hasLink(id: string): boolean {
    return this.#claims('link', id).length > 0
  }

  hasKey(key: PublicKey): boolean {
    return this.#claims('key', key).length > 0
  }

  claimsAt(id: string): readonly string[] {
    return this.#claims('claim', id)
  }

  /** Changes whenever something is revoked, so a decision can tell that it was overtaken. */
  generation(): number {
    return this.#db.get<{ latest?: number }>('SELECT max(sequence) AS latest FROM revocations')?.latest ?? 0
  }

  /** Drops the entries whose links expired by `time`. Returns the latest such expiry. */
  prune(time: number): number {
    const dropped = this.#db.get<{ latest?: number }>(
      'SELECT max(expires) AS latest FROM revocations WHERE expires <= ?',
      time,
    )
    this.#db.run('DELETE FROM revocations WHERE expires <= ?', time)
    return dropped?.latest ?? 0
  }

  #claims(kind: RevocationEntry['kind'], target: string): string[] {
    const rows = this.#db.all<{ claim: string }>(
      'SELECT claim FROM revocations WHERE target = ? AND kind = ?',
      target,
      kind,
    )
    return rows.map(({ claim }) => claim)
  }
}
