import { FileNamer } from '../../accesses/files/file-names.js'
import { Protection } from '../../accesses/files/protection.js'
import type { Need } from '../../accesses/need.js'
import { needsOf } from '../../accesses/tools/call-needs.js'
import { CapchainError } from '../../core/errors.js'
import type { LinkRule } from '../../core/rules/link-rule.js'
import type { Policy } from '../../policy/policy.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Grant } from '../../store/grants.js'
import type { Spawn } from '../../store/spawns.js'
import { currentGrants, GrantResolver, type ResolvedGrant } from '../agents/grants.js'
import { isMain } from '../agents/records.js'
import { agentNamed, identify } from '../agents/sessions.js'
import { Settler } from '../authorize/authorize.js'
import { isAboutTheCall, type Refusal, refusalFrom } from '../authorize/denial.js'
import { refreshListIfOld } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call } from './call.js'
import type { policyDenies } from './local-denies.js'
import { pausedUntil } from './pause.js'
import { type Holdings, type Lost, provenHolding, storedHoldings } from './principal.js'
import { bareSpawn, narrowed } from './spawning.js'

/** All that must be loaded or renewed before a call can be judged. */
export interface Case {
  readonly call: Call
  readonly policy: Policy
  /** In seconds. One reading serves renewal and checking, so that no token lapses between the two. */
  readonly now: number
  readonly paused: boolean
  /** Absent for a caller with a proof, and for one that is unknown. */
  readonly agent: AgentRecord | undefined
  readonly resolvedGrants: readonly ResolvedGrant[]
  /** Denies on rights that exclude each other and are held together. Empty until `withExclusions` fills it. */
  readonly exclusions: readonly LinkRule[]
  /** Loaded only for a chain that was presented or imported. */
  readonly policyDenies: typeof policyDenies | undefined
  readonly needs: readonly Need[]
  /** To be kept if the call goes ahead. */
  readonly spawn: Spawn | undefined
  /** What went wrong on the way. The rest is still judged, as a pause lets these through but not a protected file. */
  readonly faults: readonly Refusal[]
}

export interface Hearing {
  readonly settler: Settler
  readonly refusals: readonly Refusal[]
}

export async function prepare(workspace: Workspace, call: Call): Promise<Case> {
  const { db } = workspace.store
  const now = workspace.now()
  const paused = db.reading(() => {
    refreshListIfOld(workspace)
    return !call.dryRun && pausedUntil(workspace, now) !== undefined
  })
  const policy = await (paused ? workspace.policyOrLastGood() : workspace.policy())
  const faults: Refusal[] = []
  const noting = async <Result>(step: () => Result | Promise<Result>): Promise<Result | undefined> => {
    try {
      return await step()
    } catch (error) {
      if (!isAboutTheCall(error)) throw error
      faults.push(refusalFrom(error))
      return undefined
    }
  }
  const agent = await noting(() => db.reading(() => recordOf(workspace, call)))
  const resolvedGrants = agent ? await currentGrants(workspace, policy, agent.id, now) : []
  const { root, home } = workspace.location
  const needs = (await noting(() => needsOf(policy, call, { cwd: call.cwd ?? root, home, env: call.env }))) ?? []
  const bare = agent && (await noting(() => bareSpawn(call, agent)))
  const spawn = bare && ((await noting(() => narrowed(bare, call, resolvedGrants[0], now))) ?? bare)
  const isForeign = 'proof' in call.caller || resolvedGrants.some(({ grant }) => grant.terms.imported)
  const policyDenies = isForeign ? (await import('./local-denies.js')).policyDenies : undefined
  return { call, policy, now, paused, agent, resolvedGrants, exclusions: [], policyDenies, needs, spawn, faults }
}

function recordOf(workspace: Workspace, { caller, dryRun }: Call): AgentRecord | undefined {
  if ('host' in caller) return identify(workspace, caller.host, dryRun)
  return 'agent' in caller ? agentNamed(workspace, caller.agent) : undefined
}

/** Judges every need, and not only up to the first refusal. It waits for nothing, so it can run in a transaction. */
export function hear(workspace: Workspace, facts: Case): Hearing {
  const { call, policy, agent, exclusions, policyDenies } = facts
  const { location } = workspace
  const holdings = workspace.store.db.reading(() => holdingsOf(workspace, facts))
  const chains = holdings.live.map(({ rights }) => rights.chain)
  const settler = new Settler({
    policy,
    holdings,
    localDenies: [...exclusions, ...(policyDenies?.(workspace, policy, chains) ?? [])],
    names: new FileNamer(location.root, call.cwd ?? location.root),
    protection: new Protection(location, call.env, 'host' in call.caller ? call.caller.host.sideFolder : undefined),
    isMain: isMain(agent),
    time: workspace.clock(),
  })
  const lost = holdings.live.length > 0 ? [] : holdings.lost().map(({ error }) => refusalFrom(error))
  return { settler, refusals: [...facts.faults, ...lost, ...facts.needs.flatMap((need) => settler.settle(need) ?? [])] }
}

function holdingsOf(workspace: Workspace, facts: Case): Holdings {
  const { call, agent, resolvedGrants, now } = facts
  if ('proof' in call.caller) {
    try {
      return { live: [provenHolding(workspace, call.caller, call, now)], lost: () => [] }
    } catch (error) {
      if (error instanceof CapchainError) return { live: [], lost: () => [withoutChain(error)] }
      throw error
    }
  }
  if (!agent) return { live: [], lost: () => [] }
  const held = storedHoldings(workspace, resolvedGrants, call, now)
  let lost: readonly Lost[] | undefined
  return { live: held.live, lost: () => (lost ??= allLost(workspace, facts, agent, held)) }
}

/**
 * Leases that were revoked come first, so that a right which also ran out is not asked for again.
 * But an agent with no live token must hear what is wrong with its own, which may be a passing thing.
 */
function allLost(workspace: Workspace, { call, policy, now }: Case, { id }: AgentRecord, held: Holdings): Lost[] {
  const reader = new GrantResolver(workspace, policy, now)
  const { grants } = workspace.store
  const lostOf = (ended: readonly Grant[]): readonly Lost[] =>
    storedHoldings(
      workspace,
      ended.map((grant) => reader.ofGrant(grant)),
      call,
      now,
    ).lost()
  const [released, own] = [lostOf(grants.released(id, now)), held.lost()]
  const unexpired = held.live.length > 0 ? [...released, ...own] : [...own, ...released]
  const all = [...unexpired, ...lostOf(grants.lapsed(id, now))]
  return all.length + held.live.length > 0 ? all : [withoutChain(new CapchainError('expired', `${id} holds no token`))]
}

const withoutChain = (error: CapchainError): Lost => ({ error, chain: () => undefined })
