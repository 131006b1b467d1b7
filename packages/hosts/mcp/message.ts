import { attempt, CapchainError } from '../../core/errors.js'
import { JsonLimiter } from '../../core/json-limiter.js'
import { isObject } from '../../core/values.js'
import { parseExactly, stringifyExactly } from './json.js'

export type Fields = Readonly<Record<string, unknown>>
export type Id = string | number

/** A JSON-RPC request, notification or response. */
export interface Message {
  readonly jsonrpc: '2.0'
  readonly id?: Id | null | undefined
  readonly method?: string | undefined
  readonly params?: Fields | undefined
  readonly result?: Fields | undefined
  readonly error?: Fields | undefined
}

export interface Request extends Message {
  readonly id: Id
  readonly method: string
}

export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024

/** Keys of `_meta`. */
export const META = {
  presentation: 'capchain/presentation',
  decision: 'capchain/decision',
  person: 'capchain/person',
  toolUseId: 'claudecode/toolUseId',
  version: 'io.modelcontextprotocol/protocolVersion',
  client: 'io.modelcontextprotocol/clientInfo',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  subscription: 'io.modelcontextprotocol/subscriptionId',
} as const

export const RPC = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
  headerMismatch: -32020,
  /** MCP has no code for "forbidden", and keeps -32768 to -32000 for itself. */
  refused: -31403,
} as const

/** A fault of the protocol, as against a refusal of the caller. */
export class RpcError extends CapchainError {
  readonly rpcCode: number

  constructor(rpcCode: number, message: string, suggestion?: string) {
    super(rpcCode === RPC.internal ? 'server_failed' : 'malformed', message, suggestion)
    this.rpcCode = rpcCode
  }
}

export const tooLarge = (): RpcError => new RpcError(RPC.invalidRequest, 'The message is over the limit of 64 MiB')
export const serverFailed = (reason: string): RpcError =>
  new RpcError(
    RPC.internal,
    reason,
    'The call may or may not have run. Tell the person; they can reconnect the server.',
  )

export const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {})
export const metaOf = ({ params }: Pick<Message, 'params'>): Fields => fieldsOf(params?._meta)
export const isRequest = (message: Message): message is Request =>
  message.method !== undefined && message.id !== undefined
export const isResponse = ({ method }: Message): boolean => method === undefined

/** From 2026-07-28 on there is no handshake, and each request names its version. */
export const isModern = (message: Message): boolean => typeof metaOf(message)[META.version] === 'string'

/** Some SDKs take the ids 1 and "1" for the same. */
export const keyOf = (id: unknown): string => (typeof id === 'object' ? '' : String(id))

/** What a presentation is signed over. */
export function signedPartOf({ method, params }: Pick<Message, 'method' | 'params'>): Fields {
  const { _meta, ...rest } = params ?? {}
  return { method, params: rest }
}

/** Only the fields of JSON-RPC are kept, so the server can find nothing in it that we did not. */
export function clientMessageOf(value: unknown): Message {
  const invalid = (reason: string): RpcError => new RpcError(RPC.invalidRequest, reason)
  if (Array.isArray(value)) throw invalid('Batches are refused: send one message at a time')
  const { jsonrpc, id, method, params, result, error } = fieldsOf(value)
  if (jsonrpc !== '2.0') throw invalid('That is not a JSON-RPC 2.0 message')
  if (!(id === undefined || typeof id === 'string' || Number.isSafeInteger(id))) {
    throw invalid('An id is a string, or a whole number below 2^53')
  }
  const head = { jsonrpc, ...(id !== undefined && { id: id as Id }) } as const
  if (typeof method === 'string' && params === undefined) return { ...head, method }
  if (typeof method === 'string' && isPlain(params)) return { ...head, method, params }
  if (method === undefined && isPlain(result)) return { ...head, result }
  if (method === undefined && isPlain(error)) return { ...head, error }
  throw invalid('A message has a method with an object of params, or a result, or an error')
}

/** A long number is an object too. */
export const isPlain = (value: unknown): value is Fields => isObject(value) && typeof value.toJSON !== 'function'

export function readClientMessage(text: string): Message {
  let value: unknown
  try {
    new JsonLimiter().add(text)
    value = parseExactly(text)
  } catch (error) {
    if (error instanceof CapchainError) throw new RpcError(RPC.invalidRequest, error.message)
    // The parser's message would quote the input.
    throw new RpcError(RPC.parse, 'The message is not JSON')
  }
  return clientMessageOf(value)
}

const texts = new WeakMap<Message, string>()

/** Its text is kept, so that a message which the guard leaves alone reaches the client byte for byte. */
export function readServerMessage(text: string): Message | undefined {
  const message = attempt(() => JSON.parse(text) as Message | null)
  if (message?.jsonrpc !== '2.0') return undefined
  // In JSON a line break can only be white space.
  texts.set(message, text.includes('\n') || text.includes('\r') ? text.replace(/[\r\n]/g, '') : text)
  return message
}

/** A server's response with some of its result replaced. */
export function withResult(response: Message, edit: (result: Fields) => Fields): Message {
  const text = texts.get(response)
  const exact = text === undefined ? response : (parseExactly(text) as Message)
  return { ...exact, result: { ...exact.result, ...edit(fieldsOf(exact.result)) } }
}

/** On one line. */
export function textOf(message: Message): string {
  const text = texts.get(message) ?? stringifyExactly(message)
  texts.set(message, text)
  return text
}
