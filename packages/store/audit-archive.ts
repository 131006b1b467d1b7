import fs from 'node:fs'
import path from 'node:path'
import { constants, gunzipSync, gzipSync } from 'node:zlib'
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

const LARGEST_CHUNK_BYTES = 32 * 1024 * 1024

export function summaryOf(records: Iterable<AuditRecord>): string {
  let [earliest, latest] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]
  const agents = new Set<string>()
  for (const { time, lineage } of records) {
    earliest = Math.min(earliest, time)
    latest = Math.max(latest, time)
    for (const agent of lineage) agents.add(agent)
  }
  return JSON.stringify({ earliest, latest, agents: [...agents] } satisfies Summary)
}

/** Named by its first entry alone, so a file that a crash left unlisted is written over by the next attempt. */
const archiveFileOf = (db: Database, first: number): string =>
  path.join(path.dirname(db.file), 'audit', `${String(first).padStart(12, '0')}.jsonl.gz`)

/** The last entry that is no longer in the store, or 0. */
export const archivedUntil = (db: Database): number => db.value('SELECT max(last) FROM audit_archives') ?? 0

export const isGone = (db: Database, { first }: Archive): boolean => !fs.existsSync(archiveFileOf(db, first))

/** The last entry of the oldest archives, if those were taken away. Else 0. */
export function goneUntil(db: Database): number {
  const archives = db.all<Archive>("SELECT first, last, '' AS summary FROM audit_archives ORDER BY last")
  const kept = archives.find((archive) => !isGone(db, archive))
  return kept ? kept.first - 1 : (archives.at(-1)?.last ?? 0)
}

/** One line at a time, so that a file's lines are never all in memory as text. */
export function* readArchive(db: Database, archive: Archive): Generator<string> {
  const bytes = unpack(db, archive)
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length + 1
    yield bytes.toString('utf8', start, end - 1)
    start = end
  }
}

function unpack(db: Database, archive: Archive): Buffer {
  const file = archiveFileOf(db, archive.first)
  try {
    const packed = fs.readFileSync(file)
    // A gzip file ends with its unpacked size. Unpacking into one chunk saves a copy of it all.
    const size = Math.min(packed.readUInt32LE(packed.length - 4), LARGEST_CHUNK_BYTES)
    return gunzipSync(packed, { chunkSize: size + constants.Z_MIN_CHUNK })
  } catch (error) {
    const cause = isGone(db, archive) ? 'is missing' : `is damaged: ${messageOf(error)}`
    throw new CapchainError(
      'missing_archive',
      `${file}, with the entries ${archive.first} to ${archive.last}, ${cause}`,
      `Put it back, or leave those entries out with --after ${archive.last}`,
    )
  }
}

/** Moves the oldest entries out of the store. Returns the file, or nothing if another process was quicker. */
export function writeArchive(db: Database, archive: Archive, lines: readonly string[]): string | undefined {
  const { first, last, summary } = archive
  const file = archiveFileOf(db, first)
  const bytes = gzipSync(`${lines.join('\n')}\n`)
  return db.transaction(() => {
    if (archivedUntil(db) !== first - 1) return undefined
    writeDurably(file, bytes)
    db.run('INSERT INTO audit_archives VALUES (?, ?, ?)', last, first, summary)
    db.run('DELETE FROM audit WHERE sequence <= ?', last)
    // The latest checkpoint says when the next is due.
    const latest = 'SELECT max(sequence) FROM audit_checkpoints'
    db.run(`DELETE FROM audit_checkpoints WHERE sequence <= ? AND sequence < (${latest})`, last)
    return file
  })
}

/** The file and its name must both be on the disk before the store lets go of the entries. */
function writeDurably(file: string, bytes: Uint8Array): void {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 })
  fs.writeFileSync(file, bytes, { mode: 0o600, flush: true })
  if (process.platform === 'win32') return
  const folder = fs.openSync(path.dirname(file), 'r')
  fs.fsyncSync(folder)
  fs.closeSync(folder)
}
