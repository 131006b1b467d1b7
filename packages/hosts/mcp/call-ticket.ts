import { hashRequest } from '../../core/format/proof.js'
import { type Call, decide, type GuardDecision, type Workspace } from '../../guard/doors.js'
import type { HostCaller } from '../../guard/operator.js'
import { CallTickets } from '../../store/call-tickets.js'

/** Claude Code's own tool for `resources/read`. */
export const RESOURCE_TOOL = 'ReadMcpResourceTool'

/** The hook's half of an MCP call. Sub-agents share one connection, so only the hook knows which of them calls. */
export async function decideAndLeaveTicket(workspace: Workspace, call: Call): Promise<GuardDecision> {
  const { caller, tool = '', cwd } = call
  const { server, input, needs } = tool === RESOURCE_TOOL ? await resourceRead(call) : call
  if (!('host' in caller) || caller.host.call === undefined) return decide(workspace, { ...call, needs })
  const id = caller.host.call
  const tickets = new CallTickets<HostCaller>(workspace.store.db)
  const ticket = { caller: caller.host, server, tool, cwd, argumentHash: hashRequest(input ?? {}) }
  const decision = await decide(workspace, {
    ...call,
    needs,
    onProceed: () => tickets.leave(id, ticket, workspace.now()),
  })
  if (decision.ask) tickets.markAsked(id)
  return decision
}

/** The host sends no id with this request, so its pass is found by its URI. Only an agent that may read it leaves one. */
async function resourceRead({ input }: Call): Promise<Pick<Call, 'server' | 'input' | 'needs'>> {
  const [server, uri] = [String(input?.server), String(input?.uri)]
  return { server, input: { uri }, needs: (await import('./subjects.js')).mcpResourceNeeds(server, uri) }
}
