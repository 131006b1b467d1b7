import fs from 'node:fs'
import path from 'node:path'
import { gunzipSync } from 'node:zlib'
import { CapchainError, messageOf } from '../core/errors.js'
import type { AuditRecord } from './audit-entry.js'
import type { Database } from './database.js'

/** A run of entries that was moved to a compressed file beside the store. */
export interface Archive {
  readonly first: number
  readonly last: number
  /** A `Summary` as JSON. */
  readonly summary: string
}

/** Lets a search pass over a file unopened. */
export interface Summary {
  readonly earliest: number
  readonly latest: number
  readonly agents: readonly string[]
}

export function summaryOf(records: readonly AuditRecord[]): string {
  const times = records.map(({ time }) => time)
  const agents = [...new Set(records.flatMap(({ lineage }) => lineage))]
  return JSON.stringify({ earliest: Math.min(...times), latest: Math.max(...times), agents } satisfies Summary)
}

export function archiveFileOf(db: Database, { first, last }: Omit<Archive, 'summary'>): string {
  const range = [first, last].map((sequence) => String(sequence).padStart(12, '0')).join('-')
  return path.join(path.dirname(db.file), 'audit', `${range}.jsonl.gz`)
}

/** The last entry that is no longer in the store, or 0. */
export const archivedUntil = (db: Database): number =>
  db.get<{ last?: number }>('SELECT max(last) AS last FROM audit_archives')?.last ?? 0

export function readArchive(db: Database, archive: Archive): string[] {
  const file = archiveFileOf(db, archive)
  try {
    return gunzipSync(fs.readFileSync(file)).toString().trimEnd().split('\n')
  } catch (error) {
    const cause = fs.existsSync(file) ? `is damaged: ${messageOf(error)}` : 'is missing'
    throw new CapchainError(
      'missing_archive',
      `${file}, with the entries ${archive.first} to ${archive.last}, ${cause}`,
      `Put it back, or leave those entries out with --after ${archive.last}`,
    )
  }
}
