import type { DecisionCode } from './codes.js'
import { CapchainError, messageOf } from './errors.js'
import type { Person } from './format/link.js'

export type { DecisionCode }

/**
 * The answer to one call. Act on `authorized`; the rest explains it.
 *
 * @example
 * ```js
 * const decision = verifier.check(holder.credential, { scope: 'admin', resource: 'memory:notes' })
 * assert.equal(decision.authorized, false)
 * assert.equal(decision.code, 'not_granted')
 * assert.equal(decision.suggestion, 'Ask for a token that allows admin memory:notes.')
 * ```
 */
export interface Decision {
  readonly authorized: boolean
  readonly code: DecisionCode
  /** For people. Its wording may change, so test `code`. */
  readonly reason: string
  readonly agent?: string | undefined
  /** On whose behalf the agent acts, if its chain says. */
  readonly person?: Person | undefined
  /** The id of the link that decided, and its rule. */
  readonly link?: string | undefined
  readonly rule?: string | undefined
  /** Where rules refused the call: the claims that it needs, those that the agent has, and those that it lacks. */
  readonly required_claims?: readonly string[] | undefined
  readonly agent_claims?: readonly string[] | undefined
  readonly missing_claims?: readonly string[] | undefined
  /** What to do next. */
  readonly suggestion?: string | undefined
  /** The entry in the audit log, where a guard decided. */
  readonly audit_key?: string | undefined
}

/** A chain that cannot be used at all, with the id of the link at fault if that can be read. */
export class LinkError extends CapchainError {
  readonly link: string | undefined

  constructor(code: DecisionCode, message: string, link: string | undefined, suggestion?: string) {
    super(code, message, suggestion)
    this.link = link
  }
}

/** Turns any error into a refusal, so that a crash never allows a call. */
export function refusalOf(error: unknown): Decision {
  if (!(error instanceof CapchainError)) return { authorized: false, code: 'internal_error', reason: messageOf(error) }
  const { code, message, suggestion } = error
  return {
    authorized: false,
    code,
    reason: message,
    link: error instanceof LinkError ? error.link : undefined,
    suggestion,
  }
}

/** The opposite of `refusalOf`, for a caller that has to throw. */
export const errorOf = ({ code, reason, suggestion }: Decision): CapchainError =>
  new CapchainError(code, reason, suggestion)
