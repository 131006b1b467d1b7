import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import { setTimeout as sleep } from 'node:timers/promises'
import { createParser } from 'eventsource-parser'
import { messageOf } from '../../core/errors.js'
import type { Connect, Upstream, UpstreamEvents } from './connection.js'
import { RecentMap } from './follow-ups.js'
import { readBody } from './http-body.js'
import { encodeHeader, mirroredArguments, routingOf, SESSION_HEADER, VERSION_HEADER } from './http-headers.js'
import {
  fieldsOf,
  isModern,
  isRequest,
  isResponse,
  keyOf,
  MAX_MESSAGE_BYTES,
  type Message,
  type Request,
  readServerMessage,
  serverFailed,
  textOf,
  tooLarge,
} from './message.js'
import { errorReply } from './replies.js'

type Headers = Readonly<Record<string, string>>

interface Remote {
  readonly url: URL
  readonly headers: Headers
  /** The input schemas that its lists gave, by tool. */
  readonly schemas: RecentMap<unknown>
}

/** Where a stream of events has got to. */
interface Cursor {
  lastEvent?: string
  retryMs: number
}

const RETRY_MS = 1000
const GOODBYE_MS = 1000

/** A Streamable HTTP server. Every header comes from the operator or from the checked message, and none from the client. */
export function remoteServer(url: URL, headers: Headers): Connect {
  const remote = { url, headers, schemas: new RecentMap() }
  return (events) => new RemoteServer(remote, events)
}

class RemoteServer implements Upstream {
  readonly #remote: Remote
  readonly #events: UpstreamEvents
  readonly #listening = new AbortController()
  readonly #open = new Map<string, { readonly request: Request; readonly abort: AbortController }>()
  #session: Headers = {}
  /** Separate posts could overtake each other, so each waits for the notifications before it. */
  #notified: Promise<unknown> = Promise.resolve()

  constructor(remote: Remote, events: UpstreamEvents) {
    this.#remote = remote
    this.#events = events
  }

  send(message: Message): void {
    if (isRequest(message)) {
      const abort = new AbortController()
      this.#open.set(keyOf(message.id), { request: message, abort })
      void this.#notified.then(() => this.#ask(message, abort.signal))
      return
    }
    const isCancellation = message.method === 'notifications/cancelled'
    const cancelled = isCancellation ? this.#open.get(keyOf(message.params?.requestId)) : undefined
    // In the modern era, closing a request's stream is how it is cancelled.
    if (cancelled && isModern(cancelled.request)) cancelled.abort.abort()
    else this.#notified = this.#notified.then(() => this.#tell(message)).then(() => cancelled?.abort.abort())
  }

  async close(): Promise<void> {
    this.#listening.abort()
    for (const { abort } of this.#open.values()) abort.abort()
    if (!this.#session[SESSION_HEADER]) return
    await this.#fetch('DELETE', {}, AbortSignal.timeout(GOODBYE_MS)).then(discard, () => {})
  }

  async #tell(message: Message): Promise<void> {
    await this.#post(message, this.#listening.signal).then(discard, () => {})
    if (message.method === 'notifications/initialized') void this.#listen()
  }

  async #ask(request: Request, signal: AbortSignal): Promise<void> {
    const key = keyOf(request.id)
    const cursor: Cursor = { retryMs: RETRY_MS }
    const isOpen = (): boolean => this.#open.get(key)?.request === request
    try {
      let response = await this.#post(request, signal)
      const session = response.headers[SESSION_HEADER]
      if (request.method === 'initialize' && typeof session === 'string') this.#session = { [SESSION_HEADER]: session }
      await this.#read(response, cursor, request)
      // A server may hang up on a long call, and expect to be asked for the rest.
      while (isOpen() && cursor.lastEvent !== undefined && isStream(response)) {
        await sleep(cursor.retryMs, undefined, { signal })
        response = await this.#resume(cursor, signal)
        await this.#read(response, cursor, request)
      }
      if (response.statusCode === 404 && this.#session[SESSION_HEADER]) {
        this.#events.ended(`The MCP server at ${this.#remote.url.origin} ended the session`)
      } else if (isOpen()) throw new Error(`no answer came, with HTTP status ${response.statusCode}`)
    } catch (error) {
      const reason = `The MCP server at ${this.#remote.url.origin} failed: ${messageOf(error) || 'no connection'}`
      if (isOpen() && !signal.aborted) this.#events.message(errorReply(request.id, serverFailed(reason)))
    }
    if (isOpen()) this.#open.delete(key)
  }

  /** The stream on which a legacy server speaks unasked. A server that has none says so at once. */
  async #listen(): Promise<void> {
    const { signal } = this.#listening
    const cursor: Cursor = { retryMs: RETRY_MS }
    while (!signal.aborted) {
      const response = await this.#resume(cursor, signal).catch(() => undefined)
      if (response && !isStream(response)) return discard(response)
      if (response) await this.#read(response, cursor).catch(() => {})
      await sleep(cursor.retryMs, undefined, { signal }).catch(() => {})
    }
  }

  async #read(response: IncomingMessage, cursor: Cursor, request?: Request): Promise<void> {
    if (!isStream(response)) {
      const message = readServerMessage(await readBody(response).finally(() => response.destroy()))
      // An error of the transport comes with no id.
      const isUnaddressed = request && message?.error && message.id !== request.id
      return this.#receive(isUnaddressed ? { ...message, id: request.id } : message)
    }
    const parser = createParser({
      maxBufferSize: MAX_MESSAGE_BYTES,
      onError: ({ type }) => type === 'max-buffer-size-exceeded' && response.destroy(tooLarge()),
      onRetry: (milliseconds) => Object.assign(cursor, { retryMs: milliseconds }),
      onEvent: ({ id, data }) => {
        if (id !== undefined) cursor.lastEvent = id
        this.#receive(readServerMessage(data))
      },
    })
    for await (const text of response.setEncoding('utf8')) parser.feed(text)
  }

  #receive(message: Message | undefined): void {
    if (!message) return
    const method = isResponse(message) ? this.#open.get(keyOf(message.id))?.request.method : undefined
    if (method !== undefined) this.#open.delete(keyOf(message.id))
    const { protocolVersion, tools } = fieldsOf(message.result)
    if (method === 'initialize' && typeof protocolVersion === 'string') {
      this.#session = { ...this.#session, [VERSION_HEADER]: protocolVersion }
    }
    if (method === 'tools/list' && Array.isArray(tools)) {
      for (const { name, inputSchema } of tools.map(fieldsOf)) this.#remote.schemas.set(String(name), inputSchema)
    }
    this.#events.message(message)
  }

  async #post(message: Message, signal: AbortSignal): Promise<IncomingMessage> {
    const { method, params } = message
    const schema = method === 'tools/call' && isModern(message) && this.#remote.schemas.get(params?.name as string)
    const repeated = [...routingOf(message), ...mirroredArguments(schema, params?.arguments)]
    const headers = Object.fromEntries(repeated.map(([name, value]) => [name, encodeHeader(value)]))
    return this.#fetch('POST', { ...headers, 'content-type': 'application/json' }, signal, textOf(message))
  }

  #resume({ lastEvent }: Cursor, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#fetch('GET', lastEvent === undefined ? {} : { 'last-event-id': lastEvent }, signal)
  }

  /** Not `fetch`, which gives up on a stream that is quiet for five minutes. Redirects are not followed. */
  #fetch(method: string, own: Headers, signal: AbortSignal, body?: string): Promise<IncomingMessage> {
    const { url } = this.#remote
    const headers = { ...this.#remote.headers, accept: 'application/json, text/event-stream', ...this.#session, ...own }
    const { request } = url.protocol === 'https:' ? https : http
    return new Promise((resolve, reject) =>
      request(url, { method, headers, signal }, resolve).on('error', reject).end(body),
    )
  }
}

const isStream = ({ statusCode, headers }: IncomingMessage): boolean =>
  statusCode === 200 && /^text\/event-stream/i.test(headers['content-type'] ?? '')

const discard = (response: IncomingMessage): void => void response.resume()
