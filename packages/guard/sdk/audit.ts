import { invalidInput } from '../../core/errors.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import * as stored from '../../store/audit-search.js'
import type { Database } from '../../store/database.js'
import { Workspace } from '../workspace/workspace.js'

/**
 * The latest audit entries that match, newest first.
 *
 * @param limit 100 by default.
 * @example
 * ```js
 * await lead.access('admin', 'memory:notes')
 * const [refused] = searchAudit(guard.workspace, { agent: 'lead', decision: 'deny' })
 * assert.equal(refused.code, 'not_granted')
 * ```
 */
export const searchAudit = (workspace: Workspace, filter?: stored.AuditFilter, limit?: number): AuditRecord[] =>
  stored.searchAudit(databaseOf(workspace), filter, limit)

/**
 * Every audit entry that matches, oldest first, read a page at a time.
 *
 * @example
 * ```js
 * for (const entry of scanAudit(guard.workspace, { agent: 'lead' })) assert.equal(entry.event, 'grant')
 * ```
 */
export const scanAudit = (workspace: Workspace, filter?: stored.AuditFilter): Iterable<AuditRecord> =>
  stored.scanAudit(databaseOf(workspace), filter)

function databaseOf(workspace: Workspace): Database {
  if (workspace instanceof Workspace) return workspace.store.db
  throw invalidInput('The audit log is read from a workspace', 'Pass guard.workspace, and not its store.db.')
}
