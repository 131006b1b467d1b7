import { attempt, invalidInput } from '../../core/errors.js'
import { parseJson } from '../../core/json-limiter.js'
import { AUDIT_VERSION, type AuditRecord, type Checkpoint } from '../../store/audit-entry.js'
import { bodyOf, lineOf } from '../../store/audit-line.js'
import { oldestFirst, recordOf } from '../../store/audit-read.js'
import { type AuditFilter, scanAudit } from '../../store/audit-search.js'
import type { PostgresDecisions } from '../../store/postgres-decisions.js'
import { checkpointOf, type Signed } from '../workspace/audit-record.js'
import type { Workspace } from '../workspace/workspace.js'

/** A checkpoint that stands by itself, to be kept where this machine's agents cannot reach it. */
export interface KeptCheckpoint extends Checkpoint, Signed {
  readonly version: number
}

interface ExportOptions {
  /** The replicas' log, in place of the workspace's own. */
  readonly shared?: PostgresDecisions | undefined
  readonly format?: 'jsonl' | 'csv' | undefined
  /** With more than `after` in it, the export has gaps, and cannot be verified. */
  readonly filter?: AuditFilter | undefined
  readonly onProgress?: ((sequence: number) => void) | undefined
}

const PIECE_CHARACTERS = 65_536

/** Signs the log as it stands, or gives nothing if it is empty. */
export async function closingCheckpoint(
  workspace: Workspace,
  shared?: PostgresDecisions,
): Promise<KeptCheckpoint | undefined> {
  const { postQuantum } = (await workspace.policyOrLastGood()).audit
  const sign = postQuantum ? (await import('./post-quantum.js')).hybridCheckpointOf : checkpointOf
  const { sequence, hash } = await (shared ?? workspace.store.audit).head()
  if (sequence === 0) return undefined
  return { version: AUDIT_VERSION, sequence, hash, ...sign(workspace.keyring.signer('audit'), { sequence, hash }, 0) }
}

/** One to a line, so that they can be appended to one file. */
export function readKeptCheckpoints(text: string): KeptCheckpoint[] {
  const mend = 'Name a file that was written by: capchain audit checkpoint'
  return text
    .trim()
    .split(/\s*\n\s*/)
    .map((line, index) => {
      // The parser's message would quote the file.
      const kept = attempt(() => parseJson(line) as KeptCheckpoint | null)
      if (kept?.version === AUDIT_VERSION && Number.isInteger(kept.sequence)) return kept
      throw invalidInput(`Checkpoint ${index + 1} is not one of version ${AUDIT_VERSION}, on one line`, mend)
    })
}

/**
 * The log as pieces of text, oldest first, in flat memory.
 *
 * @example
 * ```js
 * let text = ''
 * for await (const piece of exportAudit(guard.workspace)) text += piece
 * assert.match(text, /"agent":"lead"/)
 * ```
 */
export async function* exportAudit(workspace: Workspace, options: ExportOptions = {}): AsyncGenerator<string> {
  const { format = 'jsonl', filter = {}, shared, onProgress } = options
  const { after = 0, ...others } = filter
  const isWhole = format === 'jsonl' && Object.values(others).every((value) => value === undefined)
  const lineOfRecord = format === 'csv' ? csvRowOf : (record: AuditRecord) => `${JSON.stringify(record)}\n`
  const pages = isWhole ? signedPages(workspace, shared, after) : chosenPages(workspace, shared, filter, lineOfRecord)
  let piece = format === 'csv' ? `${CSV_COLUMNS.join()}\r\n` : ''
  for await (const page of pages) {
    for (const [sequence, line] of page) {
      piece += line
      if (piece.length < PIECE_CHARACTERS) continue
      yield piece
      piece = ''
      onProgress?.(sequence)
    }
  }
  yield piece
}

type Lines = Generator<[sequence: number, line: string]>
/** Only a page is awaited: a promise for each line would slow a long export by a tenth. */
type Pages = AsyncGenerator<Lines>

function* linesOf<Entry extends { sequence: number }>(
  entries: Iterable<Entry>,
  format: (entry: Entry) => string,
): Lines {
  for (const entry of entries) yield [entry.sequence, format(entry)]
}

/** The stored bytes, faults and all: an export must not mend what `verify` would find. */
async function* signedPages(workspace: Workspace, shared: PostgresDecisions | undefined, after: number): Pages {
  const closing = await closingCheckpoint(workspace, shared)
  if (!closing) return
  const { version: _, sequence: last, hash, ...checkpoint } = closing
  const range = { after, before: last + 1 }
  for await (const { lines } of shared?.pages(range, 'oldest first') ?? oldestFirst(workspace.store.db, range)) {
    yield linesOf(lines, (line) => {
      const closes = line.sequence === last && recordOf(line).hash === hash
      return `${closes ? lineOf(bodyOf(line.text), hash, checkpoint) : line.text}\n`
    })
  }
}

async function* chosenPages(
  { store }: Workspace,
  shared: PostgresDecisions | undefined,
  filter: AuditFilter,
  format: (record: AuditRecord) => string,
): Pages {
  const range = { ...filter, before: filter.before ?? (await (shared ?? store.audit).head()).sequence + 1 }
  if (shared) for await (const record of shared.scan(range, 'oldest first')) yield linesOf([record], format)
  else yield linesOf(scanAudit(store.db, range), format)
}

const CSV_COLUMNS = [
  ...['key', 'sequence', 'time', 'event', 'decision', 'code', 'agent', 'role', 'type', 'task', 'tool', 'action'],
  ...['resource', 'reason', 'rule', 'accesses', 'chain', 'link', 'policy', 'dryRun', 'waived', 'hash', 'version'],
  'sandbox',
  'traceparent',
] as const satisfies readonly (keyof AuditRecord)[]

function csvRowOf(record: AuditRecord): string {
  const cells = {
    ...record,
    time: new Date(record.time).toISOString(),
    accesses: record.accesses && JSON.stringify(record.accesses),
    chain: record.chain?.map(({ id }) => id).join(' '),
  }
  return `${CSV_COLUMNS.map((column) => csvCellOf(String(cells[column] ?? ''))).join()}\r\n`
}

/** A spreadsheet runs a cell that starts like a formula. Some split cells at `;` or a tab whatever the file says. */
function csvCellOf(text: string): string {
  const inert = text.replace(/(?<=^|[;\t\r\n])(?=[ "]{0,64}[=+\-@＝＋－＠])|^(?=\s)/g, "'")
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert
}
