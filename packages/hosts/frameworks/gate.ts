import type { GuardDecision } from '../../guard/call.js'
import type { Agent, ToolUse } from '../../guard/sdk/agent.js'
import { isObject } from '../hook/host.js'

/** What the checking side states about every call. */
export type AdapterOptions = Pick<ToolUse, 'cwd' | 'context' | 'audience'>

/** A tool may take a bare value, which rules and accesses then know as the argument `input`. */
export const decideUse = (
  agent: Agent,
  tool: string,
  input: unknown,
  options: AdapterOptions,
): Promise<GuardDecision> =>
  agent.check({ ...options, tool, input: isObject(input) ? input : { input }, dryRun: false })
