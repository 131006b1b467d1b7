// The one path of every call: who calls, what it does, may it, spend and record.
import { refusalOf } from '../../core/decision.js'
import { type Charge, usedUp } from '../../core/verify/ledger.js'
import type { AuditWriter } from '../../store/audit-log.js'
import { enforce, type Outcome } from '../authorize/outcome.js'
import { deniedBy, isDenial, isPermit } from '../authorize/result.js'
import type { Workspace } from '../workspace/workspace.js'
import { nextReceipt, type Receipt, type ReceiptSlot } from './attempts.js'
import type { Call, GuardDecision } from './call.js'
import { inTransaction } from './commit.js'
import type { ConfinedCall } from './confinement.js'
import { type CallEvaluation, evaluate } from './evaluate.js'
import { explain } from './explain.js'
import { recordDecision, refuseCall } from './record.js'
import { traced } from './trace.js'

/** Decides a call, spends what it costs, and records it. It never throws. */
export const decide = (workspace: Workspace, call: Call): Promise<GuardDecision> =>
  traced(call, (inTrace) => decideNew(workspace, inTrace))

function decideNew(workspace: Workspace, call: Call): Promise<GuardDecision> {
  return failClosed(workspace, call, async (receipt) => {
    const evaluation = await withJustInTimeGrant(workspace, await evaluate(workspace, call))
    const charges = call.dryRun ? [] : chargesDue(evaluation)
    return commit(workspace, evaluation, charges, receipt, (final, outcome, log) => {
      const decision = recordDecision(workspace, final, outcome, log)
      if (!call.dryRun && (outcome.authorized || outcome.ask)) {
        if (final.spawn) workspace.store.spawns.add(final.spawn)
        call.onProceed?.(decision.agent)
      }
      return decision
    })
  })
}

/**
 * Decides again a call that has passed and was paid for, or one that costs nothing. It spends no budget and requests
 * no grant, but a new presentation still works only once. It never throws.
 */
export function recheck(workspace: Workspace, call: Call, { record = true } = {}): Promise<GuardDecision> {
  return record ? traced(call, (inTrace) => decideAgain(workspace, inTrace, true)) : decideAgain(workspace, call, false)
}

function decideAgain(workspace: Workspace, call: Call, record: boolean): Promise<GuardDecision> {
  return failClosed(workspace, call, async (receipt) => {
    const evaluation = await evaluate(workspace, call, true)
    const nonces = chargesDue(evaluation)
    if (!record && nonces.length === 0) return explain(workspace, evaluation, outcomeOf(evaluation))
    return commit(workspace, evaluation, nonces, receipt, (final, outcome, log) =>
      record ? recordDecision(workspace, final, outcome, log) : explain(workspace, final, outcome),
    )
  })
}

/** What cannot be checked is refused. `work` gives no answer if a revocation or another attempt overtook it. */
async function failClosed(
  workspace: Workspace,
  call: Call,
  work: (receipt: ReceiptSlot | undefined) => Promise<GuardDecision | undefined>,
): Promise<GuardDecision> {
  try {
    const receipt = nextReceipt(workspace)
    for (;;) {
      const earlier = receipt?.find()
      const decision = await (earlier ? repeat(workspace, call, earlier, receipt?.isAwaited(earlier)) : work(receipt))
      if (decision) return decision
    }
  } catch (error) {
    return refuseCall(workspace, error, call)
  }
}

/** The decision that another attempt paid for and recorded, unless the call must be refused by now. */
async function repeat(
  workspace: Workspace,
  call: ConfinedCall,
  { refusal, auditKey }: Receipt,
  isAwaited = false,
): Promise<GuardDecision | undefined> {
  if (refusal) return { ...refusal, authorized: false, audit_key: auditKey }
  const evaluation = await evaluate(workspace, call, true)
  await call.confinement?.prepare(evaluation)
  return commit(workspace, evaluation, [], undefined, (final, outcome, log) => {
    if (!outcome.authorized && !outcome.ask) return recordDecision(workspace, final, outcome, log)
    const decision = explain(workspace, final, outcome)
    // The door's answer can depend on what this does.
    if (isAwaited) call.onProceed?.(decision.agent)
    return Object.assign(decision, { audit_key: auditKey })
  })
}

const outcomeOf = ({ results, enforcement }: CallEvaluation): Outcome => enforce(results.filter(isDenial), enforcement)

/** What the policy lets an agent request is granted during the call, which is then evaluated again. */
async function withJustInTimeGrant(workspace: Workspace, evaluation: CallEvaluation): Promise<CallEvaluation> {
  const { call, policy, principal, enforcement, results } = evaluation
  const mayRequest = policy.requests?.rules.length && principal.agent && !enforcement.waiver && !call.dryRun
  if (!mayRequest || !results.some(isDenial)) return evaluation
  const answer = await (await import('./just-in-time.js')).requestJustInTime(workspace, evaluation)
  if (answer === 'granted') return evaluate(workspace, call)
  return answer ? { ...evaluation, results: [answer, ...results] } : evaluation
}

function chargesDue(evaluation: CallEvaluation): Charge[] {
  const { authorized, ask, waived } = outcomeOf(evaluation)
  // We never learn the person's answer, so a call that is put to them counts.
  if (!authorized && !ask) return []
  const used = new Set(evaluation.results.filter(isPermit).map(({ token }) => token))
  // A call that needs no grant still counts against the agent's budget.
  const tokens = used.size > 0 ? [...used] : evaluation.principal.tokens.slice(0, 1)
  // A waived call is free, but its presentation must still work only once.
  return tokens.flatMap(({ charges }) => charges).filter(({ kind }) => !waived || kind === 'nonce')
}

/** Spends the charges and runs `finish` in one transaction, unless a revocation or another attempt came first. */
function commit(
  workspace: Workspace,
  evaluation: CallEvaluation,
  charges: readonly Charge[],
  receipt: ReceiptSlot | undefined,
  finish: (evaluation: CallEvaluation, outcome: Outcome, log: AuditWriter) => GuardDecision,
): Promise<GuardDecision | undefined> {
  return inTransaction(workspace, evaluation, charges, ({ ledger, audit }) => {
    if (receipt?.find()) return undefined
    const spent = ledger.spend(charges)
    const final = spent
      ? { ...evaluation, results: [deniedBy(refusalOf(usedUp(spent))), ...evaluation.results] }
      : evaluation
    const decision = finish(final, outcomeOf(final), audit)
    receipt?.keep(decision)
    return decision
  })
}
