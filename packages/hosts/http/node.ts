import type { IncomingMessage, ServerResponse } from 'node:http'
import type { HttpCaller } from '../../listener/caller.js'
import type { Reply } from '../../listener/presented-request.js'
import { admitting, type Incoming, type MiddlewareOptions } from './middleware.js'
import { headerIn, peekBody } from './node-body.js'

/** A router that is mounted under a path takes that path out of `url`. */
type NodeRequest = IncomingMessage & { originalUrl?: string; caller?: HttpCaller }

interface FastifyRequest {
  readonly raw: NodeRequest
  caller?: HttpCaller
}

interface FastifyReply {
  code(status: number): FastifyReply
  headers(headers: Record<string, string>): FastifyReply
  send(body: string): unknown
}

const incomingOf = (request: NodeRequest): Incoming => ({
  method: request.method ?? '',
  target: request.originalUrl ?? request.url ?? '',
  header: headerIn(request),
  body: (mostBytes) => peekBody(request, mostBytes),
})

/** The rest of a refused body is not worth reading. HTTP/2 forbids the header that says so. */
const headersFor = ({ complete, httpVersionMajor }: IncomingMessage, { headers }: Reply): Record<string, string> =>
  complete || httpVersionMajor > 1 ? headers : { ...headers, connection: 'close' }

export function sendReply(response: ServerResponse, reply: Reply): void {
  response.writeHead(reply.status, headersFor(response.req, reply)).end(reply.body)
}

/**
 * Middleware for Express, to go before any body parser. A handler finds the caller in `request.caller`.
 *
 * @example
 * app.use(expressGuard({ guard, origin: 'https://api.example.com' }), express.json())
 */
export function expressGuard(
  options: MiddlewareOptions,
): (request: NodeRequest, response: ServerResponse, next: () => void) => Promise<void> {
  const admit = admitting(options)
  return async (request, response, next) => {
    const outcome = await admit(incomingOf(request))
    if ('status' in outcome) return sendReply(response, outcome)
    request.caller = outcome
    next()
  }
}

/**
 * An `onRequest` hook for Fastify. A handler finds the caller in `request.caller`.
 *
 * @example
 * app.addHook('onRequest', fastifyGuard({ guard, origin: 'https://api.example.com' }))
 */
export function fastifyGuard(
  options: MiddlewareOptions,
): (request: FastifyRequest, reply: FastifyReply, done: () => void) => void {
  const admit = admitting(options)
  // With a callback, and not a promise, nothing but `done` can lead on to the handler.
  return (request, reply, done) =>
    void admit(incomingOf(request.raw)).then((outcome) => {
      if ('status' in outcome)
        return reply.code(outcome.status).headers(headersFor(request.raw, outcome)).send(outcome.body)
      request.caller = outcome
      return done()
    })
}
