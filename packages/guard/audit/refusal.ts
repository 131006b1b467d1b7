import type { Decision } from '../../core/decision.js'
import { attempt } from '../../core/errors.js'
import type { AuditEntry } from '../../store/audit-entry.js'
import type { Workspace } from '../workspace/workspace.js'

type Subject = Pick<AuditEntry, 'event' | 'tool' | 'task' | 'accesses' | 'dryRun' | 'traceparent'>

/** Records a refusal that came from a failure. If the store fails too, the refusal stands without its audit key. */
export function recordRefusal(workspace: Workspace, refusal: Decision, subject: Subject): Decision {
  const { code, reason, agent, person } = refusal
  const entry = { ...subject, decision: 'deny', code, reason, agent, person } as const
  const key = attempt(() => workspace.store.db.quickTransaction(() => workspace.record(entry)))
  return key === undefined ? refusal : { ...refusal, audit_key: key }
}
