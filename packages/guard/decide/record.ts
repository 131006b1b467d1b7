import path from 'node:path'
import { refusalOf } from '../../core/decision.js'
import { formatAccess } from '../../core/verify/explain.js'
import type { AuditWriter } from '../../store/audit-log.js'
import { auditChain } from '../audit/chain.js'
import { recordRefusal } from '../audit/refusal.js'
import type { Outcome } from '../authorize/outcome.js'
import type { ActiveToken, Principal } from '../authorize/principal.js'
import type { Result } from '../authorize/result.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call, GuardDecision } from './call.js'
import { originOfDeny } from './deny-origin.js'
import type { CallEvaluation } from './evaluate.js'
import { accessOf, adviceOn, claimedName, explain, gravestPermit, namedAccess } from './explain.js'
import { refusedAccesses } from './refused-accesses.js'

/** Writes a decision's audit entry, and returns the decision. Call it in the transaction that spends for the call. */
export function recordDecision(
  workspace: Workspace,
  evaluation: CallEvaluation,
  outcome: Outcome,
  log: AuditWriter,
): GuardDecision {
  const { call, policy, principal, results } = evaluation
  const decision = explain(workspace, evaluation, outcome)
  const { reason, link, rule, waived, agent, suggestion, missing_claims: missing } = decision
  const { denial, authorized } = outcome
  const permit = gravestPermit(results)
  const chain = chainOf(principal, denial?.token ?? permit?.token, link)
  const deciding = denial ?? permit
  const access = deciding && accessOf(deciding)
  const auditKey = workspace.record(
    {
      reason,
      link,
      rule,
      waived,
      agent,
      person: decision.person,
      suggestion,
      refused: denial && refusedAccesses(results, evaluation.place.cwd),
      missing: missing?.length ? missing : undefined,
      deniedBy: denial?.code === 'denied_by_rule' && rule ? originOfDeny(workspace, policy, link, rule) : undefined,
      event: 'decision',
      decision: authorized ? 'allow' : outcome.ask ? 'ask' : 'deny',
      code: denial?.code ?? 'allowed',
      role: chain?.leaf.role,
      type: principal.agent?.type,
      task: chain?.leaf.task ?? principal.agent?.task,
      tool: call.tool,
      action: access?.scope,
      resource: access?.resource,
      accesses: accessesOf(results),
      chain: chain && auditChain(chain),
      policy: policy.hash,
      dryRun: call.dryRun,
      traceparent: call.traceparent,
      sandbox: evaluation.sandbox,
      rechecked: evaluation.query.isPaid || undefined,
    },
    log,
  )
  // Spreading would run the getter of `agent_claims`.
  return Object.assign(decision, {
    audit_key: auditKey,
    suggestion: adviceOn(workspace, evaluation, outcome, auditKey),
  })
}

/** The chain with the link that decided, even if its token has ended. */
function chainOf({ tokens, inactive }: Principal, deciding: ActiveToken | undefined, link: string | undefined) {
  const ended = link === undefined ? undefined : inactive.find(({ cause }) => cause.link === link)
  return ended?.formerRights()?.chain ?? (deciding ?? tokens[0])?.rights.chain
}

const accessesOf = (results: readonly Result[]): string[] => [...new Set(results.flatMap(grantsAskedFor))]

/** The accesses behind one result that needed a grant, spelled as rules. */
function grantsAskedFor({ requirement: given }: Result): string[] {
  const requirement = given?.type === 'unknown' ? given.partly : given
  if (requirement?.check !== 'grant') return []
  const { scope, resource } = namedAccess(requirement)
  const tree = requirement.isTree ? [`file:${path.posix.join(resource.slice('file:'.length), '**')}`] : []
  return [resource, ...tree].map((each) => formatAccess({ scope, resource: each }))
}

/** Refuses a call that could not be evaluated, and records that if the store still works. */
export function refuseCall(workspace: Workspace, error: unknown, call: Partial<Call>): GuardDecision {
  const refusal = { ...refusalOf(error), agent: claimedName(call) }
  // A fault that comes with a remedy is the store's, and trying the store again could wait as long once more.
  if (refusal.code === 'internal_error' && refusal.suggestion !== undefined) return refusal
  const { tool, dryRun, traceparent } = call
  return recordRefusal(workspace, refusal, { event: 'decision', tool, dryRun, traceparent })
}
