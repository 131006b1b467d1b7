// The one path of every call: who calls, what it does, may it, spend and record.
import { refusalOf } from '../../core/decision.js'
import { type Charge, usedUp } from '../../core/verify/ledger.js'
import type { AuditWriter } from '../../store/audit-log.js'
import { enforce, type Outcome } from '../authorize/outcome.js'
import { deniedBy, isDenial, isPermit } from '../authorize/result.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call, GuardDecision } from './call.js'
import { inTransaction } from './commit.js'
import { type CallEvaluation, evaluate } from './evaluate.js'
import { explain } from './explain.js'
import { accessesOf, recordDecision, refuseCall } from './record.js'

/** Decides a call, spends what it costs, and records it. It never throws. */
export function decide(workspace: Workspace, call: Call): Promise<GuardDecision> {
  return failClosed(workspace, call, async () => {
    const evaluation = await withJustInTimeGrant(workspace, await evaluate(workspace, call))
    return commit(workspace, evaluation, call.dryRun ? [] : chargesDue(evaluation), (final, outcome, log) => {
      const decision = recordDecision(workspace, final, outcome, log)
      if (!call.dryRun && (outcome.authorized || outcome.ask)) {
        if (final.spawn) workspace.store.spawns.add(final.spawn)
        call.onProceed?.(decision.agent, accessesOf(final.results))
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
  return failClosed(workspace, call, async () => {
    const evaluation = await evaluate(workspace, call, true)
    const nonces = chargesDue(evaluation)
    if (!record && nonces.length === 0) return explain(workspace, evaluation, outcomeOf(evaluation))
    return commit(workspace, evaluation, nonces, (final, outcome, log) =>
      record ? recordDecision(workspace, final, outcome, log) : explain(workspace, final, outcome),
    )
  })
}

/** What cannot be checked is refused. An attempt that a revocation overtook gives no answer, and is made again. */
async function failClosed(
  workspace: Workspace,
  call: Call,
  attempt: () => Promise<GuardDecision | undefined>,
): Promise<GuardDecision> {
  try {
    return (await attempt()) ?? (await failClosed(workspace, call, attempt))
  } catch (error) {
    return refuseCall(workspace, error, call)
  }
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

/** Spends the charges and runs `finish` in one transaction, unless a revocation has overtaken the evaluation. */
function commit(
  workspace: Workspace,
  evaluation: CallEvaluation,
  charges: readonly Charge[],
  finish: (evaluation: CallEvaluation, outcome: Outcome, log: AuditWriter) => GuardDecision,
): Promise<GuardDecision | undefined> {
  return inTransaction(workspace, evaluation, charges, ({ ledger, audit }) => {
    const spent = ledger.spend(charges)
    const results = spent ? [deniedBy(refusalOf(usedUp(spent))), ...evaluation.results] : evaluation.results
    const final = { ...evaluation, results }
    return finish(final, outcomeOf(final), audit)
  })
}
