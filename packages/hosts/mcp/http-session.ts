import type { ServerResponse } from 'node:http'
import { verifyToken } from '../../guard/decide/principal.js'
import { type GuardOptions, hasPresentation } from './callers.js'
import { type Connect, Connection } from './connection.js'
import { Exchange } from './http-exchange.js'
import { SESSION_HEADER } from './http-headers.js'
import { isModern, isRequest, isResponse, keyOf, META, type Message, metaOf, type Request, RPC } from './message.js'

const IDLE_MS = { legacy: 30 * 60_000, modern: 5 * 60_000 }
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
  readonly #link: Connection
  readonly #open = new Map<string, Open>()
  readonly #idle: NodeJS.Timeout
  #listener: Exchange | undefined
  #lastProof: string | undefined

  constructor(options: GuardOptions, connect: Connect, holder: string | undefined, onEnd: () => void) {
    this.holder = holder
    this.#options = options
    const onIdle = (): unknown => (this.isIdle ? this.close() : this.#idle.refresh())
    this.#idle = setTimeout(onIdle, holder === undefined ? IDLE_MS.legacy : IDLE_MS.modern).unref()
    this.#link = new Connection(options, connect, {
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

  get isStarted(): boolean {
    return this.#link.isStarted
  }

  /** Whether the server could tell this request's answer and progress from all others'. */
  hasRoomFor(request: Request): boolean {
    const { progressToken } = metaOf(request)
    return !this.isAnswering(request) && !this.#link.gate.isTaken(request.id) && !this.#byProgress(progressToken)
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
      // Streams cannot be resumed here, so nobody is left to take the answer.
      void this.tell({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: request.id } })
    })
    if (await this.#link.receive(request)) this.#lastProof = metaOf(request)[META.presentation] as string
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

  close(): Promise<void> {
    return this.#link.close('The session was closed')
  }

  #deliver(message: Message): void {
    if (isResponse(message)) {
      this.#answer(message)
      return
    }
    const subscription = metaOf(message)[META.subscription]
    const isProgress = message.method === 'notifications/progress'
    if (subscription !== undefined) this.#open.get(keyOf(subscription))?.exchange.send(message)
    else if (isProgress) this.#byProgress(message.params?.progressToken)?.exchange.send(message)
    else if (this.#isStillTrusted()) {
      // A stdio server does not say which call its own request is for. The latest is the likeliest.
      const latest = [...this.#open.values()].at(-1)?.exchange
      const stream = isRequest(message) ? (latest ?? this.#listener) : (this.#listener ?? latest)
      stream?.send(message)
    }
  }

  #answer(message: Message): void {
    const open = this.#open.get(keyOf(message.id))
    if (!open) return
    this.#open.delete(keyOf(message.id))
    const { request, response, exchange } = open
    const isHandshake = request.method === 'initialize' || request.method === 'server/discover'
    if (request.method === 'initialize' && message.result && !response.headersSent) {
      response.setHeader(SESSION_HEADER, this.id)
    }
    // Any other refusal has status 200, as Claude Code gives up on the whole server after a 401 or a 403.
    const isStranger = !hasPresentation(request) || (isHandshake && message.error?.code === RPC.refused)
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
    try {
      verifyToken(this.#options.workspace, this.#lastProof as string)
      return true
    } catch {
      return false
    }
  }
}
