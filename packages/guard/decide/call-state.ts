import type { Place } from '../../accesses/need.js'
import { oncePer } from '../../core/once-per.js'
import type { Policy } from '../../policy/policy.js'
import { Batcher } from '../../store/batcher.js'
import type { Enforcement } from '../authorize/outcome.js'
import { refreshRevocations } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import type { AnyCall } from './call.js'
import { type LoadedPrincipal, loadPrincipal, type PrincipalQuery } from './load-principal.js'
import { pausedUntil } from './pause.js'
import { NeedResolver } from './resolve.js'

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

/** The part that does not depend on who calls. */
type WorkspaceState = Pick<CallState, 'policy' | 'generation'> & { readonly isPaused: boolean }

/** Presentations come over a network, many at a time. One look at the store and the files serves all that came before it. */
const presentationsOf = oncePer(
  (workspace: Workspace) =>
    new Batcher<(state: WorkspaceState) => Promise<CallState>>(async (loads) => {
      const state = await loadWorkspaceState(workspace, { isPresented: true })
      return workspace.reading(() => loads.map((load) => load(state)))
    }),
)

export async function loadState(workspace: Workspace, call: AnyCall, isPaid = false): Promise<CallState> {
  const { caller, dryRun } = call
  const load = (state: WorkspaceState) => withCaller(workspace, state, call, isPaid)
  const isPresented = caller !== undefined && 'proof' in caller
  if (isPresented && caller.requirePresentation && !dryRun) return presentationsOf(workspace).add(load)
  return load(await loadWorkspaceState(workspace, { isPresented, dryRun }))
}

async function loadWorkspaceState(
  workspace: Workspace,
  { isPresented, dryRun }: { isPresented: boolean; dryRun?: boolean | undefined },
): Promise<WorkspaceState> {
  const { db, revocations } = workspace.store
  const { generation, isPaused, refreshed } = db.reading(() => ({
    generation: revocations.generation(),
    isPaused: !dryRun && pausedUntil(workspace, workspace.now()) !== undefined,
    refreshed: refreshRevocations(workspace, isPresented),
  }))
  await refreshed
  return { generation, isPaused, policy: await (isPaused ? workspace.policyOrLastGood() : workspace.policy()) }
}

async function withCaller(
  workspace: Workspace,
  { policy, generation, isPaused }: WorkspaceState,
  call: AnyCall,
  isPaid: boolean,
): Promise<CallState> {
  const { caller, context, audience, dryRun, env } = call
  const query = { caller, context, audience, dryRun, policy, now: workspace.now(), isPaid }
  const principal = await loadPrincipal(workspace, query)
  const enforcement: Enforcement = {
    waiver: isPaused ? 'pause' : policy.mode === 'observe' && !dryRun ? 'observe' : undefined,
    isHosted: caller !== undefined && 'host' in caller,
    canAsk: call.canAsk === true,
  }
  const { root, home } = workspace.location
  const place = { cwd: call.cwd ?? root, home, env }
  const resolver = new NeedResolver(workspace, policy, call, principal)
  return { policy, principal, enforcement, place, resolver, generation, query }
}
