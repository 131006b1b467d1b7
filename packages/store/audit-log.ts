import { toSeconds } from '../core/duration.js'
import { AUDIT_VERSION, type AuditEntry, type AuditRecord, type Checkpoint } from './audit-entry.js'
import { FIRST_PREVIOUS, hashOf, lineOf } from './audit-line.js'
import { Table } from './table.js'

export type { AuditEntry }

/** Search reads no column but the hashed line, so there is no copy of a field that could be changed unseen. */
export const AUDIT_TABLES = `
  CREATE TABLE audit (sequence INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT NOT NULL);
  CREATE INDEX audit_by_lineage ON audit (entry -> 'lineage');
  CREATE TABLE audit_checkpoints (sequence INTEGER PRIMARY KEY, checkpoint TEXT NOT NULL);
  CREATE TABLE audit_archives (last INTEGER PRIMARY KEY, first INTEGER NOT NULL, summary TEXT NOT NULL);`

export interface Head {
  /** The highest that was ever given out, even if its entry is gone: a cut tail must stay a gap. */
  readonly sequence: number
  readonly hash: string
  /** The entry by which the last checkpoint promised another. The first entry is always signed. */
  readonly due: number
}

const HEAD = `SELECT max(
    ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'audit'), 0),
    ifnull((SELECT max(sequence) FROM audit), 0),
    ifnull((SELECT max(sequence) FROM audit_checkpoints), 0)) AS sequence,
  ifnull((SELECT entry ->> 'hash' FROM audit ORDER BY sequence DESC LIMIT 1), '${FIRST_PREVIOUS}') AS hash,
  ifnull((SELECT checkpoint ->> 'next' FROM audit_checkpoints ORDER BY sequence DESC LIMIT 1), 1) AS due`

export type AuditWriter = Pick<AuditLog, 'append' | 'setCheckpoint'>

/** The entry as the line that follows `head`, with its key and the new head. */
export function chainEntry(
  head: Head,
  entry: AuditEntry,
  lineage: readonly string[],
): { key: string; line: string; head: Head } {
  const sequence = head.sequence + 1
  const key = `${entry.event === 'decision' ? 'auth' : entry.event}:${toSeconds(entry.time)}:${sequence}`
  const body = JSON.stringify({ version: AUDIT_VERSION, sequence, key, ...entry, lineage, previous: head.hash })
  const hash = hashOf(body)
  return { key, line: lineOf(body, hash), head: { sequence, hash, due: head.due } }
}

/** The writing half of the log, which is on the hook's path. */
export class AuditLog extends Table {
  head(): Head {
    return this.db.recall(HEAD, [], (head: Head) => head)[0] as Head
  }

  /** Returns the entry's key and the new head. Call it in the transaction of what it records. */
  append(entry: AuditEntry, lineage: readonly string[]): { key: string; head: Head } {
    const { key, line, head } = chainEntry(this.head(), entry, lineage)
    this.db.run('INSERT INTO audit VALUES (?, ?)', head.sequence, line)
    this.db.remember(HEAD, [head])
    return { key, head }
  }

  /** Rows count from 1, as in SQLite's findings. */
  sequenceAtRow(row: number): number | undefined {
    return this.db.value('SELECT sequence FROM audit ORDER BY sequence LIMIT 1 OFFSET ?', row - 1)
  }

  latestCheckpointLacksMlDsa(): boolean {
    return !!this.db.value(
      "SELECT checkpoint ->> 'mlDsa' IS NULL FROM audit_checkpoints ORDER BY sequence DESC LIMIT 1",
    )
  }

  /** An entry that was just appended, by its key. Unlike a search, this loads no code for archives. */
  appended(key: string): AuditRecord | undefined {
    const line = this.db.value<string>('SELECT entry FROM audit WHERE sequence = ?', Number(key.split(':').at(-1)))
    return line === undefined ? undefined : JSON.parse(line)
  }

  setCheckpoint(sequence: number, checkpoint: Checkpoint): void {
    this.db.run('REPLACE INTO audit_checkpoints VALUES (?, ?)', sequence, JSON.stringify(checkpoint))
    this.db.remember(HEAD, this.db.all(HEAD))
  }
}
