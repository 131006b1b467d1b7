// How a presentation travels with an HTTP request. It uses nothing of Node's, so middleware can run anywhere.

import { fromHex, sha256Hex } from '../core/bytes.js'
import { type Decision, refusalOf } from '../core/decision.js'
import { CapchainError, invalidInput, malformed } from '../core/errors.js'
import { type HttpRequest, isSafeMethod } from '../core/format/http-request.js'
import { badProof } from '../core/format/proof.js'
import { parseUrl } from '../core/rules/kinds/url-name.js'

export type HeaderOf = (name: string) => string | null | undefined

export const SCHEME = 'Capchain'
export const DIGEST_HEADER = 'content-digest'

const AUTHORIZATION = /^capchain +(.*)$/is
/** Many servers read `_` in a header's name as `-`. */
function spellingsOf(name: string): string[] {
  const [first = '', ...rest] = name.split('-')
  return rest.reduce((starts, word) => starts.flatMap((start) => [`${start}-${word}`, `${start}_${word}`]), [first])
}

const METHOD_OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override'].flatMap(spellingsOf)
/** Servers differ on whether these lead out of a folder, so no one URL could be checked. */
const AMBIGUOUS_PATH = /^[^?]*(?:\\|\/(?:\.|%2e){1,2}(?:[/?]|$))/i
const STATUSES: Readonly<Record<string, number>> = {
  too_large: 413,
  server_failed: 502,
  internal_error: 503,
  invalid_policy: 503,
  invalid_trust: 503,
  missing_key: 503,
}

/** The request has no presentation at all. */
class Unidentified extends CapchainError {}

export const hasPresentation = (header: HeaderOf): boolean => AUTHORIZATION.test(header('authorization') ?? '')

export function presentationIn(header: HeaderOf): string {
  const presentation = AUTHORIZATION.exec(header('authorization') ?? '')?.[1]
  if (presentation !== undefined) return presentation
  const suggestion = 'Send it with signedFetch from capchain/http, or through: capchain http --agent ID --sign'
  throw new Unidentified('bad_proof', `The request has no header "Authorization: ${SCHEME} PRESENTATION"`, suggestion)
}

/** The origin that callers use, which is also the audience of their presentations. */
export function originOf(text: string, name: string): string {
  const url = /^https?:\/\//i.test(text) ? parseUrl(text) : undefined
  if (url && url.href === `${url.origin}/`) return url.origin
  throw invalidInput(`${name} is the origin that callers use, with no path, such as https://api.example.com`)
}

/** What must have been signed, but for the body. `target` is the path and query, as the request line has them. */
export function requestAt(origin: string, method: string, target: string, header: HeaderOf): HttpRequest {
  if (!/^\/[!-"$-~]*$/.test(target) || AMBIGUOUS_PATH.test(target)) {
    throw malformed('A path starts with /, is in ASCII, and has no #, backslash, "." or ".."')
  }
  if (isSafeMethod(method) && METHOD_OVERRIDES.some((name) => header(name))) {
    throw malformed(`A ${method} request may not name another method in a header`)
  }
  return { method, url: signedUrl(origin + target) }
}

/** With no fragment, and no `?` before an empty query. */
export function signedUrl(text: string): string {
  const { origin, pathname, search } = new URL(text)
  return origin + pathname + search
}

export const digestOf = (body: Uint8Array): string | undefined =>
  body.length === 0 ? undefined : formatDigest(sha256Hex(body))

export const formatDigest = (sha256InHex: string): string =>
  `sha-256=:${btoa(String.fromCharCode(...fromHex(sha256InHex)))}:`

/** The caller's word for its body, where the body itself is not at hand. */
export function statedDigest(header: HeaderOf): string | undefined {
  const stated = /(?:^|[ ,])(sha-256=:[\w+/]{43}=:)/.exec(header(DIGEST_HEADER) ?? '')?.[1]
  return stated === formatDigest(sha256Hex('')) ? undefined : stated
}

export const wrongDigest = (): CapchainError => badProof('The body does not have the digest that was signed')

export interface Reply {
  readonly status: number
  readonly headers: Readonly<Record<string, string>>
  readonly body: string
}

export function refusalReply(decision: Decision, status = STATUSES[decision.code] ?? 403): Reply {
  // The cause of a fault names files and hosts, so it goes to the operator alone.
  if (status === 503) console.error(`capchain: ${decision.code}: ${JSON.stringify(decision.reason)}`)
  const told = status === 503 ? { ...decision, reason: 'The guard failed', suggestion: 'Try again.' } : decision
  const challenge = status === 401 && { 'www-authenticate': SCHEME }
  const headers = { 'content-type': 'application/json', 'cache-control': 'no-store', ...challenge }
  return { status, headers, body: JSON.stringify(told) }
}

export const errorReply = (error: unknown): Reply =>
  refusalReply(refusalOf(error), error instanceof Unidentified ? 401 : undefined)
