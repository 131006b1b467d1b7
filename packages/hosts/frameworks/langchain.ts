import type { Agent } from '../../guard/sdk/agent.js'
import { explain } from '../common/reply.js'
import { type AdapterOptions, decideUse } from './gate.js'

interface ToolCallRequest {
  readonly toolCall: { readonly name: string; readonly args: unknown; readonly id?: string | undefined }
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
      const { name, args, id = '' } = request.toolCall
      const decision = await decideUse(agent, name, args, options)
      if (decision.authorized) return await handler(request)
      return new ToolMessage({ content: explain(decision), tool_call_id: id, name, status: 'error' })
    },
  }
}
