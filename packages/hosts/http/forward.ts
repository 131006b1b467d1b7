import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import https from 'node:https'
import { pipeline } from 'node:stream/promises'
import { CapchainError, messageOf } from '../../core/errors.js'
import { hasPresentation } from '../../listener/presented-request.js'
import { headerIn } from './node-body.js'

export interface Onward {
  readonly url: string
  /** These replace any of the caller's, however it spells them. */
  readonly headers: Readonly<Record<string, string>>
  readonly body: AsyncIterable<Uint8Array>
  /** Gives a `Location` as the caller should see it. */
  relocate(location: string): string
}

const HOP_BY_HOP = /^(?:connection|keep-alive|te|trailer|transfer-encoding|upgrade|proxy-.*)$/
/** A server takes these for a proxy's word: on who calls, or on which host and path were asked for. */
const PROXYS_OWN = /^(?:host|expect|forwarded|capchain-.*|x-(?:forwarded|original|rewrite|envoy|real|host)(?:-.*)?)$/

/** Streams a request to the server, and its answer back. Redirects are not followed. */
export function forward(request: IncomingMessage, response: ServerResponse, onward: Onward): Promise<void> {
  const { request: open } = onward.url.startsWith('https:') ? https : http
  const headers = { ...callersHeaders(request, onward), ...onward.headers, ...framingOf(request) }
  const outgoing = open(onward.url, { method: request.method, headers })
  return new Promise((resolve, reject) => {
    const fail = (error: unknown): void => {
      reject(error instanceof CapchainError ? error : upstreamFailed(error))
      outgoing.destroy()
    }
    response.on('close', () => {
      if (!response.writableFinished) outgoing.destroy()
      resolve()
    })
    outgoing.on('error', fail).on('response', (answer) => {
      const { location } = answer.headers
      const stated = { ...endToEnd(answer.headers), ...(location && { location: onward.relocate(location) }) }
      try {
        response.writeHead(answer.statusCode as number, stated).flushHeaders()
        pipeline(answer, response).catch(fail)
      } catch (error) {
        fail(error)
      }
    })
    if (!hasBody(request)) outgoing.end()
    else pipeline(reporting(onward.body, fail), outgoing).catch(() => {})
  })
}

/** A fault of the body must be told before the hang-up that it causes. */
async function* reporting(body: AsyncIterable<Uint8Array>, fail: (error: unknown) => void): AsyncIterable<Uint8Array> {
  try {
    yield* body
  } catch (error) {
    fail(error)
    throw error
  }
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const named = (headers.connection ?? '').toLowerCase().split(/\s*,\s*/)
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !named.includes(name)))
}

/** Many servers read `x_api_key` as `x-api-key`. */
function callersHeaders(request: IncomingMessage, { headers }: Onward): IncomingHttpHeaders {
  const spell = (name: string): string => name.replace(/[^a-z\d]/g, '-')
  const replaced = [...Object.keys(headers), ...(hasPresentation(headerIn(request)) ? ['authorization'] : [])].map(
    spell,
  )
  const isKept = (name: string): boolean => !PROXYS_OWN.test(name) && !HOP_BY_HOP.test(name) && !replaced.includes(name)
  return Object.fromEntries(Object.entries(endToEnd(request.headers)).filter(([name]) => isKept(spell(name))))
}

/** True to HTTP/1, which is all that the guard's own listener speaks. */
const hasBody = ({ headers }: IncomingMessage): boolean =>
  headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0

/** Node would send the body of a GET bare, and the server would read it as a second request. */
function framingOf(request: IncomingMessage): Record<string, string> {
  const length = request.headers['content-length']
  return length !== undefined
    ? { 'content-length': length }
    : hasBody(request)
      ? { 'transfer-encoding': 'chunked' }
      : {}
}

const upstreamFailed = (error: unknown): CapchainError =>
  new CapchainError(
    'server_failed',
    `The server behind the guard failed: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}`,
    'The request was allowed, and may or may not have run.',
  )
