import { malformed } from '../errors.js'
import { canonicalUrl } from '../rules/kinds/url-name.js'
import type { Scope } from '../rules/rule.js'

/** What a presentation for an HTTP request is signed over. */
export interface HttpRequest {
  /** In capitals. */
  readonly method: string
  /** With its query, and no fragment. */
  readonly url: string
  /** The body's `Content-Digest` (RFC 9530), such as `sha-256=:…:`. Absent if the body is empty. */
  readonly digest?: string | undefined
}

export const isSafeMethod = (method: string): boolean => ['GET', 'HEAD', 'OPTIONS'].includes(method)

/** Several frameworks take the method from this parameter. PHP reads a dot or a bracket in its name as `_`. */
const METHOD_PARAMETER = /^\s*[_.[]method/i

/** A safe method reads its URL, and any other writes it. */
export function accessOfHttp({ method, url }: HttpRequest): { scope: Scope; resource: string } {
  const name = typeof url === 'string' && /^https?:/.test(url) ? canonicalUrl(url) : undefined
  if (typeof method !== 'string' || name === undefined) {
    throw malformed('An HTTP request has a "method", and a "url" that is whole and not too long')
  }
  const isSafe = isSafeMethod(method) && !(url.includes('?') && namesMethod(url))
  return { scope: isSafe ? 'read' : 'write', resource: `url:${name}` }
}

function namesMethod(url: string): boolean {
  const query = new URLSearchParams(new URL(url).search.replaceAll(';', '&'))
  return [...query.keys()].some((key) => METHOD_PARAMETER.test(key))
}
