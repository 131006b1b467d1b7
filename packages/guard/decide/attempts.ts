// A hook tries a call again if the process that got it gives no answer. That process may have decided it already, or
// may still do so. A receipt, written with the decision, lets only one of the attempts spend and record.
// Several hooks that get one event make their attempts under one name too.
import { Receipts } from '../../store/receipts.js'
import type { Workspace } from '../workspace/workspace.js'
import type { GuardDecision } from './call.js'

export interface Attempt {
  /** The same in each attempt. It begins with the time of the first, in seconds. */
  readonly call: string
  readonly isRetry: boolean
  /** Which hook makes it, where several may. */
  readonly hook?: string | undefined
}

export interface Receipt {
  readonly auditKey: string | undefined
  readonly hook?: string | undefined
  /** Absent if the call was allowed, or put to the person. */
  readonly refusal?: Pick<GuardDecision, 'code' | 'reason' | 'suggestion' | 'agent'> | undefined
}

const attempts = new WeakMap<Workspace, Attempt & { decided: number }>()

/** Until `endAttempt`, every decision of this workspace is part of this attempt, so it must serve no other call. */
export const beginAttempt = (workspace: Workspace, attempt: Attempt): void =>
  void attempts.set(workspace, { ...attempt, decided: 0 })

export const endAttempt = (workspace: Workspace): void => void attempts.delete(workspace)

/** The receipt for one decision. */
export interface ReceiptSlot {
  /** Whether the host gets this attempt's answer, though another has left that receipt. */
  isAwaited(earlier: Receipt): boolean
  /** What another attempt has decided. */
  find(): Receipt | undefined
  /** Call it in the decision's transaction. */
  keep(decision: GuardDecision): void
}

/** For the next decision of the workspace, if that is part of an attempt. */
export function nextReceipt(workspace: Workspace): ReceiptSlot | undefined {
  const attempt = attempts.get(workspace)
  if (!attempt) return undefined
  const receipts = new Receipts<Receipt>(workspace.store.db)
  const id = `${attempt.call}:${attempt.decided++}`
  return {
    isAwaited: ({ hook }) => attempt.isRetry || hook !== attempt.hook,
    find: () => receipts.find(id),
    keep: ({ authorized, ask, code, reason, suggestion, agent, audit_key: auditKey }) =>
      receipts.keep(id, {
        auditKey,
        hook: attempt.hook,
        refusal: authorized || ask ? undefined : { code, reason, suggestion, agent },
      }),
  }
}
