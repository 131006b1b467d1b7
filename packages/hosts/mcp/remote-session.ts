import type { IncomingMessage } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { SESSION_HEADER, VERSION_HEADER } from './http-headers.js'
import { isResponse, keyOf, type Message, type Request, RpcError } from './message.js'
import { type Cursor, isStream, isTemporary, type RemoteEndpoint } from './remote-endpoint.js'

const RETRY_MS = 1000
const BACK_OFF_MS = { first: 50, last: 30_000 }
/** Attempts in a row to resume an answer, which together take about 20 seconds. */
const MOST_FAILURES = 8
const NOTIFY_MS = 30_000
const GOODBYE_MS = 1000

interface SessionEvents {
  /** A notification, or a request of the server's. */
  message(message: Message): void
  /** The server has forgotten a session on which it could speak unasked. */
  expired(): void
}

/** One session with a remote server. Without a handshake it has no id, and is just a way to post. */
export class RemoteSession {
  readonly #endpoint: RemoteEndpoint
  readonly #events: SessionEvents
  readonly #listening = new AbortController()
  readonly #headers: Record<string, string> = {}

  constructor(endpoint: RemoteEndpoint, events: SessionEvents) {
    this.#endpoint = endpoint
    this.#events = events
  }

  /** Resolves to nothing if the server has forgotten the session, in which case the request has not run. */
  async ask(request: Request, signal: AbortSignal): Promise<Message | undefined> {
    const response = await this.#endpoint.post(request, this.#headers, signal)
    if (this.#isForgotten(response)) return void response.resume()
    const answer = await new Promise<Message>((resolve, reject) => {
      this.#follow(request, response, signal, resolve).catch(reject)
    })
    if (request.method !== 'initialize') return answer
    const [id, version] = [response.headers[SESSION_HEADER], answer.result?.protocolVersion]
    if (typeof id === 'string') this.#headers[SESSION_HEADER] = id
    if (typeof version === 'string') this.#headers[VERSION_HEADER] = version
    return answer
  }

  /** A notification has no answer in which to report a failure. */
  async tell(message: Message): Promise<void> {
    await this.#endpoint.post(message, this.#headers, AbortSignal.timeout(NOTIFY_MS)).then(discard, () => {})
    if (message.method === 'notifications/initialized') void this.#listen()
  }

  async close(): Promise<void> {
    this.#listening.abort()
    if (!this.#headers[SESSION_HEADER]) return
    await this.#endpoint.endSession(this.#headers, AbortSignal.timeout(GOODBYE_MS)).then(discard, () => {})
  }

  /** Reads up to the answer. A stream that ends or breaks first is resumed, if its events have ids. */
  async #follow(request: Request, first: IncomingMessage, signal: AbortSignal, resolve: (answer: Message) => void) {
    const cursor: Cursor = { retryMs: RETRY_MS }
    let isAnswered = false
    const onMessage = (message: Message): void => {
      const isOwn = isResponse(message) && keyOf(message.id) === keyOf(request.id)
      // An error of the transport comes with no id.
      if (isOwn || (!isStream(first) && message.error)) {
        isAnswered = true
        resolve(isOwn ? message : { ...message, id: request.id })
      } else this.#pass(message)
    }
    const read = (response: IncomingMessage): Promise<void> =>
      this.#endpoint.readMessages(response, cursor, onMessage).catch((error) => {
        if (!cursor.lastEvent || error instanceof RpcError) throw error
      })
    await read(first)
    for (let failures = 0; !isAnswered; ) {
      if (!cursor.lastEvent) throw this.#endpoint.failureOfStatus(first.statusCode)
      await pause(cursor, failures, signal)
      const response = await this.#endpoint.resume(cursor, this.#headers, signal).catch(() => undefined)
      if (response && isStream(response)) {
        failures = 0
        await read(response)
      } else if ((response && !isTemporary(response.resume())) || ++failures >= MOST_FAILURES) {
        throw new Error(`its answer broke off and could not be resumed (${response?.statusCode ?? 'no connection'})`)
      }
    }
  }

  /** The stream on which a legacy server speaks unasked. A server that has none says so at once. */
  async #listen(): Promise<void> {
    const { signal } = this.#listening
    const cursor: Cursor = { retryMs: RETRY_MS }
    for (let failures = 0, hasOpened = false; !signal.aborted; ) {
      const response = await this.#endpoint.resume(cursor, this.#headers, signal).catch(() => undefined)
      if (response && isStream(response)) {
        failures = 0
        hasOpened = true
        await this.#endpoint.readMessages(response, cursor, (message) => this.#pass(message)).catch(() => {})
      } else if (!response || isTemporary(response.resume())) failures++
      // Some servers have no route for GET, so a 404 means more only where the stream once opened.
      else if (hasOpened && this.#isForgotten(response)) return this.#events.expired()
      else if (cursor.lastEvent) cursor.lastEvent = undefined
      else return
      await pause(cursor, failures, signal).catch(() => {})
    }
  }

  #pass(message: Message): void {
    if (!isResponse(message)) this.#events.message(message)
  }

  #isForgotten({ statusCode }: IncomingMessage): boolean {
    return statusCode === 404 && SESSION_HEADER in this.#headers
  }
}

/** As long as the server asked for, and longer after each failure. */
const pause = ({ retryMs }: Cursor, failures: number, signal: AbortSignal): Promise<void> =>
  sleep(Math.max(retryMs, Math.min(BACK_OFF_MS.first * 2 ** failures, BACK_OFF_MS.last)), undefined, { signal })

const discard = (response: IncomingMessage): void => void response.resume()
