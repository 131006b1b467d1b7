import { CapchainError, invalidInput } from '../core/errors.js'
import { type ClaimsGrant, grantClaims } from '../guard/agents/claims.js'
import { labelsOf } from '../guard/workspace/agent-label.js'
import type { Workspace } from '../guard/workspace/workspace.js'
import type { AuditRecord } from '../store/audit-entry.js'
import { auditRecord, findAudit } from '../store/audit-search.js'

const GRANT_SECONDS = 15 * 60

function entryNamed({ store }: Workspace, key: string): AuditRecord {
  const entry = auditRecord(store.db, key)
  if (entry) return entry
  throw new CapchainError('unknown_entry', `No entry has the key ${key}`)
}

/** One entry of the log, with what the person can do about it. */
export function viewEntry(workspace: Workspace, key: string) {
  const entry = entryNamed(workspace, key)
  return {
    entry,
    labels: labelsOf(workspace.store.agents, entry.lineage),
    revocation: revocationBehind(workspace, entry),
    grant: grantFor(entry),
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

/** What the refusal's own suggestion would grant. A text that was masked or cut could stand for more than the call needed. */
function grantFor({ code, agent, action, resource, accesses = [], decision }: AuditRecord): ClaimsGrant | undefined {
  if (decision !== 'deny' || code !== 'not_granted' || !agent || !resource || /[*…]/.test(resource)) return undefined
  // All of the names that were required, as names from different superiors do not add up.
  const claims = action === 'hold' ? accesses.filter((access) => !access.includes(' ')) : [`scope:${action}`]
  return { agent, claims, resources: action === 'hold' ? [] : [resource], ttl: GRANT_SECONDS }
}

export async function grantMissing(workspace: Workspace, key: string): Promise<{ expires: number }> {
  const wanted = grantFor(entryNamed(workspace, key))
  if (!wanted) throw invalidInput('No grant would mend that refusal')
  return { expires: (await grantClaims(workspace, wanted)).chain.expires }
}
