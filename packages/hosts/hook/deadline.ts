import { refusalOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import { type Reply, refuse } from '../common/reply.js'

/** Well under the installed time-out, as some hosts let a call through when a hook times out. */
export const DEADLINE_MS = 10_000

/** The event by which the watchdog ends a one-shot hook. */
export const OVERDUE = 'overdue'

export function overdueReply(): Reply {
  const mend = 'Try a simpler call. If that fails too, run in a terminal: capchain doctor'
  return refuse(refusalOf(new CapchainError('internal_error', `No answer within ${DEADLINE_MS / 1000} s`, mend)))
}
