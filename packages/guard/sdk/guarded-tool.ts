import type { z } from 'zod'
import type { Decision } from '../../core/decision.js'
import { attempt, CapchainError, invalidInput } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import type { Context } from '../../core/rules/claim.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { isObject } from '../../core/values.js'
import { decide } from '../decide/decide.js'
import type { Workspace } from '../workspace/workspace.js'
import type { ToolDefinition } from './registry.js'

/** What the checking side states about every call of a registered tool. */
export interface ToolOptions {
  /** The name that presentations must be signed for. By default the tool's own. */
  readonly audience?: string | undefined
  /** For tokens that hold only in a context. */
  readonly context?: Context | undefined
}

/**
 * A call that the guard did not allow.
 *
 * @example
 * ```js
 * const tool = guard.register({ name: 'ping', description: 'Answers.', input: z.object({}), run: () => 'pong' })
 * const error = await tool.call('no presentation', {}).catch((thrown) => thrown)
 * assert.ok(error instanceof RefusedError)
 * assert.equal(error.decision.authorized, false)
 * ```
 */
export class RefusedError extends CapchainError {
  readonly decision: Decision

  constructor(decision: Decision) {
    super(decision.code, decision.reason, decision.suggestion)
    this.decision = decision
  }
}

type Arguments = Record<string, unknown>

/** A tool that runs only for a presentation which was signed for this very call. */
export class GuardedTool<Schema extends z.ZodType = z.ZodType, Output = unknown> {
  readonly name: string
  readonly audience: string
  readonly #workspace: Workspace
  readonly #definition: ToolDefinition<Schema, Output>
  readonly #context: Context | undefined

  constructor(workspace: Workspace, definition: ToolDefinition<Schema, Output>, options: ToolOptions) {
    const { audience, context, ...unknown } = options
    refuseUnknownKeys(unknown, 'audience and context')
    this.name = definition.name
    this.audience = audience ?? definition.name
    this.#workspace = workspace
    this.#definition = definition
    this.#context = context
  }

  /** The presentation is over `{ tool, input }`. Throws a `RefusedError`, or `invalid_input`, without running. */
  async call(presentation: string, input: z.input<Schema>): Promise<Output> {
    const { name: tool, audience } = this
    // A copy, so that nothing the caller still holds can change between the check and the run.
    const signed = copyOf(input)
    const checked = { ...(await this.#parse(copyOf(signed))) }
    for (const [name, usual] of Object.entries(this.#definition.limits ?? {})) {
      checked[name] ??= Math.min(usual, ...limitsOn(name, presentation))
    }
    const caller = { proof: presentation, request: { tool, input: signed }, requirePresentation: true }
    const call = { caller, tool, input: checked, audience, context: this.#context, env: process.env }
    const decision = await decide(this.#workspace, call)
    if (!decision.authorized) throw new RefusedError(decision)
    return this.#definition.run(checked as z.output<Schema>, { agent: decision.agent as string })
  }

  async #parse(input: unknown): Promise<Arguments> {
    const { data, error } = await this.#definition.input.safeParseAsync(input)
    const issue = error?.issues[0]
    if (issue)
      throw invalidInput(`Bad input for ${this.name}: ${[...issue.path.map(String), issue.message].join(': ')}`)
    if (isObject(data)) return data
    throw invalidInput(`The input of ${this.name} must be an object`)
  }
}

function copyOf(input: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(input))
  } catch {
    throw invalidInput("A tool's input must be plain JSON")
  }
}

/** The token is taken at its word here, as the decision then verifies it and tests the value that was chosen. */
function limitsOn(name: string, presentation: string): number[] {
  const links = attempt(() => inspect(presentation).links) ?? []
  const conditions = links.flatMap(({ allow }) => allow.flatMap(({ where = [] }) => where))
  return conditions.flatMap(([argument, operator, value]) =>
    argument === name && ['<=', '=='].includes(operator) && typeof value === 'number' ? value : [],
  )
}
