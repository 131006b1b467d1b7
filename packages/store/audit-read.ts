import { CapchainError } from '../core/errors.js'
import { type Archive, archivedUntil, isGone, readArchive, type Summary } from './audit-archive.js'
import type { AuditRecord } from './audit-entry.js'
import { sequenceIn, withField } from './audit-line.js'
import type { Database, Parameter } from './database.js'

/** Entries are `after` and `before` these sequence numbers. */
export interface Range {
  readonly after: number
  readonly before: number
}

/** Cheap tests that skip lines without parsing them. Each may keep a line that does not match, and drops none that does. */
export interface Prefilter {
  /** Texts that the line must hold. */
  readonly texts?: readonly string[]
  /** The texts are in lower case, and so must the line be read. */
  readonly ignoreCase?: boolean | undefined
  /** An agent that must be in its lineage. */
  readonly agent?: string | undefined
  /** Most entries may be this agent's. Reading them in order is then quicker than going by the index. */
  readonly isDense?: boolean | undefined
  /** With this, an archive that is gone is passed over, and is no error. */
  readonly onMissing?: ((archive: Archive) => void) | undefined
  readonly since?: number | undefined
  readonly until?: number | undefined
}

export interface Line {
  /** Where it stands. Only `verify` finds out whether the text agrees. */
  readonly sequence: number
  readonly text: string
}

/** Neighbouring lines, from the store or from one archive. */
export interface Page {
  readonly lines: Iterable<Line>
  readonly archive?: Archive | undefined
}

const PAGE_LINES = 250

export function recordOf({ sequence, text }: Line): AuditRecord {
  try {
    return JSON.parse(text)
  } catch {
    throw new CapchainError('audit_broken', `Entry ${sequence} is not JSON`, 'Run: capchain audit verify')
  }
}

// Both walks hold no lock. Each reads the store first and looks for archives second, so entries that are being
// archived meanwhile are met exactly once.

export function* oldestFirst(db: Database, { after, before }: Range, prefilter: Prefilter = {}): Generator<Page> {
  const stored = storedLines(db, prefilter, 'ASC')
  for (;;) {
    const lines = stored({ after, before })
    const archive = db.get<Archive>('SELECT * FROM audit_archives WHERE last > ? ORDER BY last LIMIT 1', after)
    if (archive ? archive.first >= before : lines.length === 0) return
    yield archive ? { archive, lines: archivedLines(db, archive, { after, before }, prefilter) } : { lines }
    after = archive?.last ?? (lines.at(-1) as Line).sequence
  }
}

export function* newestFirst(db: Database, { after, before }: Range, prefilter: Prefilter = {}): Generator<Page> {
  const stored = storedLines(db, prefilter, 'DESC')
  for (;;) {
    const page = stored({ after, before })
    const archived = archivedUntil(db)
    const lines = page.filter(({ sequence }) => sequence > archived)
    if (lines.length === 0) break
    yield { lines }
    before = (lines.at(-1) as Line).sequence
  }
  const sql = 'SELECT * FROM audit_archives WHERE last > ? AND first < ? ORDER BY last DESC'
  for (const archive of db.all<Archive>(sql, after, before)) {
    yield { archive, lines: [...archivedLines(db, archive, { after, before }, prefilter)].reverse() }
  }
}

function storedLines(db: Database, prefilter: Prefilter, order: 'ASC' | 'DESC'): (range: Range) => Line[] {
  const { texts = [], since, until, ignoreCase, isDense } = prefilter
  const agent = isDense ? undefined : prefilter.agent
  const possible: [string, Parameter][] = [
    ["entry -> 'lineage' IN (SELECT value FROM json_each(?))", agent === undefined ? agent : lineagesWith(db, agent)],
    ...texts.map((text): [string, Parameter] => [`instr(${ignoreCase ? 'lower(entry)' : 'entry'}, ?)`, text]),
    ["entry ->> 'time' >= ?", since],
    ["entry ->> 'time' <= ?", until],
  ]
  const terms = possible.filter(([, value]) => value !== undefined)
  const where = ['sequence > ? AND sequence < ?', ...terms.map(([term]) => term)].join(' AND ')
  const index = agent === undefined ? '' : 'INDEXED BY audit_by_lineage'
  const sql = `SELECT sequence, entry, checkpoint FROM audit LEFT JOIN audit_checkpoints USING (sequence)
    WHERE sequence IN (SELECT sequence FROM audit ${index} WHERE ${where} ORDER BY sequence ${order} LIMIT ${PAGE_LINES})
    ORDER BY sequence ${order}`
  type Row = { sequence: number; entry: string; checkpoint?: string }
  return ({ after, before }) =>
    db.all<Row>(sql, after, before, ...terms.map(([, value]) => value)).map(({ sequence, entry, checkpoint }) => ({
      sequence,
      text: checkpoint === undefined ? String(entry) : withField(String(entry), 'checkpoint', checkpoint),
    }))
}

/** Hops from one lineage in the index to the next, so the work grows with the agents and not with the entries. */
function lineagesWith(db: Database, agent: string): string | undefined {
  const next = "SELECT entry -> 'lineage' FROM audit WHERE entry -> 'lineage' > lineage ORDER BY 1 LIMIT 1"
  const sql = `WITH RECURSIVE hop (lineage) AS (SELECT '' UNION ALL SELECT (${next}) FROM hop WHERE lineage NOT NULL)
    SELECT lineage FROM hop WHERE instr(lineage, ?)`
  return JSON.stringify(db.all<{ lineage: string }>(sql, JSON.stringify(agent)).map(({ lineage }) => lineage))
}

function* archivedLines(
  db: Database,
  archive: Archive,
  { after, before }: Range,
  prefilter: Prefilter,
): Generator<Line> {
  if (!mayHold(archive, prefilter)) return
  if (prefilter.onMissing && isGone(db, archive)) return prefilter.onMissing(archive)
  const { texts = [], agent, ignoreCase } = prefilter
  const passes = (text: string): boolean =>
    (agent === undefined || text.includes(JSON.stringify(agent))) &&
    texts.every((part) => (ignoreCase ? text.toLowerCase() : text).includes(part))
  let position = archive.first
  for (const text of readArchive(db, archive)) {
    const sequence = sequenceIn(text) ?? position
    position++
    if (sequence > after && sequence < before && passes(text)) yield { sequence, text }
  }
}

function mayHold(archive: Archive, { agent, since, until }: Prefilter): boolean {
  const summary = (): Summary => JSON.parse(archive.summary)
  return (
    (agent === undefined || summary().agents.includes(agent)) &&
    (since === undefined || summary().latest >= since) &&
    (until === undefined || summary().earliest <= until)
  )
}
