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
}

const current = new AsyncLocalStorage<Handoffs>()

/** The handoffs that have led to the agent at work, from the first agent on. */
export class Handoffs {
  readonly options: AdapterOptions
  /** By the SDK's `RunContext`, so that runs at the same time stay apart. A new run goes on from the latest. */
  readonly #ofRun = new WeakMap<object, readonly Step[]>()
  #latest: readonly Step[]

  constructor(first: Step, options: AdapterOptions) {
    this.options = options
    this.#latest = [first]
  }

  static current(): Handoffs {
    const handoffs = current.getStore()
    if (handoffs) return handoffs
    throw new CapchainError('unknown_agent', 'A guarded agent runs only inside openAiSession')
  }

  around<Result>(work: () => Result): Result {
    return current.run(this, work)
  }

  agentOf(run: object, member: Named): Agent {
    return (this.#upTo(run, member).at(-1) as Step).agent
  }

  /** Handing back to an earlier agent ends the delegations since, and is not one itself. */
  async handOff(run: object, from: Named, to: Named): Promise<void> {
    const steps = this.#upTo(run, from)
    const isBack = steps.some(({ member }) => member === to)
    const next = isBack ? this.#upTo(run, to) : [...steps, await this.stepTo(to, this.agentOf(run, from))]
    this.#ofRun.set(run, next)
    this.#latest = next
  }

  async stepTo(member: Named, parent: Agent): Promise<Step> {
    const terms = TERMS.get(member)
    if (!terms) throw invalidInput(`The agent ${member.name} has no terms`, 'Give guardOpenAiAgent its rights.')
    return { member, agent: await delegate(parent, { ...terms, agent: member.name }, this.options) }
  }

  #upTo(run: object, member: Named): readonly Step[] {
    const steps = this.#ofRun.get(run) ?? this.#latest
    this.#ofRun.set(run, steps)
    const index = steps.findIndex((step) => step.member === member)
    if (index >= 0) return steps.slice(0, index + 1)
    const suggestion = 'Go on in the session in which it was handed the work.'
    throw new CapchainError('unknown_agent', `Nothing in this session has handed off to ${member.name}`, suggestion)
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
