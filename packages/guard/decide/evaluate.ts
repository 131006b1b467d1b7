import type { Need, Place } from '../../accesses/need.js'
import { needsOf } from '../../accesses/tools/call-needs.js'
import { isAboutTheCall } from '../../core/errors.js'
import type { Policy } from '../../policy/policy.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import type { Spawn } from '../../store/spawns.js'
import { authorize } from '../authorize/authorize.js'
import type { Enforcement } from '../authorize/outcome.js'
import type { Requirement } from '../authorize/requirement.js'
import type { Result } from '../authorize/result.js'
import { refreshRevocations } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import type { AnyCall, Call } from './call.js'
import { type ConfinedCall, chooseConfinement } from './confinement.js'
import { type LoadedPrincipal, loadPrincipal, type PrincipalQuery, withEndedGrants } from './load-principal.js'
import { pausedUntil } from './pause.js'
import { NeedResolver, unmeetable } from './resolve.js'
import { bareSpawn, narrowed } from './spawning.js'

/** All that is loaded for one caller, before anything is asked about it. */
export interface CallState {
  readonly policy: Policy
  readonly principal: LoadedPrincipal
  readonly enforcement: Enforcement
  readonly place: Place
  readonly resolver: NeedResolver
  /** The latest revocation's number before anything was read, so that a later one can be noticed. */
  readonly generation: number
  readonly query: PrincipalQuery
}

/** What the authorizer made of a call. Nothing has been spent or recorded yet. */
export interface CallEvaluation extends CallState {
  readonly call: Call
  readonly results: readonly Result[]
  /** To be kept if the call goes ahead. */
  readonly spawn: Spawn | undefined
  /** How its command is confined, if it runs one. */
  readonly sandbox?: SandboxLevel | undefined
}

export async function loadState(workspace: Workspace, call: AnyCall, isPaid = false): Promise<CallState> {
  const { caller, context, audience, dryRun, env } = call
  const { db, revocations } = workspace.store
  const { generation, paused, refreshed } = db.reading(() => ({
    generation: revocations.generation(),
    paused: !dryRun && pausedUntil(workspace, workspace.now()) !== undefined,
    refreshed: refreshRevocations(workspace, caller !== undefined && 'proof' in caller),
  }))
  await refreshed
  const now = workspace.now()
  const policy = await (paused ? workspace.policyOrLastGood() : workspace.policy())
  const query = { caller, context, audience, dryRun, policy, now, isPaid }
  const principal = await loadPrincipal(workspace, query)
  const enforcement: Enforcement = {
    waiver: paused ? 'pause' : policy.mode === 'observe' && !dryRun ? 'observe' : undefined,
    isHosted: caller !== undefined && 'host' in caller,
    canAsk: call.canAsk === true,
  }
  const { root, home } = workspace.location
  const place = { cwd: call.cwd ?? root, home, env }
  const resolver = new NeedResolver(workspace, policy, call, principal)
  return { policy, principal, enforcement, place, resolver, generation, query }
}

/** Who calls, what it does, and whether it may. This can walk a large tree, so it holds no lock. */
export async function evaluate(workspace: Workspace, call: ConfinedCall, isPaid = false): Promise<CallEvaluation> {
  const state = await loadState(workspace, call, isPaid)
  const { policy, principal, place, resolver, query } = state
  const requirements: Requirement[] = []
  // The rest of the call is still checked, as a pause waives some of these faults but not a protected file.
  const orUnmeetable = async <Value>(step: () => Value | Promise<Value>): Promise<Value | undefined> => {
    try {
      return await step()
    } catch (error) {
      if (!isAboutTheCall(error)) throw error
      requirements.push(unmeetable(error))
      return undefined
    }
  }
  const action = { isHostsTool: state.enforcement.isHosted, ...call }
  const found: Need[] = (await orUnmeetable(() => needsOf(policy, action, place))) ?? []
  const { needs = found, sandbox } = (await orUnmeetable(() => chooseConfinement(call, found, state))) ?? {}
  const { agent, grants } = principal
  const bare = agent && (await orUnmeetable(() => bareSpawn(call, agent)))
  const spawn = bare && ((await orUnmeetable(() => narrowed(bare, call, grants[0], query.now))) ?? bare)
  if (spawn)
    await orUnmeetable(async () =>
      (await import('../agents/trial-start.js')).assertCanStart(workspace, policy, spawn, query.now),
    )
  const all = requirements.concat(needs.flatMap((need) => resolver.resolve(need)))

  const results = authorize(principal, all)
  const lacksGrant = principal.tokens.length > 0 && results.some((each) => !each.allowed && each.code === 'not_granted')
  // A grant that is missing may be one that has ended, which changes the code.
  const explained = lacksGrant ? authorize(withEndedGrants(workspace, principal, query), all) : results
  const evaluation = { call, spawn, sandbox, results: explained, ...state }
  if (call.confinement && !isPaid) await call.confinement.prepare(evaluation)
  return evaluation
}
