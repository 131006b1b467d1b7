import type { Agent } from '../../guard/doors.js'
import { explain } from '../common/reply.js'
import { type AdapterOptions, decideUse } from './gate.js'

interface ToolCallRequest {
  readonly toolCall: { readonly name: string; readonly args: unknown; readonly id?: string | undefined }
  readonly tool?: object | undefined
}

/** The part of the Standard Schema interface that zod and its peers share. */
interface Schema {
  readonly '~standard'?: { validate(value: unknown): Validated | Promise<Validated> }
}
type Validated = { readonly value?: unknown; readonly issues?: unknown }

/** A schema may trim, coerce or fill in arguments, and the tool gets the result. If it rejects them, the tool does not run. */
async function argumentsOf({ toolCall: { args }, tool }: ToolCallRequest): Promise<unknown> {
  const parsed = await (tool as { schema?: Schema } | undefined)?.schema?.['~standard']?.validate(args)
  return !parsed || parsed.issues ? args : parsed.value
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
      const decision = await decideUse(agent, name, await argumentsOf(request), options)
      if (decision.authorized) return await handler(request)
      return new ToolMessage({ content: explain(decision), tool_call_id: id, name, status: 'error' })
    },
  }
}
