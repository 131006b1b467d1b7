// Which of our agents an agent of the OpenAI Agents SDK acts as.
import { AsyncLocalStorage } from 'node:async_hooks'
import { CapchainError, invalidInput } from '../../core/errors.js'
import type { Agent, AgentTerms } from '../../guard/doors.js'
import type { AdapterOptions } from './gate.js'
import { delegate } from './sub-agent.js'

/** The SDK's agent. */
export interface Named {
  readonly name: string
}

/** Every guarded agent, with its terms if it can be a sub-agent. */
export const TERMS = new WeakMap<Named, Omit<AgentTerms, 'agent'> | undefined>()

export function assertGuarded(member: Named): void {
  if (!TERMS.has(member)) throw invalidInput(`The agent ${member.name} is not guarded`, 'Pass it to guardOpenAiAgent.')
}

interface Step {
  readonly member: Named
  readonly agent: Agent
  /** Who handed off to it. */
  readonly from?: Step
}

/** The SDK's `RunContext`. */
export interface RunContext {
  rejectTool(item: object): void
  isToolApproved(call: { toolName: string; callId: string }): boolean | undefined
  toJSON(): { readonly approvals: object }
}

/** A stored run keeps its approvals. So each handoff is noted among them, as a rejected call of a tool that cannot exist. */
const NOTE = 'capchain handoff'

const note = (run: RunContext, { member, agent }: Step): void =>
  run.rejectTool({ agent: member, name: NOTE, rawItem: { type: 'hosted_tool_call', name: NOTE, id: agent.id } })

const isNoted = (run: RunContext, { agent }: Step): boolean =>
  run.isToolApproved({ toolName: NOTE, callId: agent.id }) === false

/** The step of `member`, among this one and those that led to it. */
const stepUpFrom = (step: Step | undefined, member: Named): Step | undefined =>
  !step || step.member === member ? step : stepUpFrom(step.from, member)

const current = new AsyncLocalStorage<Handoffs>()

/** A session's handoffs. Each run has only its own, so runs at the same time, and stored ones, stay apart. */
export class Handoffs {
  readonly options: AdapterOptions
  readonly #first: Step
  readonly #later: Step[] = []
  #latest: Step

  constructor(first: Step, options: AdapterOptions) {
    this.options = options
    this.#first = first
    this.#latest = first
  }

  /** A new run that starts at a sub-agent goes on from the latest handoffs. One with approvals is not new. */
  static beginTurn(run: RunContext, member: Named): void {
    const handoffs = current.getStore()
    const step = handoffs && stepUpFrom(handoffs.#latest, member)
    if (step?.from && Object.keys(run.toJSON().approvals).length === 0) note(run, step)
  }

  static current(): Handoffs {
    const handoffs = current.getStore()
    if (handoffs) return handoffs
    throw new CapchainError('unknown_agent', 'A guarded agent runs only inside openAiSession')
  }

  around<Result>(work: () => Result): Result {
    return current.run(this, work)
  }

  agentOf(run: RunContext, member: Named): Agent {
    return this.#stepOf(run, member).agent
  }

  /** Handing back to an earlier agent ends the delegations since, and is not one itself. */
  async handOff(run: RunContext, member: Named, to: Named): Promise<void> {
    const from = this.#stepOf(run, member)
    const earlier = stepUpFrom(from, to)
    this.#latest = earlier ?? { ...(await this.stepTo(to, from.agent)), from }
    if (!earlier) this.#later.push(this.#latest)
    if (this.#latest.from) note(run, this.#latest)
  }

  async stepTo(member: Named, parent: Agent): Promise<Step> {
    const terms = TERMS.get(member)
    if (!terms) throw invalidInput(`The agent ${member.name} has no terms`, 'Give guardOpenAiAgent its rights.')
    return { member, agent: await delegate(parent, { ...terms, agent: member.name }, this.options) }
  }

  #stepOf(run: RunContext, member: Named): Step {
    if (member === this.#first.member) return this.#first
    const step = this.#later.findLast((each) => each.member === member && isNoted(run, each))
    if (step) return step
    const suggestion = 'Go on in the session in which it was handed the work.'
    throw new CapchainError(
      'unknown_agent',
      `Nothing in this session has handed this run to ${member.name}`,
      suggestion,
    )
  }
}

/**
 * One conversation, in which the SDK's agent `first` acts as `agent`. Make each of its runs inside the function returned.
 *
 * @example
 * ```js
 * const inSession = openAiSession(lead, triage)
 * const { lastAgent, history } = await inSession(() => run(triage, 'Refund order 7'))
 * ```
 */
export function openAiSession(
  agent: Agent,
  first: { readonly name: string },
  options: AdapterOptions = {},
): <Result>(work: () => Result) => Result {
  assertGuarded(first)
  if (TERMS.get(first)) {
    const suggestion = 'Go on in the session in which it was handed the work, or start with an agent that has no terms.'
    throw invalidInput(
      `${first.name} has terms, but a session's first agent gets all the rights of ${agent.id}`,
      suggestion,
    )
  }
  const handoffs = new Handoffs({ member: first, agent }, options)
  return (work) => handoffs.around(work)
}
