import type { HttpRequest } from '../../core/format/http-request.js'
import type { Holder } from '../../core/mint/holder.js'
import { DIGEST_HEADER, digestOf, SCHEME, signedUrl, statedDigest } from '../../listener/presented-request.js'

/** A function is asked for each request, so that it can renew a token. */
export type HolderSource = Holder | (() => Holder | Promise<Holder>)

/** The headers that prove one request to the guard at its URL's origin. */
export async function proofHeaders(source: HolderSource, request: HttpRequest): Promise<Record<string, string>> {
  const holder = typeof source === 'function' ? await source() : source
  const presentation = await holder.present({ audience: new URL(request.url).origin, request })
  return { authorization: `${SCHEME} ${presentation}`, ...(request.digest && { [DIGEST_HEADER]: request.digest }) }
}

/**
 * A `fetch` that signs each request. It follows no redirect, as a presentation holds for one URL.
 * A body is read whole to sign it, unless the request states its `Content-Digest`.
 *
 * @example
 * const call = signedFetch(() => agent.holder())
 * const response = await call('https://api.example.com/notes', { method: 'POST', body: '{}' })
 */
export function signedFetch(
  holder: HolderSource,
  send: (request: Request) => Response | Promise<Response> = fetch,
): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, { ...init, redirect: 'manual' })
    const stated = statedDigest((name) => request.headers.get(name))
    const body = stated || !request.body ? undefined : new Uint8Array(await request.arrayBuffer())
    const signed = { method: request.method, url: signedUrl(request.url), digest: body ? digestOf(body) : stated }
    const headers = { ...Object.fromEntries(request.headers), ...(await proofHeaders(holder, signed)) }
    return send(new Request(request, { headers, body }))
  }
}
