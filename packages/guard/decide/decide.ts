import { refusalOf } from '../../core/decision.js'
import { claimsOf, claimsOfAccess } from '../../core/verify/explain.js'
import { usedUp } from '../../core/verify/ledger.js'
import { auditChain } from '../audit/chain.js'
import { isWaivable, mostSevere, type Refusal, refusalFrom } from '../authorize/denial.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call, GuardDecision } from './call.js'
import { type Case, type Hearing, hear, prepare } from './evaluation.js'
import { suggestionFor } from './suggestion.js'

/** The one path of every decision: who calls, what it does, may it, spend and record. It never throws. */
export async function decide(workspace: Workspace, call: Call): Promise<GuardDecision> {
  const { db, revocations } = workspace.store
  try {
    const generation = revocations.generation()
    // Judging may walk a large tree, so it holds no lock, and is done again only if a revocation overtook it.
    const first = await judge(workspace, call)
    const { facts, hearing } = mayAsk(first) ? await afterAsking(workspace, first) : first
    const finish = (): GuardDecision =>
      conclude(workspace, facts, revocations.generation() === generation ? hearing : hear(workspace, facts))
    // A spent budget or nonce must outlive a power cut. A record alone need not wait for the disk.
    const maySpend = hearing.settler.scene.holdings.live.some(({ charges }) => charges.length > 0)
    return maySpend ? db.transaction(finish) : db.quickTransaction(finish)
  } catch (error) {
    return refuseFault(workspace, call, error)
  }
}

interface Judged {
  readonly facts: Case
  readonly hearing: Hearing
}

async function judge(workspace: Workspace, call: Call): Promise<Judged> {
  const found = await prepare(workspace, call)
  const facts = found.policy.exclusive
    ? (await import('../agents/separation-of-duties.js')).withExclusions(workspace, found)
    : found
  return { facts, hearing: hear(workspace, facts) }
}

/** Only for an agent whose tokens are kept here, and a call that would really be stopped. */
const mayAsk = ({ facts: { policy, agent, call, paused }, hearing }: Judged): boolean =>
  hearing.refusals.length > 0 &&
  Boolean(policy.requests?.rules.length && agent) &&
  policy.mode === 'enforce' &&
  !(paused || call.dryRun || call.secondLook)

/** What the policy lets the agent ask for is granted on the spot, and the call is then judged like any other. */
async function afterAsking(workspace: Workspace, { facts, hearing }: Judged): Promise<Judged> {
  const outcome = await (await import('./just-in-time.js')).requestJustInTime(workspace, facts, hearing)
  if (outcome === 'granted') return judge(workspace, facts.call)
  return { facts, hearing: { ...hearing, refusals: outcome ? [outcome, ...hearing.refusals] : hearing.refusals } }
}

interface Outcome {
  /** The gravest refusal that stands, or else the gravest that was waived. */
  readonly refusal: Refusal | undefined
  readonly authorized: boolean
  readonly ask: boolean
  readonly waived: GuardDecision['waived']
}

function conclude(workspace: Workspace, facts: Case, { settler, refusals }: Hearing): GuardDecision {
  const { call, spawn } = facts
  const { ledger, spawns } = workspace.store
  // A call that needs no grant still counts against the agent's budget.
  const drawnOn = settler.used.size > 0 ? [...settler.used.keys()] : settler.scene.holdings.live.slice(0, 1)
  const charges = drawnOn.flatMap((holding) => holding.charges)
  const takesEffect = !call.dryRun && !call.secondLook
  const proposed = outcomeOf(facts, refusals)
  // We never learn the person's answer, so a call that is put to them counts.
  const spent = takesEffect && (refusals.length === 0 || proposed.ask) ? ledger.spend(charges) : undefined
  const outcome = spent ? outcomeOf(facts, [refusalFrom(usedUp(spent))]) : proposed
  // A waived presentation must still work only once.
  if (outcome.waived) ledger.spend(charges.filter(({ kind }) => kind === 'nonce'))
  const decision = publish(workspace, facts, { settler, refusals }, outcome)
  if (takesEffect && (outcome.authorized || outcome.ask)) {
    if (spawn) spawns.add(spawn)
    call.onProceed?.(decision.agent)
  }
  return decision
}

/** What these refusals come to, given any pause or observe mode, and whether the person can be asked. */
export function outcomeOf({ call, paused, policy }: Case, refusals: readonly Refusal[]): Outcome {
  const waiver = paused ? 'pause' : policy.mode === 'observe' && !call.dryRun ? 'observe' : undefined
  const standing = waiver ? refusals.filter((refusal) => !isWaivable(refusal, 'host' in call.caller)) : refusals
  const authorized = standing.length === 0
  return {
    refusal: mostSevere(authorized ? refusals : standing),
    authorized,
    ask: !authorized && call.canAsk === true && standing.every(({ promptable }) => promptable),
    waived: authorized && refusals.length > 0 ? waiver : undefined,
  }
}

/** Records the outcome, and puts it into words. */
function publish(
  workspace: Workspace,
  { call, agent, policy }: Case,
  { settler }: Hearing,
  outcome: Outcome,
): GuardDecision {
  const { refusal, authorized, ask, waived } = outcome
  const { live } = settler.scene.holdings
  const [holding = live[0], allowed] = [...settler.used][0] ?? []
  const chain = holding?.rights.chain
  const access = refusal ? refusal.access : allowed?.access
  const { link, rule } = refusal ?? { link: allowed?.evaluation.link.id, rule: allowed?.evaluation.rule }
  const reason = refusal?.reason ?? (rule === undefined ? 'The call needs no rule' : `Allowed by "${rule}"`)
  const shared = { reason, link, rule, waived, agent: agent?.id ?? chain?.leaf.agent ?? claimedName(call) }
  const auditKey = workspace.record({
    ...shared,
    event: 'decision',
    decision: authorized ? 'allow' : ask ? 'ask' : 'deny',
    code: refusal?.code ?? 'allowed',
    role: chain?.leaf.role,
    type: agent?.type,
    task: chain?.leaf.task ?? agent?.task,
    tool: call.tool,
    action: access?.scope,
    resource: access?.resource,
    accesses: [...settler.needed],
    chain: chain && auditChain(chain),
    policy: policy.hash,
    dryRun: call.dryRun,
  })
  const names = [...settler.needed].filter((needed) => !needed.includes(' '))
  return {
    authorized,
    code: authorized ? 'allowed' : (refusal?.code ?? 'internal_error'),
    ...shared,
    required_claims: refusal?.required ?? (names.length > 0 || !access ? names : claimsOfAccess(access)),
    get agent_claims() {
      // Listing them costs more than the decision, and a hook never looks.
      return [...new Set(live.flatMap(({ rights }) => claimsOf(rights)))]
    },
    missing_claims: refusal?.missing ?? [],
    suggestion: refusal && !authorized ? suggestionFor(workspace, refusal, settler.scene) : undefined,
    audit_key: auditKey,
    ask: ask || undefined,
    skip_prompt: (policy.skipPrompts && !refusal && settler.used.size > 0) || undefined,
  }
}

const claimedName = ({ caller }: Call): string | undefined =>
  'agent' in caller ? caller.agent : 'host' in caller ? (caller.host.agent ?? caller.host.session) : undefined

/** What cannot be checked is refused, and recorded if the store still works. */
function refuseFault(workspace: Workspace, call: Call, error: unknown): GuardDecision {
  const refusal = { ...refusalOf(error), agent: claimedName(call) }
  const { code, reason, agent } = refusal
  if (code === 'internal_error' && refusal.suggestion !== undefined) return refusal
  try {
    const entry = {
      event: 'decision',
      decision: 'deny',
      code,
      reason,
      agent,
      tool: call.tool,
      dryRun: call.dryRun,
    } as const
    return { ...refusal, audit_key: workspace.store.db.transaction(() => workspace.record(entry)) }
  } catch {
    return refusal
  }
}
