import type { z } from 'zod'
import { BUILT_IN_TOOLS } from '../../accesses/tools/builtin-tools.js'
import { invalidInput } from '../../core/errors.js'
import { compilePolicy } from '../../policy/compile.js'
import type { Policy, Tool } from '../../policy/policy.js'
import type { AccessData, ToolData } from '../../policy/schema.js'
import { Workspace } from '../workspace/workspace.js'

/** A tool, with what a call of it needs. These mean what they do under `tools` in a policy. */
export interface ToolDefinition<Schema extends z.ZodType = z.ZodType, Output = unknown> {
  readonly name: string
  readonly description: string
  /** Must give an object of plain JSON values. What it gives is what is checked, and what `run` gets. */
  readonly input: Schema
  /** Scopes and capabilities that take the place of `execute tool:NAME`. */
  readonly requires?: readonly string[] | undefined
  /** What a call does, spelled from its arguments: `write file:{path}`. */
  readonly accesses?: readonly AccessData[] | undefined
  readonly sql?: ToolData['sql']
  /** From 1 to 5. Default: 1. */
  readonly sensitivity?: number | undefined
  /** Arguments that `run` treats as upper limits, with their defaults. One that is left out takes the token's limit. */
  readonly limits?: Readonly<Record<string, number>> | undefined
  run(input: z.output<Schema>, caller: { readonly agent: string }): Output | Promise<Output>
}

/**
 * Only helps TypeScript to infer the input of `run`.
 *
 * @example
 * ```js
 * const recall = defineTool({
 *   name: 'recall',
 *   description: 'Reads a note.',
 *   input: z.object({ name: z.string() }),
 *   accesses: ['read memory:{name}'],
 *   run: ({ name }) => `The note ${name}`,
 * })
 * guard.register(recall)
 * assert.deepEqual((await lead.tools()).map(({ name }) => name), ['recall'])
 * ```
 */
export const defineTool = <Schema extends z.ZodType, Output>(
  definition: ToolDefinition<Schema, Output>,
): ToolDefinition<Schema, Output> => definition

/** A workspace whose policy also knows the tools that were given in code, so they take the one path too. */
export class ToolWorkspace extends Workspace {
  readonly definitions = new Map<string, ToolDefinition>()
  readonly #entries: Tool[] = []
  #extended = new WeakMap<Policy, Policy>()

  register(definition: ToolDefinition): void {
    const { name, requires, accesses, sql, sensitivity = 1 } = definition
    if (!/^[\w.-]{1,128}$/.test(name))
      throw invalidInput(`"${name}" cannot name a tool`, 'Use letters, digits, _ . and -.')
    if (this.definitions.has(name) || BUILT_IN_TOOLS.has(name)) throw invalidInput(`There is a tool ${name} already`)
    if (![1, 2, 3, 4, 5].includes(sensitivity)) throw invalidInput(`The sensitivity of ${name} must be from 1 to 5`)
    const text = JSON.stringify({ version: 1, tools: { [name]: { requires, accesses, sql, sensitivity } } })
    this.#entries.push(...compilePolicy([{ name: `the tool ${name}`, text }]).tools)
    this.definitions.set(name, definition)
    this.#extended = new WeakMap()
  }

  protected override extend(policy: Policy): Policy {
    const extended = this.#extended.get(policy) ?? { ...policy, tools: [...policy.tools, ...this.#entries] }
    this.#extended.set(policy, extended)
    return extended
  }
}
