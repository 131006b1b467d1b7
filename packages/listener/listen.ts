import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import type { AddressInfo } from 'node:net'
import { CapchainError, messageOf } from '../core/errors.js'

export interface ListenOptions {
  /** By default 127.0.0.1. */
  readonly host?: string | undefined
  /** 0 takes a free one. */
  readonly port: number
  /** The certificate chain and its key, in PEM. */
  readonly tls?: { readonly cert: string; readonly key: string } | undefined
}

interface Limits {
  /** For a whole request to arrive. */
  readonly requestMs?: number
  /** For a connection on which nothing moves. By default there is none. */
  readonly silenceMs?: number
  readonly maxConnections?: number
}

export interface Listener {
  /** Such as `http://127.0.0.1:7420`. */
  readonly origin: string
  /** Takes no more connections, and gives the requests under way `graceMs` to finish. */
  close(graceMs?: number): Promise<void>
}

export const DEFAULT_HOST = '127.0.0.1'
const HEADERS_MS = 10_000
const REQUEST_MS = 300_000
const GRACE_MS = 5000
const POLL_MS = 50

/** Serves HTTP, or HTTPS. `remedy` says which options to change if it cannot. */
export async function listen(
  handle: http.RequestListener,
  options: ListenOptions & Limits,
  remedy: string,
): Promise<Listener> {
  const { port, tls, requestMs = REQUEST_MS, silenceMs = 0, maxConnections } = options
  const host = (options.host ?? DEFAULT_HOST).replace(/^\[|\]$/g, '')
  const limits = { headersTimeout: HEADERS_MS, requestTimeout: requestMs, connectionsCheckingInterval: 1000 }
  try {
    const server = tls
      ? https.createServer({ ...limits, ...tls, handshakeTimeout: HEADERS_MS }, handle)
      : http.createServer(limits, handle)
    if (maxConnections !== undefined) server.maxConnections = maxConnections
    server.timeout = silenceMs
    await once(server.listen({ host, port, backlog: 4096 }), 'listening')
    const address = `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
    return { origin: `${tls ? 'https' : 'http'}://${address}`, close: (graceMs = GRACE_MS) => drain(server, graceMs) }
  } catch (error) {
    throw new CapchainError('cannot_listen', `Cannot serve on port ${port}: ${messageOf(error)}`, remedy)
  }
}

async function drain(server: http.Server, graceMs: number): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), POLL_MS)
  const deadline = setTimeout(() => server.closeAllConnections(), graceMs)
  await once(server.close(), 'close')
  clearInterval(idle)
  clearTimeout(deadline)
}
