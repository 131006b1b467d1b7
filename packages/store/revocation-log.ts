import { randomBytes, toHex } from '../core/bytes.js'
import type { PublicKey } from '../core/crypto/keys.js'
import type { ListCursor } from '../core/format/list-cursor.js'
import type { DeliveryState, RevocationEntry } from '../core/format/revocation-entry.js'
import { CLOCK_SKEW_SECONDS } from '../core/limits.js'
import { keysFingerprintBeside, wasCopiedOver, watchForRestore } from './restore.js'
import type { Head, Logged, RevocationLog } from './service-store.js'
import type { Store } from './store.js'

export interface Outgoing extends Logged {
  readonly delivery: DeliveryState | undefined
  readonly proof: string | undefined
}

/** The last entry that a reader has seen. */
export type LogPosition = Pick<Logged, 'sequence'> & { readonly target?: string }

const COLUMNS = "sequence, kind, target, nullif(claim, '') AS claim, expires"

export const newLogName = (): string => toHex(randomBytes(16))

/** The part of a workspace's revocations that the hook never needs: publishing them, and keeping up with others'. */
export class StoredLog implements RevocationLog {
  readonly #store: Store
  #name: string | undefined
  #assertNotRestored: (() => void) | undefined

  constructor(store: Store) {
    this.#store = store
  }

  head(): Head {
    const { db, settings, revocations } = this.#store
    this.#assertNotRestored ??= watchForRestore(db)
    this.#assertNotRestored()
    this.#name ??= db.transaction(() => {
      // A file that was restored from a backup would use its sequence numbers twice, so it starts a new log.
      const keys = keysFingerprintBeside(db)
      const isSameFile =
        (settings.get('log-file') ?? db.fileId) === db.fileId && !wasCopiedOver(settings.get('log-keys'), keys)
      const name = (isSameFile && settings.get<string>('log')) || newLogName()
      settings.set('log', name)
      settings.set('log-file', db.fileId)
      settings.set('log-keys', keys)
      return name
    })
    return { log: this.#name, latest: revocations.generation() }
  }

  entries(after: number, through: number, liveAt: number, limit: number): Logged[] {
    const sql = `SELECT ${COLUMNS} FROM revocations
      WHERE sequence > ? AND sequence <= ? AND (expires IS NULL OR expires > ?) ORDER BY sequence LIMIT ?`
    return this.#store.db.all<Logged>(sql, after, through, liveAt, limit)
  }

  /** From the start if the entry at `position` is not the one that was seen, as after a reset or a restore. */
  since({ sequence, target }: LogPosition, limit: number): Outgoing[] {
    const sql = `SELECT ${COLUMNS}, delivery, proof FROM revocations
      WHERE sequence > ifnull((SELECT sequence FROM revocations WHERE sequence = ? AND target = ?), 0)
      ORDER BY sequence LIMIT ?`
    return this.#store.db.all<Outgoing>(sql, sequence, target, limit)
  }

  /** The entries for one link's id, or one key. */
  at(target: string): Outgoing[] {
    return this.#store.db.all<Outgoing>(`SELECT ${COLUMNS}, delivery, proof FROM revocations WHERE target = ?`, target)
  }

  find({ kind, target, claim }: RevocationEntry): Outgoing | undefined {
    return this.at(target).find((entry) => entry.kind === kind && entry.claim === claim)
  }

  /** Newest first. */
  latestLive(now: number, limit: number): Outgoing[] {
    const sql = `SELECT ${COLUMNS}, delivery FROM revocations
      WHERE expires IS NULL OR expires > ? ORDER BY sequence DESC LIMIT ?`
    return this.#store.db.all<Outgoing>(sql, now, limit)
  }

  nextQueued(after: number): Outgoing | undefined {
    const sql = `SELECT ${COLUMNS}, delivery, proof FROM revocations
      WHERE delivery = 'queued' AND sequence > ? ORDER BY sequence LIMIT 1`
    return this.#store.db.get<Outgoing>(sql, after)
  }

  setDelivery(sequence: number, state: DeliveryState): void {
    this.#store.db.run('UPDATE revocations SET delivery = ? WHERE sequence = ?', state, sequence)
  }

  cursorOf(publisher: PublicKey): ListCursor | undefined {
    return this.#store.db.get<ListCursor>(
      'SELECT log, sequence, issued, expires FROM lists WHERE publisher = ?',
      publisher,
    )
  }

  /** Another process may have read further meanwhile, and then its cursor stays, unless that is from the future. */
  setCursor(publisher: PublicKey, { log, sequence, issued, expires }: ListCursor, now: number): void {
    const sql = `INSERT INTO lists VALUES (?, ?, ?, ?, ?) ON CONFLICT (publisher) DO UPDATE
      SET log = excluded.log, sequence = excluded.sequence, issued = excluded.issued, expires = excluded.expires
      WHERE log != excluded.log OR (sequence, issued) <= (excluded.sequence, excluded.issued) OR issued > ?`
    this.#store.db.run(sql, publisher, log, sequence, issued, expires, now + CLOCK_SKEW_SECONDS)
  }

  /** A new source may lack what the last one was sent, so all of it is queued again. */
  follow(source: string, publisher: PublicKey): void {
    const { db } = this.#store
    db.transaction(() => {
      this.unfollow()
      db.run('INSERT INTO followed VALUES (?, ?, 0, 0)', source, publisher)
      this.queueAgain()
    })
  }

  /** Queues every entry that was made here. */
  queueAgain(): void {
    this.#store.db.run("UPDATE revocations SET delivery = 'queued' WHERE delivery IS NOT NULL")
    this.#store.db.run('UPDATE followed SET tried_with = 0')
  }

  unfollow(): void {
    this.#store.db.run('DELETE FROM followed')
  }
}
