import { type Decision, refusalOf } from '../../core/decision.js'
import { explain } from '../common/reply.js'
import { type Id, isModern, META, type Message, type Request, RPC, RpcError } from './message.js'

/** A tool's refusal is a result, as clients show those to the model and may hide errors from it. */
export function refusalReply(request: Request, decision: Decision): Message {
  // A call that asks for a task may be answered only with a task or an error.
  if (request.method !== 'tools/call' || request.params?.task !== undefined) {
    return errorWith(request.id, RPC.refused, decision)
  }
  const result = {
    ...(isModern(request) && { resultType: 'complete' }),
    content: [{ type: 'text', text: explain(decision) }],
    isError: true,
    _meta: { [META.decision]: summaryOf(decision) },
  }
  return { jsonrpc: '2.0', id: request.id, result }
}

export const errorReply = (id: Id | null | undefined, error: unknown): Message =>
  errorWith(id ?? null, error instanceof RpcError ? error.rpcCode : RPC.refused, refusalOf(error))

const errorWith = (id: Id | null, code: number, decision: Decision): Message => ({
  jsonrpc: '2.0',
  id,
  error: { code, message: explain(decision), data: summaryOf(decision) },
})

const summaryOf = ({ code, reason, suggestion, agent, missing_claims, audit_key }: Decision): Partial<Decision> => ({
  authorized: false,
  code,
  reason,
  suggestion,
  agent,
  missing_claims,
  audit_key,
})
