import { CapchainError } from '../../core/errors.js'

/** Why something on the page failed, in words for the person. */
export interface Failure {
  readonly code: string
  readonly reason: string
  readonly suggestion?: string | undefined
}

/** A request to the console that was refused, or that got no answer. */
export class RequestError extends Error {
  readonly failure: Failure

  constructor(failure: Failure) {
    super(failure.reason)
    this.failure = failure
  }
}

export const isUnanswered = (failure: Failure | undefined): boolean =>
  failure?.code === 'no_answer' || failure?.code === 'timed_out'

/** The browser's own message would mean nothing to the person, so it goes to the browser's console. */
export function faultOf(error: unknown): Failure {
  if (error instanceof RequestError) return error.failure
  if (error instanceof CapchainError) return { code: error.code, reason: error.message, suggestion: error.suggestion }
  console.error(error)
  return { code: 'internal_error', reason: 'The page failed at that', suggestion: 'Reload it.' }
}
