import type { Decision } from '../../core/decision.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import type { HttpRequest } from '../../core/format/http-request.js'
import type { Context } from '../../core/rules/claim.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { Verifier, type VerifierOptions } from '../../core/verify/verifier.js'
import type { Guard } from '../../guard/doors.js'
import { type HttpCaller, presenterOf } from '../../listener/caller.js'
import {
  digestOf,
  errorReply,
  type HeaderOf,
  originOf,
  presentationIn,
  type Reply,
  refusalReply,
  requestAt,
} from '../../listener/presented-request.js'

interface CommonOptions {
  /** The origin that callers use, such as `https://api.example.com`. Rules and presentations name it. */
  readonly origin: string
  /** The context that requests are made in, for tokens that are bound to one. */
  readonly context?: Context | undefined
  /** A body is read whole, to check its digest before the handler runs. By default at most 16 MiB. */
  readonly maxBodyBytes?: number | undefined
}

/** Decide with a guard's policy, ledger and audit log, or from public keys alone, as a `Verifier` does. */
export type MiddlewareOptions = CommonOptions &
  ({ readonly guard: Guard } | Omit<VerifierOptions, 'audience' | 'requirePresentation'>)

/** A request as any framework can give it. */
export interface Incoming {
  readonly method: string
  /** The path and query. */
  readonly target: string
  readonly header: HeaderOf
  /** Leaves the body for the handler to read too. Gives nothing if it is over the limit. */
  body(mostBytes: number): Promise<Uint8Array | undefined>
}

type Decide = (presentation: string, request: HttpRequest, traceparent?: string) => Promise<Decision>

const MOST_BODY_BYTES = 16 * 1024 * 1024

/** What the middleware of every framework runs. Its function never rejects. */
export function admitting(options: MiddlewareOptions): (incoming: Incoming) => Promise<HttpCaller | Reply> {
  const { maxBodyBytes = MOST_BODY_BYTES } = options
  if (!(maxBodyBytes >= 0)) throw invalidInput('"maxBodyBytes" is a number of bytes')
  const origin = originOf(options.origin, '"origin"')
  const decide = deciderOf(options, origin)
  return async ({ method, target, header, body }) => {
    try {
      const presentation = presentationIn(header)
      const request = requestAt(origin, method, target, header)
      const bytes = await body(maxBodyBytes)
      if (!bytes) throw new CapchainError('too_large', `A body is at most ${maxBodyBytes} bytes`)
      const decision = await decide(
        presentation,
        { ...request, digest: digestOf(bytes) },
        header('traceparent') ?? undefined,
      )
      return decision.authorized ? presenterOf(presentation) : refusalReply(decision)
    } catch (error) {
      return errorReply(error)
    }
  }
}

function deciderOf({ origin: _, maxBodyBytes, context, ...rest }: MiddlewareOptions, audience: string): Decide {
  if ('guard' in rest) {
    const { guard, ...unknown } = rest
    refuseUnknownKeys(unknown, 'origin, guard, context and maxBodyBytes')
    return (presentation, request, traceparent) => guard.checkHttp(presentation, request, context, traceparent)
  }
  const verifier = new Verifier({ ...rest, audience, requirePresentation: true })
  return (presentation, request) => verifier.checkAsync(presentation, request, { context })
}
