import type { Environment } from '../../accesses/need.js'
import { CapchainError } from '../../core/errors.js'
import type { Plan } from '../../sandbox/plan/plan.js'
import { loadState } from '../decide/call-state.js'
import type { Workspace } from '../workspace/workspace.js'
import { planFor } from './command-sandbox.js'

/** The plan that a command of this agent would get now, if its line asked for nothing more. It changes nothing. */
export async function planOfAgent(
  workspace: Workspace,
  agent: string,
  place: { cwd?: string | undefined; env: Environment },
): Promise<Plan> {
  const state = await loadState(workspace, { ...place, caller: { agent }, dryRun: true })
  const [inactive] = state.principal.inactive
  if (state.principal.tokens.length > 0) return planFor(workspace, state, {})
  const { code = 'unknown_agent', reason = `${agent} holds no token`, suggestion } = inactive?.cause ?? {}
  throw new CapchainError(code, reason, suggestion)
}
