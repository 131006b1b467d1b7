import { hashRequest } from '../../core/proof.js'
import type { Call, GuardDecision } from '../../guard/call.js'
import { decide } from '../../guard/decide.js'
import type { HostCaller } from '../../guard/sessions.js'
import type { Workspace } from '../../guard/workspace.js'
import { Passes } from '../../store/passes.js'

/** The hook's half of an MCP call. Sub-agents share one connection, so only the hook knows which of them calls. */
export async function decideAndLeavePass(workspace: Workspace, call: Call): Promise<GuardDecision> {
  const { caller, server, tool = '', input = {}, cwd } = call
  if (!('host' in caller) || caller.host.call === undefined) return decide(workspace, call)
  const id = caller.host.call
  const passes = new Passes<HostCaller>(workspace.store.db)
  const pass = { caller: caller.host, server, tool, cwd, argumentHash: hashRequest(input) }
  const decision = await decide(workspace, { ...call, onProceed: () => passes.leave(id, pass, workspace.now()) })
  if (decision.ask) passes.markAsked(id)
  return decision
}
