import type { Decision } from '../core/decision.js'
import { malformed } from '../core/errors.js'
import type { HttpRequest } from '../core/format/http-request.js'
import { callerHeaders, presenterOf } from '../listener/caller.js'
import {
  errorReply,
  type HeaderOf,
  originOf,
  presentationIn,
  type Reply,
  refusalReply,
  requestAt,
  statedDigest,
} from '../listener/presented-request.js'

export const FORWARD_AUTH_PATH = '/v1/forward-auth'

/** Answers a proxy that asks whether to let a request through. It sends that request's headers, and not its body. */
export async function forwardAuth(
  origin: string | undefined,
  header: HeaderOf,
  decide: (presentation: string, request: HttpRequest) => Promise<Decision>,
): Promise<Reply> {
  let asked: [presentation: string, request: HttpRequest]
  try {
    const audience = originOf(origin ?? '', `"origin" in ${FORWARD_AUTH_PATH}?origin=…`)
    const request = requestAt(audience, original('method', header), original('uri', header), header)
    asked = [presentationIn(header), { ...request, digest: statedDigest(header) }]
  } catch (error) {
    // nginx takes any status but 401 and 403 for a fault.
    return errorReply(error)
  }
  const decision = await decide(...asked)
  if (!decision.authorized) return refusalReply(decision)
  return { status: 200, headers: { ...callerHeaders(presenterOf(asked[0])), 'cache-control': 'no-store' }, body: '' }
}

/** A proxy sets one of the two names and may pass on the caller's header of the other, so they must agree. */
function original(part: 'method' | 'uri', header: HeaderOf): string {
  const [value, ...others] = new Set([header(`x-forwarded-${part}`), header(`x-original-${part}`)].filter(Boolean))
  if (value && others.length === 0) return value
  throw malformed(
    `The proxy must state the request's ${part} in X-Forwarded-${part} or X-Original-${part}, and both must agree`,
  )
}
