import { randomBytes, toHex } from '../../core/bytes.js'
import { errorOf } from '../../core/decision.js'
import type { Agent, AgentTerms } from '../../guard/doors.js'
import type { AdapterOptions } from './gate.js'

/** A model decides when this happens, so it is a decision too. Each time makes an agent of its own. */
export async function delegate(parent: Agent, terms: AgentTerms, options: AdapterOptions): Promise<Agent> {
  const decision = await parent.access('execute', `agents:${terms.type ?? terms.agent}`, { ...options, dryRun: false })
  if (!decision.authorized) throw errorOf(decision)
  return parent.spawn({ ...terms, agent: `${terms.agent}-${toHex(randomBytes(6))}` })
}

/**
 * A LangGraph node, or a tool's function, that starts a sub-agent of `parent` each time that it runs.
 * `work` gets that agent, so no state, config or parallel branch can put another in its place.
 *
 * @example
 * ```js
 * const research = subAgent(lead, { agent: 'researcher', allow: ['execute tool:search'] }, (agent, state, config) =>
 *   createAgent({ model, tools: guardLangChainTools(agent, [search]) }).invoke(state, config),
 * )
 * ```
 */
export function subAgent<Arguments extends unknown[], Result>(
  parent: Agent,
  terms: AgentTerms,
  work: (agent: Agent, ...given: Arguments) => Result | Promise<Result>,
  options: AdapterOptions = {},
): (...given: Arguments) => Promise<Result> {
  return async (...given) => work(await delegate(parent, terms, options), ...given)
}
