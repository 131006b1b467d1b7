import type { DecisionCode } from './codes.js'

/**
 * What capchain throws: a stable `code`, a message that names the cause, and often a `suggestion` of what to do.
 *
 * @example
 * ```js
 * const error = await issue(root, { agent: 'lead', ttl: 'soon' }).catch((thrown) => thrown)
 * assert.ok(error instanceof CapchainError)
 * assert.equal(error.code, 'invalid_input')
 * ```
 */
export class CapchainError extends Error {
  override readonly name = 'CapchainError'
  readonly code: DecisionCode
  readonly suggestion: string | undefined

  constructor(code: DecisionCode, message: string, suggestion?: string) {
    super(message)
    this.code = code
    this.suggestion = suggestion
  }
}

/** Untrusted bytes or text that are not in the format. */
export const malformed = (message: string): CapchainError => new CapchainError('malformed', message)

/** An option or argument that the caller got wrong. */
export const invalidInput = (message: string, suggestion?: string): CapchainError =>
  new CapchainError('invalid_input', message, suggestion)

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

/** Gives `undefined` in place of an error. Never use it for a check, whose error is a refusal. */
export function attempt<Result>(ask: () => Result): Result | undefined {
  try {
    return ask()
  } catch {
    return undefined
  }
}

/** For work whose failure needs no explaining. */
export const succeeds = async (work: Promise<unknown>): Promise<boolean> =>
  (await Promise.allSettled([work]))[0].status === 'fulfilled'

/** A failure of the call or its caller, and not a fault of ours or of the store, after which nothing more is tried. */
export const isAboutTheCall = (error: unknown): error is CapchainError =>
  error instanceof CapchainError && error.code !== 'internal_error'
