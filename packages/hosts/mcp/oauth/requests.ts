// How every request of a sign-in is made: to a safe address, with no redirect, and within limits.

import { CapchainError, messageOf } from '../../../core/errors.js'
import { parseUrl } from '../../../core/rules/kinds/url-name.js'
import { isLoopback } from '../../../listener/addressing.js'

const TIMEOUT_MS = 30_000
const MOST_BYTES = 1024 * 1024

export const signInFailed = (reason: string, suggestion?: string): CapchainError =>
  new CapchainError('sign_in_failed', reason, suggestion)

/** An address must be HTTPS on another machine. Only a server on this machine may name one that is here too. */
export function safeAddress(text: string, server: string): URL {
  const url = parseUrl(text)
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw signInFailed('A sign-in takes only http and https addresses, with no user or password')
  }
  if (!isHere(url) && url.protocol === 'http:') throw signInFailed(`${url.origin} is plain HTTP`, 'Use https://.')
  if (isHere(url) && !isHere(new URL(server))) throw signInFailed(`${server} names ${url.origin}, on this machine`)
  return url
}

const isHere = ({ hostname }: URL): boolean => isLoopback({ host: hostname })

export async function request(url: string | URL, init: RequestInit = {}): Promise<Response> {
  try {
    const response = await fetch(url, { ...init, redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) })
    let bytes = 0
    const limit = new TransformStream<Uint8Array>({
      transform(chunk, stream) {
        bytes += chunk.length
        if (bytes > MOST_BYTES) stream.error(new Error(`its answer is over ${MOST_BYTES} bytes`))
        else stream.enqueue(chunk)
      },
    })
    return new Response(response.body?.pipeThrough(limit), response)
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error) || 'no connection'
    throw new CapchainError('unreachable', `Cannot reach ${new URL(url).origin}: ${cause}`, 'Try again later.')
  }
}

export const postJson = (url: URL, body: unknown, accept = 'application/json'): Promise<Response> =>
  request(url, { method: 'POST', headers: { accept, 'content-type': 'application/json' }, body: JSON.stringify(body) })
