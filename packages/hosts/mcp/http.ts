import type { IncomingMessage, ServerResponse } from 'node:http'
import { CapchainError, messageOf } from '../../core/errors.js'
import { type Address, assertAddressed } from '../../listener/addressing.js'
import { listen } from '../../listener/listen.js'
import { type GuardOptions, holderOf } from './callers.js'
import type { Connect } from './connection.js'
import { readBody } from './http-body.js'
import { respond } from './http-exchange.js'
import { decodeHeader, routingOf, SESSION_HEADER } from './http-headers.js'
import { Session } from './http-session.js'
import { isModern, isRequest, type Message, type Request, RPC, RpcError, readClientMessage } from './message.js'
import { errorReply } from './replies.js'

export interface HttpGuard {
  readonly url: string
  close(): Promise<void>
}

const PATH = '/mcp'
const REMEDY = 'Check --listen, and any --tls-cert and --tls-key.'
/** Each may be a process. */
const MOST_SESSIONS = 64

class HttpError extends RpcError {
  readonly status: number

  constructor(status: number, message: string, suggestion?: string, rpcCode: number = RPC.invalidRequest) {
    super(rpcCode, message, suggestion)
    this.status = status
  }
}

/** Serves Streamable HTTP of both eras. Every request needs a presentation. */
export async function serveHttp(options: GuardOptions, connect: Connect, address: Address): Promise<HttpGuard> {
  const front = new Front({ ...options, stdio: undefined }, connect, address)
  const server = await listen((request, response) => void front.handle(request, response), address, REMEDY)
  return {
    url: `${server.origin}${PATH}`,
    async close() {
      await Promise.all([server.close(), front.close()])
    },
  }
}

class Front {
  readonly #options: GuardOptions
  readonly #connect: Connect
  readonly #address: Address
  /** The one that was used last comes last. */
  readonly #sessions = new Map<string, Session>()

  constructor(options: GuardOptions, connect: Connect, address: Address) {
    this.#options = options
    this.#connect = connect
    this.#address = address
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    let message: Message | undefined
    try {
      assertAddressed(request.headers, this.#address)
      if (request.url?.split('?')[0] !== PATH) throw new HttpError(404, `The endpoint is ${PATH}`)
      if (request.method !== 'POST') return await this.#manage(request, response)
      if (!/^application\/json\s*(?:;|$)/i.test(request.headers['content-type'] ?? '')) {
        throw new HttpError(415, 'The Content-Type must be application/json')
      }
      const body = await readBody(request).catch((error) => {
        throw new HttpError(413, messageOf(error))
      })
      message = readClientMessage(body)
      await this.#post(message, request, response)
    } catch (error) {
      if (!request.readableEnded) response.setHeader('connection', 'close')
      respond(response, statusOf(error), errorReply(message?.id, error))
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map((session) => session.close()))
  }

  async #manage(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const session = this.#named(request)
    if (session && request.method === 'GET') return session.listen(response)
    if (!session || request.method !== 'DELETE') {
      response.setHeader('allow', 'POST')
      throw new HttpError(405, 'Use POST. Only a session may use GET and DELETE')
    }
    await session.close()
    response.end()
  }

  async #post(message: Message, request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of routingOf(message)) {
      const stated = request.headers[name]
      if (typeof stated !== 'string' || decodeHeader(stated) === value) continue
      throw new HttpError(400, `The header ${name} disagrees with the body`, undefined, RPC.headerMismatch)
    }
    const named = this.#named(request)
    if (!isRequest(message)) {
      await named?.tell(message)
      response.writeHead(202).end()
    } else if (named?.isAnswering(message)) throw new HttpError(400, 'That id is in use in this session')
    else await this.#ask(named ?? this.#sessionFor(message), message, response)
  }

  /** Many clients leave without ending their session, so the longest idle one makes room for a proven caller. */
  async #ask(session: Session, request: Request, response: ServerResponse): Promise<void> {
    this.#sessions.delete(session.id)
    this.#sessions.set(session.id, session)
    await session.ask(request, response)
    const started = [...this.#sessions.values()].filter(({ isStarted }) => isStarted)
    if (started.length > MOST_SESSIONS) void started.find(({ isIdle }) => isIdle)?.close()
  }

  #named({ headers }: IncomingMessage): Session | undefined {
    const id = headers[SESSION_HEADER]
    const session = typeof id === 'string' ? this.#sessions.get(id) : undefined
    if (id !== undefined && !session) throw new HttpError(404, 'That session has ended', 'Connect again.')
    return session
  }

  /** Modern requests have no session. Those of one key share a server, and different keys never do. */
  #sessionFor(request: Request): Session {
    const holder = request.method === 'initialize' ? undefined : claimedKeyOf(request)
    if (holder && !isModern(request)) throw new HttpError(400, 'The request has no session', 'Send initialize first.')
    const all = [...this.#sessions.values()]
    const shared = holder ? all.find((session) => session.holder === holder && session.hasRoomFor(request)) : undefined
    if (shared) return shared
    if (all.filter(({ isStarted, isIdle }) => isStarted && !isIdle).length >= MOST_SESSIONS) {
      throw new HttpError(503, `${MOST_SESSIONS} sessions are in use already`, 'Try again later.')
    }
    const session: Session = new Session(this.#options, this.#connect, holder, () => this.#sessions.delete(session.id))
    return session
  }
}

/** Empty for a request with no readable presentation, which the gate will refuse and record. */
function claimedKeyOf(request: Request): string {
  try {
    return holderOf(request) ?? ''
  } catch {
    return ''
  }
}

const statusOf = (error: unknown): number =>
  error instanceof HttpError
    ? error.status
    : error instanceof CapchainError && error.code === 'wrong_origin'
      ? 403
      : 400
