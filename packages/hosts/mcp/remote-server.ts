import { messageOf } from '../../core/errors.js'
import type { Connect, Upstream, UpstreamEvents } from './connection.js'
import { fieldsOf, isModern, isRequest, keyOf, type Message, type Request } from './message.js'
import { RemoteEndpoint, type RemoteOptions } from './remote-endpoint.js'
import { RemoteSession } from './remote-session.js'
import { errorReply } from './replies.js'

const RENEW_MS = 60_000

/** A Streamable HTTP server. No header of the client's reaches it. */
export function remoteServer(options: RemoteOptions): Connect {
  const endpoint = new RemoteEndpoint(options)
  return (events) => new RemoteServer(endpoint, events)
}

/** The client has one connection, however many sessions the server needs for it. */
class RemoteServer implements Upstream {
  readonly #endpoint: RemoteEndpoint
  readonly #events: UpstreamEvents
  readonly #closing = new AbortController()
  readonly #open = new Map<string, { readonly request: Request; readonly abort: AbortController }>()
  /** The requests that made the session what it is, in order. A new session is sent them again. */
  readonly #setUp = new Map<string, Request>()
  #session: RemoteSession
  #renewal: Promise<void> | undefined
  /** Separate posts could overtake each other, so each waits for the notifications before it. */
  #notified: Promise<unknown> = Promise.resolve()

  constructor(endpoint: RemoteEndpoint, events: UpstreamEvents) {
    this.#endpoint = endpoint
    this.#events = events
    this.#session = this.#newSession()
  }

  send(message: Message): void {
    if (isRequest(message)) {
      const abort = new AbortController()
      this.#open.set(keyOf(message.id), { request: message, abort })
      void this.#notified.then(() => this.#answer(message, abort.signal))
      return
    }
    const isCancellation = message.method === 'notifications/cancelled'
    const cancelled = isCancellation ? this.#open.get(keyOf(message.params?.requestId)) : undefined
    // In the modern era, closing a request's stream is how it is cancelled.
    if (cancelled && isModern(cancelled.request)) cancelled.abort.abort()
    else this.#notified = this.#notified.then(() => this.#session.tell(message)).then(() => cancelled?.abort.abort())
  }

  async close(): Promise<void> {
    this.#closing.abort()
    for (const { abort } of this.#open.values()) abort.abort()
    await this.#renewal?.catch(() => {})
    await this.#session.close()
  }

  async #answer(request: Request, signal: AbortSignal): Promise<void> {
    const answer = await this.#ask(request, signal).catch((error) =>
      errorReply(request.id, this.#endpoint.failureOf(error)),
    )
    this.#open.delete(keyOf(request.id))
    if (answer.result) this.#note(request, answer)
    if (!signal.aborted) this.#events.message(answer)
  }

  async #ask(request: Request, signal: AbortSignal): Promise<Message> {
    const session = this.#session
    const answer = await session.ask(request, signal)
    if (answer) return answer
    await this.#renew(session)
    return (await this.#session.ask(request, signal)) ?? Promise.reject(this.#endpoint.failureOfStatus(404))
  }

  #note(request: Request, { result }: Message): void {
    const { method, params } = request
    if (method === 'tools/list') this.#endpoint.noteTools(result?.tools)
    if (method === 'initialize' || method === 'logging/setLevel') this.#setUp.set(method, request)
    if (method === 'resources/subscribe') this.#setUp.set(`resource ${params?.uri}`, request)
    if (method === 'resources/unsubscribe') this.#setUp.delete(`resource ${params?.uri}`)
  }

  #newSession(): RemoteSession {
    const session: RemoteSession = new RemoteSession(this.#endpoint, {
      message: (message) => this.#events.message(message),
      // If this fails, the next request tries again and reports it.
      expired: () => void this.#renew(session).catch(() => {}),
    })
    return session
  }

  /** All who find one session gone share one new session. */
  async #renew(expired: RemoteSession): Promise<void> {
    if (expired !== this.#session) return
    this.#renewal ??= this.#startAgain().finally(() => {
      this.#renewal = undefined
    })
    await this.#renewal.catch((error) => {
      throw this.#endpoint.notRun(`ended the session, and gave no new one (${messageOf(error)})`, 'the server')
    })
  }

  async #startAgain(): Promise<void> {
    const session = this.#newSession()
    const signal = AbortSignal.any([this.#closing.signal, AbortSignal.timeout(RENEW_MS)])
    const repeat = (request: Request) => session.ask({ ...request, id: crypto.randomUUID() }, signal)
    const [initialize, ...rest] = this.#setUp.values()
    const greeting = initialize && (await repeat(initialize))
    if (!greeting?.result) throw new Error(String(greeting?.error?.message ?? 'HTTP status 404'))
    await session.tell({ jsonrpc: '2.0', method: 'notifications/initialized' })
    for (const request of rest) await repeat(request).catch(() => {})
    void this.#session.close()
    this.#session = session
    // The server may have been upgraded meanwhile.
    for (const list of ['tools', 'prompts', 'resources']) {
      if (!fieldsOf(fieldsOf(greeting.result.capabilities)[list]).listChanged) continue
      this.#events.message({ jsonrpc: '2.0', method: `notifications/${list}/list_changed` })
    }
  }
}
