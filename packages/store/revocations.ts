import type { PublicKey } from '../core/crypto/keys.js'
import { assertCurrent, type ListCursor } from '../core/format/list-cursor.js'
import type { RevocationEntry } from '../core/format/revocation-entry.js'
import type { RevocationSource } from '../core/verify/revocations.js'
import { Table } from './table.js'

export type { RevocationEntry }

export const REVOCATION_TABLES = `
  CREATE TABLE revocations (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, target TEXT NOT NULL, claim TEXT NOT NULL,
    expires INTEGER, delivery TEXT, proof TEXT, UNIQUE (target, kind, claim)
  );
  CREATE INDEX revocations_by_delivery ON revocations (delivery) WHERE delivery IS NOT NULL;
  CREATE TABLE lists (
    publisher TEXT PRIMARY KEY, log TEXT NOT NULL, sequence INTEGER NOT NULL, issued INTEGER NOT NULL,
    expires INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE TABLE followed (
    source TEXT NOT NULL, publisher TEXT NOT NULL, tried INTEGER NOT NULL, tried_with INTEGER NOT NULL
  );`

/** The source that this workspace follows, and its last list from there. */
export interface Followed extends Partial<ListCursor> {
  readonly source: string
  readonly publisher: PublicKey
  /** When a sync last began or made progress, in seconds since 1970. */
  readonly tried: number
  /** 1 if something was queued for the service since then. */
  readonly hasUnsent: number
}

const REMEDY = 'Try again in a moment. If that fails, run in a terminal: capchain revocations sync'

/** What is revoked, as this workspace knows it. */
export class StoredRevocations extends Table implements RevocationSource {
  /**
   * Adds an entry and queues it for the service. Returns false if it was there already.
   * `proof` is a token or a signed statement, for a link whose chain cannot be rebuilt from this store.
   */
  add(entry: RevocationEntry, proof?: string): boolean {
    if (this.#insert(entry, 'queued', proof)) return true
    // One that came from a list is at the service, unless another publisher's list was ever taken in.
    const sql = `UPDATE revocations SET delivery = 'queued', proof = ? WHERE target = ? AND kind = ? AND claim = ? AND (
      (? AND delivery IN ('queued', 'local'))
      OR (delivery IS NULL AND EXISTS (SELECT 1 FROM lists WHERE publisher NOT IN (SELECT publisher FROM followed))))`
    this.db.run(sql, proof, entry.target, entry.kind, entry.claim ?? '', proof !== undefined)
    return false
  }

  /** Queues an entry that is stored already, unless the service is known to have it. */
  queue({ kind, target, claim = '' }: RevocationEntry, proof?: string): void {
    const sql = `UPDATE revocations SET delivery = 'queued', proof = ?
      WHERE target = ? AND kind = ? AND claim = ? AND delivery IS NULL`
    this.db.run(sql, proof, target, kind, claim)
  }

  /** Adds an entry that came from a list, and so need not be sent on. */
  addListed(entry: RevocationEntry): boolean {
    return this.#insert(entry)
  }

  #insert({ kind, target, claim = '', expires }: RevocationEntry, delivery?: 'queued', proof?: string): boolean {
    // INSERT OR IGNORE would use up a sequence number on a repeat.
    const sql = `INSERT INTO revocations (target, kind, claim, expires, delivery, proof) SELECT ?, ?, ?, ?, ?, ?
      WHERE NOT EXISTS (SELECT 1 FROM revocations WHERE target = ? AND kind = ? AND claim = ?)`
    if (this.db.run(sql, target, kind, claim, expires, delivery, proof, target, kind, claim).changes > 0) return true
    // The later expiry holds, or a publisher could end a revocation early by listing it first.
    const later = 'UPDATE revocations SET expires = ? WHERE target = ? AND kind = ? AND claim = ? AND expires < ?'
    this.db.run(later, expires, target, kind, claim, expires ?? Number.MAX_SAFE_INTEGER)
    return false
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

  assertFresh(now: number): void {
    const followed = this.followed()
    if (followed) assertCurrent(followed, followed.source, now, REMEDY)
  }

  followed(): Followed | undefined {
    const sql = `SELECT source, publisher, tried, log, sequence, issued, expires,
      EXISTS (SELECT 1 FROM revocations WHERE delivery = 'queued' AND sequence > tried_with) AS hasUnsent
      FROM followed LEFT JOIN lists USING (publisher)`
    return this.db.recall(sql, [], (row: Followed) => row)[0]
  }

  hasQueued(): boolean {
    return this.db.get("SELECT 1 FROM revocations WHERE delivery = 'queued'") !== undefined
  }

  noteSync(now: number): void {
    this.db.run('UPDATE followed SET tried = ?, tried_with = ?', now, this.generation())
  }

  /** The latest sequence number. It rises whenever something is revoked, so a decision can tell that it was overtaken. */
  generation(): number {
    const sql = "SELECT seq FROM sqlite_sequence WHERE name = 'revocations'"
    return this.db.recall(sql, [], ({ seq }: { seq: number }) => seq)[0] ?? 0
  }

  /** Drops the entries whose links expired by `time`, unless their proof is yet to be sent. Returns the latest such expiry. */
  prune(time: number): number {
    return this.db.dropExpired('revocations', time, 'proof IS NOT NULL')
  }

  #claims(kind: RevocationEntry['kind'], target: string): string[] {
    const sql = 'SELECT kind, claim FROM revocations WHERE target = ?'
    const entries = this.db.recall(sql, [target], (entry: { kind: string; claim: string }) => entry)
    return entries.filter((entry) => entry.kind === kind).map(({ claim }) => claim)
  }
}
