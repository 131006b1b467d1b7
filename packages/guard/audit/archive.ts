import type { Policy } from '../../policy/policy.js'
import { archivedUntil, summaryOf, writeArchive } from '../../store/audit-archive.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { type Line, oldestFirst, recordOf } from '../../store/audit-read.js'
import { signHead } from '../workspace/audit-record.js'
import type { Workspace } from '../workspace/workspace.js'

/** The store keeps this many days of entries, and no more than this many entries. */
export const KEEP = { days: 30, entries: 100_000 } as const
const FILE = { fewestEntries: 500, mostEntries: 10_000, mostCharacters: 16_000_000 } as const
/** Someone waits for the upkeep, so a backlog is worked off over several calls. */
const FILES_AT_ONCE = 3

export interface Archived {
  readonly file: string
  readonly first: number
  readonly last: number
}

/** Archives old entries, and adds the post-quantum signature. Call it now and then, never on a tool call's path. */
export async function tidyAudit(workspace: Workspace, policy: Policy): Promise<void> {
  const until = workspace.clock() - KEEP.days * 86_400_000
  try {
    for (let files = 0; files < FILES_AT_ONCE; files++) if (!archiveOldest(workspace, until, FILE.fewestEntries)) break
    workspace.store.db.shrink()
  } catch {
    // The entries stay in the store, and a session must still start. `audit archive` names the cause.
  }
  if (policy.audit.postQuantum) await countersign(workspace, policy)
}

/** Moves one file's worth of the entries up to the time `until`, if there are `fewest`. The newest always stays. */
export function archiveOldest(workspace: Workspace, until: number, fewest = 1): Archived | undefined {
  const { store } = workspace
  const { db, audit } = store
  const [after, head] = [archivedUntil(db), audit.head().sequence]
  const isOld = ({ sequence, time }: AuditRecord): boolean => time <= until || sequence <= head - KEEP.entries
  const taken: { line: Line; record: AuditRecord }[] = []
  let characters = 0
  taking: for (const { lines } of oldestFirst(db, { after, before: Math.min(head, after + FILE.mostEntries + 1) })) {
    for (const line of lines) {
      const record = recordOf(line)
      if (!isOld(record) || characters > FILE.mostCharacters) break taking
      taken.push({ line, record })
      characters += line.text.length
    }
  }
  const last = taken.at(-1)?.line.sequence
  if (last === undefined || (taken.length < fewest && characters <= FILE.mostCharacters)) return undefined
  const range = { first: after + 1, last }
  const summary = summaryOf(taken.map(({ record }) => record))
  const file = writeArchive(
    db,
    { ...range, summary },
    taken.map(({ line }) => line.text),
  )
  return file === undefined ? undefined : { file, ...range }
}

/** One signature covers every entry before it, so the checkpoints that hooks made meanwhile need none of their own. */
async function countersign(workspace: Workspace, policy: Policy): Promise<void> {
  const { db, audit } = workspace.store
  if (!audit.latestCheckpointLacksMlDsa()) return
  const { hybridCheckpointOf } = await import('./post-quantum.js')
  db.transaction(() => signHead(workspace, audit.head(), policy, hybridCheckpointOf))
}
