import { refusalOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import { type Reply, refuse } from '../common/reply.js'

/** Well under the installed time-out, as some hosts let a call through when a hook times out. */
const DEADLINE_MS = 10_000

/** The reply of `answer`, or a refusal if that fails or takes too long. */
export function replyInTime<Answer>(answer: () => Promise<Answer>, onLate?: () => void): Promise<Answer | Reply> {
  return new Promise<Answer>((resolve, reject) => {
    const timer = setTimeout(() => {
      const mend = 'Try a simpler call. If that fails too, run in a terminal: capchain doctor'
      reject(new CapchainError('internal_error', `No answer within ${DEADLINE_MS / 1000} s`, mend))
      onLate?.()
    }, DEADLINE_MS)
    answer()
      .then(resolve, reject)
      .finally(() => clearTimeout(timer))
  }).catch((error) => refuse(refusalOf(error)))
}
