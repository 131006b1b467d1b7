import { refusalOf } from '../../core/decision.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import type { Agent, AgentTerms } from '../../guard/doors.js'
import { explain } from '../common/reply.js'
import { decideUse } from './gate.js'
import { assertGuarded, Handoffs, type Named, type RunContext, TERMS } from './openai-session.js'

/** What an agent gets each time that work is handed to it. Its id starts with the SDK agent's name. */
export interface OpenAiAgentOptions {
  readonly terms?: Omit<AgentTerms, 'agent'> | undefined
  /** Tools and MCP servers that may run with no decision, such as a hosted search. */
  readonly unguarded?: readonly object[] | undefined
}

type Run<Input> = (input: Input, context: RunContext, details?: { toolCall?: object }) => unknown

interface Tool extends Named {
  readonly outputSchema?: object
  inputGuardrails?: { readonly run: unknown }[]
  invoke(context: RunContext, input: string, details?: { toolCall?: object }): unknown
}

interface Handoff {
  readonly agent: Named
  onInvokeHandoff(context: RunContext, input: string): Promise<Named>
  clone(overrides: Pick<Handoff, 'onInvokeHandoff'>): Handoff
}

interface SdkAgent extends Named {
  readonly tools: Tool[]
  readonly mcpServers: Named[]
  getAllTools(...given: unknown[]): Promise<Tool[]>
  getEnabledHandoffs(context: RunContext): Promise<Handoff[]>
  getSystemPrompt(context: RunContext): unknown
  asTool(options: object): Tool
}

/** Only a guardrail is told which agent calls, and only `execute` gets the arguments as the schema made them. */
const callers = new WeakMap<object, Named>()

async function noteCaller({ agent, toolCall }: { agent: Named; toolCall: object }) {
  callers.set(toolCall, agent)
  return { behavior: { type: 'allow' } }
}

function noting(tool: Tool): Tool {
  const guardrail = { type: 'tool_input', name: 'capchain', run: noteCaller }
  return Object.assign(tool, { inputGuardrails: [...(tool.inputGuardrails ?? []), guardrail] })
}

function callerOf(context: RunContext, details: { toolCall?: object } | undefined): Agent {
  const member = details?.toolCall && callers.get(details.toolCall)
  if (member) return Handoffs.current().agentOf(context, member)
  throw new CapchainError('unknown_agent', 'No agent is calling this tool')
}

/** The SDK hides an error's text from the model, so a refusal is the result, unless that has to fit a schema. */
function refuse({ outputSchema }: Tool, text: string): string {
  if (outputSchema) throw new Error(text)
  return text
}

/**
 * The SDK's `tool`, making tools that are decided for whichever agent calls them.
 *
 * @example
 * ```js
 * const refund = guardOpenAiTool(tool)({ name: 'refund', description: 'Pays back.', parameters, execute })
 * ```
 */
export function guardOpenAiTool<Make extends (options: never) => object>(tool: Make): Make {
  function make(options: { name?: string; execute: Run<unknown> }): Tool {
    const execute: Run<unknown> = async (input, context, details) => {
      const decide = async () => decideUse(callerOf(context, details), made.name, input, Handoffs.current().options)
      const decision = await decide().catch(refusalOf)
      return decision.authorized ? options.execute(input, context, details) : refuse(made, explain(decision))
    }
    const made = tool({ ...options, name: options.name || options.execute.name, execute } as never) as Tool
    return noting(made)
  }
  return make as unknown as Make
}

/**
 * Changes an agent of the OpenAI Agents SDK, and returns it. A handoff to it, or a call of its `asTool`, is then
 * a delegation on `terms`. It throws, now or at any later turn, if it has a tool that would run with no decision.
 *
 * @example
 * ```js
 * const billing = new Agent({ name: 'billing', tools: [refund] })
 * guardOpenAiAgent(billing, { terms: { allow: ['execute tool:refund'], ttl: '10m' } })
 * ```
 */
export function guardOpenAiAgent<Given extends { readonly name: string }>(
  agent: Given,
  { terms, unguarded = [], ...unknown }: OpenAiAgentOptions = {},
): Given {
  refuseUnknownKeys(unknown, 'terms and unguarded')
  const member = agent as unknown as SdkAgent
  const { getAllTools, getEnabledHandoffs, getSystemPrompt, asTool } = member
  if (!getAllTools || !getEnabledHandoffs) throw invalidInput('That is not an Agent of @openai/agents')
  if (TERMS.has(member)) throw invalidInput(`The agent ${member.name} is guarded already`)
  // The SDK runs a copy of it, with further tools.
  if ('capabilities' in member) throw invalidInput(`${member.name} is a SandboxAgent, which cannot be guarded`)
  UNGUARDED.set(member, unguarded)
  assertToolsGuarded(member)
  TERMS.set(member, terms)
  member.getAllTools = async (...given) => {
    assertToolsGuarded(member)
    for (const tool of member.tools) checkWhatItLoads(tool)
    return getAllTools.apply(member, given)
  }
  member.getEnabledHandoffs = async (context) =>
    (await getEnabledHandoffs.call(member, context)).map((handoff) => delegatingHandoff(member, handoff))
  member.getSystemPrompt = (context) => {
    Handoffs.beginTurn(context, member)
    return getSystemPrompt.call(member, context)
  }
  member.asTool = (options) => delegatingTool(member, asTool.call(member, options))
  return agent
}

const UNGUARDED = new WeakMap<Named, readonly object[]>()

function assertToolsGuarded(member: SdkAgent, tools = member.tools): void {
  const { name, mcpServers } = member
  const undecided = tools.filter((tool) => !tool.inputGuardrails?.some(({ run }) => run === noteCaller))
  const stray = [...undecided, ...mcpServers].find((each) => !UNGUARDED.get(member)?.includes(each))
  if (!stray) return
  const suggestion = 'Make it with guardOpenAiTool, or with asTool of a guarded agent, or list it in "unguarded".'
  throw invalidInput(`${name} has ${stray.name}, which would run with no decision`, suggestion)
}

type Search = (given: { agent: SdkAgent; availableTools: Tool[] }) => Promise<Tool | Tool[] | null | undefined>

const checkedSearches = new WeakSet<Search>()

/** A tool search with an `execute` gives the run further tools, which are never among the agent's. */
function checkWhatItLoads(tool: Tool): void {
  const key = Object.getOwnPropertySymbols(tool).find(({ description }) => description === 'clientToolSearchExecutor')
  const search: Search | undefined = key && Reflect.get(tool, key)
  if (!key || !search || checkedSearches.has(search)) return
  const checked: Search = async (given) => {
    const found = await search(given)
    const added = [found ?? []].flat().filter((each) => !given.availableTools.includes(each))
    if (TERMS.has(given.agent)) assertToolsGuarded(given.agent, added)
    return found
  }
  checkedSearches.add(checked)
  Object.defineProperty(tool, key, { value: checked })
}

function delegatingHandoff(from: Named, handoff: Handoff): Handoff {
  assertGuarded(handoff.agent)
  return handoff.clone({
    async onInvokeHandoff(context, input) {
      await Handoffs.current().handOff(context, from, handoff.agent)
      const next = await handoff.onInvokeHandoff(context, input)
      if (next === handoff.agent) return next
      throw invalidInput(`The handoff to ${handoff.agent.name} led to ${next.name}`)
    },
  })
}

/** The tool is changed in place, as the SDK finds its agent by the object when a run is resumed. */
function delegatingTool(member: Named, tool: Tool): Tool {
  const { invoke } = tool
  tool.invoke = async (context, input, details) => {
    let inner: Handoffs
    try {
      const outer = Handoffs.current()
      inner = new Handoffs(await outer.stepTo(member, callerOf(context, details)), outer.options)
    } catch (error) {
      return explain(refusalOf(error))
    }
    return inner.around(() => invoke(context, input, details))
  }
  return noting(tool)
}
