import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import { createParser } from 'eventsource-parser'
import { CapchainError, messageOf } from '../../core/errors.js'
import { readText } from '../../listener/body.js'
import { encodeHeader, mirroredArguments, routingOf } from './http-headers.js'
import {
  fieldsOf,
  isModern,
  isRequest,
  MAX_MESSAGE_BYTES,
  type Message,
  type Request,
  RPC,
  RpcError,
  readServerMessage,
  serverFailed,
  textOf,
  tooLarge,
} from './message.js'
import type { AccessTokens } from './oauth/access-tokens.js'

export type Headers = Readonly<Record<string, string>>

export interface RemoteOptions {
  readonly url: URL
  readonly headers?: Headers | undefined
  /** Of the person's sign-in to this server, if they have made one. */
  readonly tokens?: AccessTokens | undefined
  /** Adds a presentation, for a server that is behind another guard. */
  readonly sign?: ((request: Request) => Promise<Request>) | undefined
}

/** Where a stream of events has got to. */
export interface Cursor {
  lastEvent?: string | undefined
  retryMs: number
}

const LONGEST_RETRY_MS = 86_400_000
const MOST_SCHEMAS = 10_000
/** No connection was made, so nothing was sent. */
const UNREACHED = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$|CERT/

/** The HTTP requests to one Streamable HTTP server. Every header comes from the operator or from the checked message. */
export class RemoteEndpoint {
  readonly #options: RemoteOptions
  /** The input schemas that its lists gave, by tool. */
  readonly #schemas = new Map<unknown, unknown>()

  constructor(options: RemoteOptions) {
    this.#options = options
  }

  noteTools(tools: unknown): void {
    if (this.#schemas.size > MOST_SCHEMAS) this.#schemas.clear()
    if (Array.isArray(tools))
      for (const { name, inputSchema } of tools.map(fieldsOf)) this.#schemas.set(name, inputSchema)
  }

  async post(message: Message, session: Headers, signal: AbortSignal): Promise<IncomingMessage> {
    const { method, params } = message
    const schema = method === 'tools/call' && isModern(message) && this.#schemas.get(params?.name)
    const repeated = [...routingOf(message), ...mirroredArguments(schema, params?.arguments)]
    const headers = Object.fromEntries(repeated.map(([name, value]) => [name, encodeHeader(value)]))
    const signed = (isRequest(message) && (await this.#options.sign?.(message))) || message
    const all = { ...session, ...headers, 'content-type': 'application/json' }
    const response = await this.#sendWithToken('POST', all, signal, textOf(signed))
    const refusal = this.#options.tokens?.refusalOf(response)
    if (!refusal) return response
    response.resume()
    throw refusal
  }

  resume({ lastEvent }: Cursor, session: Headers, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#sendWithToken('GET', { ...session, ...(lastEvent && { 'last-event-id': lastEvent }) }, signal)
  }

  /** It renews no token: a guard that is killed as it ends would lose a refresh token that had just rotated. */
  async endSession(session: Headers, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#send('DELETE', withToken(session, this.#options.tokens?.stored()), signal)
  }

  /** After a 401 nothing has run, so the request is sent once more with a new token. */
  async #sendWithToken(method: string, own: Headers, signal: AbortSignal, body?: string): Promise<IncomingMessage> {
    const { tokens } = this.#options
    const token = await tokens?.current()
    const response = await this.#send(method, withToken(own, token), signal, body)
    if (response.statusCode !== 401 || token === undefined) return response
    response.resume()
    return this.#send(method, withToken(own, await tokens?.replace(token)), signal, body)
  }

  /** Not `fetch`, which gives up on a stream that is quiet for five minutes. Redirects are not followed. */
  #send(method: string, own: Headers, signal: AbortSignal, body?: string): Promise<IncomingMessage> {
    const { url } = this.#options
    const headers = { ...this.#options.headers, accept: 'application/json, text/event-stream', ...own }
    const { request } = url.protocol === 'https:' ? https : http
    return new Promise((resolve, reject) =>
      request(url, { method, headers, signal }, resolve).on('error', reject).end(body),
    )
  }

  /** The messages of a response, whether it is one JSON value or a stream of events. */
  async readMessages(response: IncomingMessage, cursor: Cursor, onMessage: (message: Message) => void): Promise<void> {
    const onText = (text: string): void => {
      const message = readServerMessage(this.#options.tokens?.hideIn(text) ?? text)
      if (message) onMessage(message)
    }
    if (!isStream(response)) {
      const text = await readText(response, MAX_MESSAGE_BYTES)
      if (text !== undefined) return onText(text)
      response.destroy()
      throw tooLarge()
    }
    const parser = createParser({
      maxBufferSize: MAX_MESSAGE_BYTES,
      onError: ({ type }) => type === 'max-buffer-size-exceeded' && response.destroy(tooLarge()),
      onRetry: (milliseconds) => Object.assign(cursor, { retryMs: Math.min(milliseconds, LONGEST_RETRY_MS) }),
      onEvent: ({ id, event = 'message', data }) => {
        if (id !== undefined) cursor.lastEvent = id
        if (event === 'message') onText(data)
      },
    })
    for await (const text of response.setEncoding('utf8')) parser.feed(text)
  }

  /** Why a POST with this status brought no answer. */
  failureOfStatus(status = 0): CapchainError {
    if (status < 300 || status >= 500) return this.failureOf(`no answer came, with HTTP status ${status}`)
    const remedy =
      status === 401 || status === 403 ? 'its credentials, in --header' : status === 429 ? 'its rate limit' : '--url'
    return this.notRun(`refused the request with HTTP status ${status}`, remedy)
  }

  failureOf(error: unknown): CapchainError {
    if (error instanceof CapchainError) return error
    const { code = '' } = fieldsOf(error)
    const what = `failed: ${messageOf(error) || code}`
    return UNREACHED.test(String(code)) ? this.notRun(what, 'that it runs, and --url') : serverFailed(this.#about(what))
  }

  notRun(what: string, remedy: string): RpcError {
    return new RpcError(
      RPC.internal,
      this.#about(what),
      `The call did not run. Tell the person; they can check ${remedy}.`,
    )
  }

  #about(what: string): string {
    return `The MCP server at ${this.#options.url.origin} ${what}`
  }
}

const withToken = (headers: Headers, token: string | undefined): Headers =>
  token === undefined ? headers : { ...headers, authorization: `Bearer ${token}` }

export const isStream = ({ statusCode, headers }: IncomingMessage): boolean =>
  statusCode === 200 && /^text\/event-stream/i.test(headers['content-type'] ?? '')

/** The same request may do better later. 409 is a server that has not yet seen the last stream break. */
export const isTemporary = ({ statusCode = 0 }: IncomingMessage): boolean =>
  statusCode >= 500 || [408, 409, 429].includes(statusCode)
