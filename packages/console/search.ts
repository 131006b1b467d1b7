import type { Workspace } from '../guard/doors.js'
import { reportedAgent } from '../guard/operator.js'
import { type AuditFilter, searchAudit } from '../store/audit-search.js'

/** One search reads at most this many entries and says where to go on, so none holds up a revocation. */
const SPAN = 10_000
const LIMIT = 250

type Step = AuditFilter & Record<'after' | 'before', number>

/** One step of a search for what the page shows, newest first. */
export function search(workspace: Workspace, { pattern, agent, ...filter }: Step) {
  const after = Math.max(filter.after, filter.before - 1 - SPAN)
  let missing: number | undefined
  const found = searchAudit(
    workspace.store.db,
    {
      ...{ ...filter, after, ignoreCase: true },
      pattern: pattern && `*${inFull(workspace, pattern)}*`,
      agent: agent && (reportedAgent(workspace, agent)?.id ?? agent),
      onMissing({ last }) {
        missing ??= last
      },
    },
    LIMIT,
  )
  const reached = found[LIMIT - 1]?.sequence ?? after + 1
  return {
    rows: found.map(
      ({ chain, accesses, lineage, previous, hash, checkpoint, policy, link, suggestion, ...row }) => row,
    ),
    /** The `before` with which to go on. Absent at the end. */
    next: reached > filter.after + 1 ? reached : undefined,
    /** The last entry of an archive that is gone. */
    missing,
  }
}

/** The page writes the workspace's folder as `./`. */
export const inFull = ({ location }: Workspace, text: string): string =>
  text.replaceAll('file:./', `file:${location.root}/`)
