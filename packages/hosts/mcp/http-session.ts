import type { ServerResponse } from 'node:http'
import { type Decision, refusalOf } from '../../core/decision.js'
import { verifyToken } from '../../guard/doors.js'
import { type GuardOptions, hasPresentation, holderOf } from './callers.js'
import { type Connect, Connection } from './connection.js'
import { Gate } from './gate.js'
import { Exchange } from './http-exchange.js'
import { SESSION_HEADER } from './http-headers.js'
import { isModern, isRequest, isResponse, keyOf, META, type Message, metaOf, type Request, RPC } from './message.js'

const IDLE_MS = { legacy: 30 * 60_000, modern: 5 * 60_000 }
/** Clients do not always repeat the version that was agreed. */
const LEGACY_VERSIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']
const MOST_CALLERS = 16
const MODERN_STATUS = new Map<unknown, number>([
  [RPC.unknownMethod, 404],
  ...[RPC.headerMismatch, -32021, -32022].map((code) => [code, 400] as const),
])

interface Open {
  readonly request: Request
  readonly response: ServerResponse
  readonly exchange: Exchange
}

/** The HTTP requests that share one connection to the server. A legacy client names it; a modern one does not know of it. */
export class Session {
  /** For a legacy session, a secret: it alone vouches for notifications, which have no presentation. */
  readonly id = crypto.randomUUID()
  /** For a modern one, the key that its requests claim. */
  readonly holder: string | undefined
  readonly #options: GuardOptions
  readonly #gate: Gate
  readonly #link: Connection
  readonly #open = new Map<string, Open>()
  readonly #idle: NodeJS.Timeout
  /** The latest presentation of each key that was let through, the most recent last. */
  readonly #proofs = new Map<string, string>()
  #listener: Exchange | undefined
  #version: unknown

  constructor(options: GuardOptions, connect: Connect, holder: string | undefined, onEnd: () => void) {
    this.holder = holder
    this.#options = options
    const onIdle = (): unknown => (this.isIdle ? this.close() : this.#idle.refresh())
    this.#idle = setTimeout(onIdle, holder === undefined ? IDLE_MS.legacy : IDLE_MS.modern).unref()
    this.#gate = new Gate(options)
    this.#link = new Connection(this.#gate, connect, {
      deliver: (message) => void this.#deliver(message),
      ended: () => {
        clearTimeout(this.#idle)
        this.#listener?.end()
        onEnd()
      },
    })
  }

  get isIdle(): boolean {
    return this.#open.size === 0 && !this.#listener
  }

  /** Whether a call is running, as against a stream that only waits for news. */
  get isBusy(): boolean {
    return [...this.#open.values()].some(({ request }) => request.method !== 'subscriptions/listen')
  }

  /** The key that was let through last. */
  get owner(): string | undefined {
    return [...this.#proofs.keys()].at(-1)
  }

  /** Why none of its recent callers has a valid token any more. A revocation counts only if it hit them all. */
  lapse(): Decision | undefined {
    const lapses = [...this.#proofs.values()].map((proof) => this.#lapseOf(proof))
    if (!lapses.every((lapse) => lapse?.code === 'revoked' || lapse?.code === 'expired')) return undefined
    return lapses.find((lapse) => lapse?.code === 'expired') ?? lapses[0]
  }

  speaks(version: unknown): boolean {
    return [undefined, this.#version, ...LEGACY_VERSIONS].includes(version)
  }

  get isStarted(): boolean {
    return this.#link.isStarted
  }

  /** Whether the server could tell this request's answer and progress from all others'. */
  hasRoomFor(request: Request): boolean {
    const { progressToken } = metaOf(request)
    return !this.isAnswering(request) && !this.#gate.isTaken(request.id) && !this.#byProgress(progressToken)
  }

  isAnswering({ id }: Request): boolean {
    return this.#open.has(keyOf(id))
  }

  async ask(request: Request, response: ServerResponse): Promise<void> {
    const key = keyOf(request.id)
    const open = { request, response, exchange: new Exchange(response) }
    this.#open.set(key, open)
    this.#idle.refresh()
    response.on('close', () => {
      if (this.#open.get(key) !== open) return
      this.#open.delete(key)
      // Only the modern era takes a closed stream for a cancellation.
      if (!isModern(request)) return
      void this.tell({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: request.id } })
    })
    if (await this.#link.receive(request)) this.#noteCaller(request)
    if (!this.isStarted && this.#open.size === 0) await this.close()
  }

  async tell(message: Message): Promise<void> {
    await this.#link.receive(message)
    if (message.method !== 'notifications/cancelled') return
    const key = keyOf(message.params?.requestId)
    this.#open.get(key)?.exchange.end()
    this.#open.delete(key)
  }

  /** Opens the stream for what belongs to no request. */
  listen(response: ServerResponse): void {
    const listener = new Exchange(response)
    this.#listener?.end()
    this.#listener = listener
    listener.keepAlive()
    response.on('close', () => {
      if (this.#listener === listener) this.#listener = undefined
    })
  }

  close(cause?: Decision): Promise<void> {
    return this.#link.close(`The session was closed${cause ? `: ${cause.reason}` : ''}`)
  }

  #noteCaller(request: Request): void {
    const holder = holderOf(request) as string
    this.#proofs.delete(holder)
    this.#proofs.set(holder, metaOf(request)[META.presentation] as string)
    if (this.#proofs.size > MOST_CALLERS) this.#proofs.delete(this.#proofs.keys().next().value as string)
  }

  #deliver(message: Message): void {
    if (isResponse(message)) {
      this.#answer(message)
      return
    }
    const subscription = metaOf(message)[META.subscription]
    const isProgress = message.method === 'notifications/progress'
    if (subscription !== undefined) this.#streamOf(this.#open.get(keyOf(subscription)))?.send(message)
    else if (isProgress) this.#streamOf(this.#byProgress(message.params?.progressToken))?.send(message)
    else if (this.#isStillTrusted()) {
      // A stdio server does not say which call its own request is for. The latest is the likeliest.
      const latest = [...this.#open.values()].findLast((open) => this.#streamOf(open))?.exchange
      const stream = isRequest(message) ? (latest ?? this.#listener) : (this.#listener ?? latest)
      stream?.send(message)
    }
  }

  /** Anyone can claim a key, so a request hears nothing of the server's until the gate has let it through. */
  #streamOf(open: Open | undefined): Exchange | undefined {
    return open && this.#gate.hasPassed(open.request) ? open.exchange : undefined
  }

  #answer(message: Message): void {
    const open = this.#open.get(keyOf(message.id))
    if (!open) return
    this.#open.delete(keyOf(message.id))
    const { request, response, exchange } = open
    const isHandshake = request.method === 'initialize' || request.method === 'server/discover'
    if (request.method === 'initialize' && message.result && !response.headersSent) {
      response.setHeader(SESSION_HEADER, this.id)
      this.#version = message.result.protocolVersion
    }
    // Any other refusal has status 200, as Claude Code gives up on the whole server after a 401 or a 403.
    const isStranger = !hasPresentation(request) || (isHandshake && message.error?.code === RPC.refused)
    if (isStranger && !response.headersSent) response.setHeader('www-authenticate', 'Capchain')
    exchange.send(message, isStranger ? 401 : isModern(request) ? MODERN_STATUS.get(message.error?.code) : 200)
    // A legacy server fails a modern client's probe, and is then started again for a session.
    if (isHandshake && message.error && !isStranger && this.isIdle) void this.close()
  }

  #byProgress(token: unknown): Open | undefined {
    if (token === undefined) return undefined
    return [...this.#open.values()].find(({ request }) => metaOf(request).progressToken === token)
  }

  /** An open stream must not outlast the token of the last caller that was let through. */
  #isStillTrusted(): boolean {
    const proof = [...this.#proofs.values()].at(-1)
    return proof !== undefined && !this.#lapseOf(proof)
  }

  #lapseOf(proof: string): Decision | undefined {
    try {
      verifyToken(this.#options.workspace, proof)
      return undefined
    } catch (error) {
      return refusalOf(error)
    }
  }
}
