import { CapchainError } from '../core/errors.js'
import type { Workspace } from '../guard/doors.js'
import { labelsOf } from '../guard/operator.js'
import type { AuditRecord } from '../store/audit-entry.js'
import { auditRecord, findAudit } from '../store/audit-search.js'
import { remediesFor } from './remedies.js'

/** One entry of the log, with what the person can do about it. */
export async function viewEntry(workspace: Workspace, key: string) {
  const entry = auditRecord(workspace.store.db, key)
  if (!entry) throw new CapchainError('unknown_entry', `No entry has the key ${key}`)
  const isAboutRights = entry.code === 'not_granted' || entry.code === 'denied_by_rule'
  return {
    entry,
    labels: labelsOf(workspace.store.agents, entry.lineage),
    revocation: revocationBehind(workspace, entry),
    remedies: isAboutRights ? await remediesFor(workspace, key) : undefined,
    /** The request that the call waits for. */
    request: entry.code === 'approval_pending' ? /requests approve (\w+)/.exec(entry.suggestion ?? '')?.[1] : undefined,
  }
}

/** The agent is not told why it was revoked. The log has that. */
function revocationBehind({ store }: Workspace, { code, chain = [], link, agent, sequence }: AuditRecord) {
  if (code !== 'revoked') return undefined
  const revoked = chain.find(({ id }) => id === link)?.agent ?? agent
  const filter = { event: 'revocation', agent: revoked, exact: true, before: sequence, onMissing() {} } as const
  const found = findAudit(store.db, filter, () => true)
  return found && { key: found.key, reason: found.reason }
}
