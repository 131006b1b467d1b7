import { invalidInput } from '../../core/errors.js'
import type { Agent } from '../../guard/doors.js'
import { type AdapterOptions, assertAllowed, decideUse, RUN_ELSEWHERE } from './gate.js'

type Execute = (input: unknown, options: unknown) => unknown

/**
 * The same tools, each decided for `agent` before it runs. A refusal reaches the model as the tool's error.
 *
 * @example
 * ```js
 * await generateText({ model, prompt, tools: guardTools(lead, { weather }) })
 * ```
 */
export function guardTools<Tools extends Record<string, object>>(
  agent: Agent,
  tools: Tools,
  options: AdapterOptions = {},
): Tools {
  const guarded = Object.entries(tools).map(([name, tool]) => {
    const { execute } = tool as { execute?: Execute }
    if (typeof execute !== 'function') {
      throw invalidInput(`The tool ${name} has no "execute", so it cannot be guarded`, RUN_ELSEWHERE)
    }
    const run: Execute = async (input, callOptions) => {
      assertAllowed(await decideUse(agent, name, input, options))
      return execute.call(tool, input, callOptions)
    }
    const streams = Object.prototype.toString.call(execute) === '[object AsyncGeneratorFunction]'
    return [name, { ...tool, execute: streams ? streaming(run) : awaiting(run) }]
  })
  return Object.fromEntries(guarded)
}

/** The SDK looks for a stream in what `execute` returns at once, before any decision can have been made. */
const streaming = (run: Execute): Execute =>
  async function* (input, options) {
    yield* (await run(input, options)) as AsyncIterable<unknown>
  }

/** A plain function may return a stream too, whose last item is its result. */
const awaiting =
  (run: Execute): Execute =>
  async (input, options) => {
    const result = await run(input, options)
    if (!(Symbol.asyncIterator in Object(result))) return result
    let last: unknown
    for await (const item of result as AsyncIterable<unknown>) last = item
    return last
  }
