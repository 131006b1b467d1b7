import { type DecisionCode, refusalOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import type { Access } from '../../core/rules/rule.js'

/** Why one need of a call is not met. */
export interface Refusal {
  readonly code: DecisionCode
  readonly reason: string
  readonly suggestion?: string | undefined
  /** The person may overrule it. */
  readonly promptable?: boolean | undefined
  /** No pause lets it through, whatever its code. */
  readonly final?: boolean | undefined
  /** What was refused, as it may be shown and as a rule would name it. */
  readonly access?: Pick<Access, 'scope' | 'resource'> | undefined
  readonly link?: string | undefined
  readonly rule?: string | undefined
  readonly required?: readonly string[] | undefined
  readonly missing?: readonly string[] | undefined
}

export const refusalFrom = (error: unknown): Refusal => {
  const refusal = refusalOf(error)
  return { ...refusal, promptable: refusal.code === 'cannot_tell' }
}

/** Not a fault of ours or of the store, after which nothing more is tried. */
export const isAboutTheCall = (error: unknown): error is CapchainError =>
  error instanceof CapchainError && error.code !== 'internal_error'

/** Any other code is about the caller and not the call, and comes before all of these. */
const SEVERITY = ['protected', 'denied_by_rule', 'not_granted', 'cannot_tell']

/** A definite refusal comes before a doubt, so that nobody is asked to approve a call that also does something denied. */
export function mostSevere<Found extends { readonly code: string }>(refusals: readonly Found[]): Found | undefined {
  return refusals.toSorted((a, b) => SEVERITY.indexOf(a.code) - SEVERITY.indexOf(b.code))[0]
}

const ABOUT_THE_CALL = ['not_granted', 'denied_by_rule', 'cannot_tell', 'bad_task_block']
const ABOUT_A_HOSTS_AGENT = [
  'unknown_agent',
  'wrong_context',
  'budget_spent',
  'expired',
  'too_deep',
  'stale_revocations',
]

/** What a pause or observe mode lets through: never a revocation, a protected file, a bad proof or a fault. */
export const isWaivable = ({ code, final }: Refusal, isHosted: boolean): boolean =>
  !final && (ABOUT_THE_CALL.includes(code) || (isHosted && ABOUT_A_HOSTS_AGENT.includes(code)))
