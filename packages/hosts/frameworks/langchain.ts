import { type Decision, refusalOf } from '../../core/decision.js'
import { invalidInput } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import type { Agent } from '../../guard/doors.js'
import { explain } from '../common/reply.js'
import { type AdapterOptions, assertAllowed, decideUse, RUN_ELSEWHERE } from './gate.js'

interface ToolCallRequest {
  readonly toolCall: { readonly name: string; readonly args: unknown; readonly id?: string | undefined }
  readonly tool?: object | undefined
}

/** `_def` or `_zod` marks one of zod's. LangChain reads any other as JSON Schema, which changes no argument. */
interface Schema {
  readonly _def?: unknown
  readonly _zod?: unknown
  readonly '~standard'?: { validate(value: unknown): Validated | Promise<Validated> }
}
type Validated = { readonly value?: unknown; readonly issues?: unknown }

/** A schema may trim, coerce or fill in arguments, and the tool gets the result. If it rejects them, the tool does not run. */
async function argumentsOf(tool: object | undefined, args: unknown): Promise<unknown> {
  const { schema } = (tool ?? {}) as { schema?: Schema }
  const parsed = schema?._zod || schema?._def ? await schema['~standard']?.validate(args) : undefined
  return !parsed || parsed.issues ? args : parsed.value
}

const isToolCall = (value: unknown): value is { args: unknown } => isObject(value) && value.type === 'tool_call'

async function decideCall(
  agent: Agent,
  { toolCall: { name, args }, tool }: ToolCallRequest,
  options: AdapterOptions,
): Promise<Decision> {
  // LangChain would unwrap these once more, and run the tool with their `args`.
  if (isToolCall(args)) return refusalOf(invalidInput('Arguments cannot have the type "tool_call"'))
  // Earlier middleware may have changed the call's name or its tool. It is the tool that runs.
  return decideUse(agent, (tool as Partial<Tool> | undefined)?.name ?? name, await argumentsOf(tool, args), options)
}

type MessageClass<Message> = new (fields: {
  content: string
  tool_call_id: string
  name: string
  status: 'error'
}) => Message

/**
 * Middleware for `createAgent`. List it last, so that it sees each call as the tool will.
 * It takes LangChain's `ToolMessage`, as a refusal must be one and a thrown error would end the run.
 *
 * @example
 * ```js
 * const agent = createAgent({ model, tools, middleware: [guardMiddleware(lead, ToolMessage)] })
 * ```
 */
export function guardMiddleware<Message>(
  agent: Agent,
  ToolMessage: MessageClass<Message>,
  options: AdapterOptions = {},
) {
  return {
    name: 'capchain',
    async wrapToolCall<Request extends ToolCallRequest, Result>(
      request: Request,
      handler: (request: Request) => Result,
    ): Promise<Awaited<Result> | Message> {
      const { name, id = '' } = request.toolCall
      const decision = await decideCall(agent, request, options)
      if (decision.authorized) return await handler(request)
      return new ToolMessage({ content: explain(decision), tool_call_id: id, name, status: 'error' })
    },
  }
}

interface Tool {
  readonly name: string
  invoke?(input: unknown, config?: unknown): unknown
}

/**
 * The same tools, each decided for `agent` when it is invoked: for LangGraph's `ToolNode`, which takes no middleware.
 * A refusal is thrown, and `ToolNode` hands that to the model.
 *
 * @example
 * ```js
 * graph.addNode('tools', new ToolNode(guardLangChainTools(lead, [search])))
 * ```
 */
export function guardLangChainTools<Given extends { readonly name: string }>(
  agent: Agent,
  tools: readonly Given[],
  options: AdapterOptions = {},
): Given[] {
  return tools.map((tool: Tool) => {
    if (typeof tool.invoke !== 'function') {
      throw invalidInput(`The tool ${tool.name} has no "invoke", so it cannot be guarded`, RUN_ELSEWHERE)
    }
    async function invoke(input: unknown, config?: unknown): Promise<unknown> {
      const toolCall = { name: tool.name, args: isToolCall(input) ? input.args : input }
      // A tool from a runnable's `asTool` applies its schema only to a tool call.
      const isParsed = isToolCall(input) || !('bound' in tool)
      assertAllowed(await decideCall(agent, { toolCall, tool: isParsed ? tool : undefined }, options))
      return tool.invoke?.(input, config)
    }
    // `call` is the older name of `invoke`.
    return Object.assign(Object.create(tool), baseMethodsOf(tool), { invoke, call: invoke })
  })
}

/** `batch`, `stream`, `withConfig` and the rest as `Runnable` has them, which is through `invoke`. A subclass's may go around it. */
function baseMethodsOf(tool: object): object {
  let base = {}
  for (let each = tool; each; each = Object.getPrototypeOf(each)) if (Object.hasOwn(each, 'batch')) base = each
  const methods = Object.entries(Object.getOwnPropertyDescriptors(base)).filter(
    ([name, { value }]) => name !== 'constructor' && typeof value === 'function',
  )
  return Object.fromEntries(methods.map(([name, { value }]) => [name, value]))
}
