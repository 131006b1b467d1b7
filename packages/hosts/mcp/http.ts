import type { IncomingMessage, ServerResponse } from 'node:http'
import { refusalOf } from '../../core/decision.js'
import { attempt, CapchainError, succeeds } from '../../core/errors.js'
import type { Workspace } from '../../guard/doors.js'
import { assertHealthy } from '../../guard/operator.js'
import { type Address, assertAddressed } from '../../listener/addressing.js'
import { readText } from '../../listener/body.js'
import { listen } from '../../listener/listen.js'
import { type GuardOptions, holderOf } from './callers.js'
import type { Connect } from './connection.js'
import { respond } from './http-exchange.js'
import { decodeHeader, routingOf, SESSION_HEADER, VERSION_HEADER } from './http-headers.js'
import type { Session } from './http-session.js'
import { Sessions } from './http-sessions.js'
import {
  isModern,
  isRequest,
  MAX_MESSAGE_BYTES,
  type Message,
  type Request,
  RPC,
  RpcError,
  readClientMessage,
  tooLarge,
} from './message.js'
import { errorReply } from './replies.js'

/** A guarded server that is listening. */
export interface HttpGuard {
  readonly url: string
  close(): Promise<void>
}

const PATH = '/mcp'
const REMEDY = 'Check --listen, and any --tls-cert and --tls-key.'
/** A stream ends only when its session does, so there is little to wait for. */
const GRACE_MS = 1000
const STATUSES: Readonly<Record<string, number>> = { wrong_origin: 403, rate_limited: 503, internal_error: 503 }

class HttpError extends RpcError {
  readonly status: number

  constructor(status: number, message: string, suggestion?: string, rpcCode: number = RPC.invalidRequest) {
    super(rpcCode, message, suggestion)
    this.status = status
  }
}

class SessionEnded extends CapchainError {}

/** Serves Streamable HTTP of both eras. Every request needs a presentation. */
export async function serveHttp(options: GuardOptions, connect: Connect, address: Address): Promise<HttpGuard> {
  const front = new Front({ ...options, stdio: undefined }, connect, address)
  const server = await listen((request, response) => void front.handle(request, response), address, REMEDY)
  return {
    url: `${server.origin}${PATH}`,
    async close() {
      await Promise.all([server.close(GRACE_MS), front.close()])
    },
  }
}

class Front {
  readonly #workspace: Workspace
  readonly #address: Address
  readonly #sessions: Sessions

  constructor(options: GuardOptions, connect: Connect, address: Address) {
    this.#workspace = options.workspace
    this.#address = address
    this.#sessions = new Sessions(options, connect)
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    let message: Message | undefined
    try {
      // A probe names the machine by whatever address it has.
      if (request.url === '/healthz') return await this.#reportHealth(response)
      assertAddressed(request.headers, this.#address)
      if (request.url?.split('?')[0] !== PATH) throw new HttpError(404, `The endpoint is ${PATH}`)
      if (request.method !== 'POST') return await this.#manage(request, response)
      if (!/^application\/json\s*(?:;|$)/i.test(request.headers['content-type'] ?? '')) {
        throw new HttpError(415, 'The Content-Type must be application/json')
      }
      const body = await readText(request, MAX_MESSAGE_BYTES)
      if (body === undefined) throw new HttpError(413, tooLarge().message)
      message = readClientMessage(body)
      await this.#post(message, request, response)
    } catch (error) {
      if (!request.readableEnded) response.setHeader('connection', 'close')
      respond(response, statusOf(error), errorReply(message?.id, error))
    }
  }

  close(): Promise<void> {
    return this.#sessions.close()
  }

  async #reportHealth(response: ServerResponse): Promise<void> {
    const isHealthy = await succeeds(assertHealthy(this.#workspace))
    const body = JSON.stringify({ status: isHealthy ? 'ok' : 'failing', sessions: this.#sessions.count })
    response.writeHead(isHealthy ? 200 : 503, { 'content-type': 'application/json' }).end(body)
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
    else {
      const session = named ?? this.#sessionFor(message)
      await this.#sessions.use(session, () => session.ask(message, response))
    }
  }

  #named({ headers }: IncomingMessage): Session | undefined {
    const id = headers[SESSION_HEADER]
    if (id === undefined) return undefined
    const session = this.#sessions.named(String(id))
    if (session instanceof CapchainError) throw new SessionEnded(session.code, session.message, session.suggestion)
    if (session.speaks(headers[VERSION_HEADER])) return session
    throw new HttpError(400, `The header ${VERSION_HEADER} names no version that this session speaks`)
  }

  #sessionFor(request: Request): Session {
    const holder = request.method === 'initialize' ? undefined : claimedKeyOf(request)
    if (holder && !isModern(request)) throw new HttpError(400, 'The request has no session', 'Send initialize first.')
    return (holder && this.#sessions.sharedBy(holder, request)) || this.#sessions.start(holder)
  }
}

/** Empty for a request with no readable presentation, which the gate will refuse and record. */
const claimedKeyOf = (request: Request): string => attempt(() => holderOf(request)) ?? ''

function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status
  return error instanceof SessionEnded ? 404 : (STATUSES[refusalOf(error).code] ?? 400)
}
