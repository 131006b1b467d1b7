import type { Need } from '../../accesses/need.js'
import { needsOf } from '../../accesses/tools/call-needs.js'
import { isAboutTheCall } from '../../core/errors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import type { Spawn } from '../../store/spawns.js'
import { authorize } from '../authorize/authorize.js'
import type { Requirement } from '../authorize/requirement.js'
import type { Result } from '../authorize/result.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call } from './call.js'
import { type CallState, loadState } from './call-state.js'
import { type ConfinedCall, chooseConfinement } from './confinement.js'
import { withEndedGrants } from './load-principal.js'
import { unmeetable } from './resolve.js'
import { bareSpawn, narrowed } from './spawning.js'

/** What the authorizer made of a call. Nothing has been spent or recorded yet. */
export interface CallEvaluation extends CallState {
  readonly call: Call
  readonly results: readonly Result[]
  /** To be kept if the call goes ahead. */
  readonly spawn: Spawn | undefined
  /** How its command is confined, if it runs one. */
  readonly sandbox?: SandboxLevel | undefined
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
  const withEnded = lacksGrant ? withEndedGrants(workspace, principal, query) : principal
  const explained = withEnded === principal ? results : authorize(withEnded, all)
  const evaluation = { call, spawn, sandbox, results: explained, ...state }
  if (call.confinement && !isPaid) await call.confinement.prepare(evaluation)
  return evaluation
}
