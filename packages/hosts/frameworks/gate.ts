import type { Need } from '../../accesses/need.js'
import { BUILT_IN_TOOLS } from '../../accesses/tools/builtin-tools.js'
import { isObject } from '../../core/values.js'
import type { Agent, GuardDecision, ToolUse } from '../../guard/doors.js'
import { explain } from '../common/reply.js'

/** What the checking side states about every call. */
export type AdapterOptions = Pick<ToolUse, 'cwd' | 'context' | 'audience'>

/** A tool may take a bare value, which rules and accesses then know as the argument `input`. */
export function decideUse(agent: Agent, tool: string, given: unknown, options: AdapterOptions): Promise<GuardDecision> {
  const input = isObject(given) ? given : { input: given }
  // A host's own tool needs no right to call it. One that only has the same name may do anything.
  const calling: Need = { need: 'resource', scope: 'execute', resource: `tool:${tool}`, attributes: input }
  return agent.check({ ...options, tool, input, needs: BUILT_IN_TOOLS.has(tool) ? [calling] : [], dryRun: false })
}

/** For a framework that shows a tool's error to the model. */
export function assertAllowed(decision: GuardDecision): void {
  if (!decision.authorized) throw new Error(explain(decision), { cause: decision })
}

export const RUN_ELSEWHERE =
  'The provider or your own code runs it. If that is meant, list it beside the guarded tools.'
