import type { DecisionCode } from '../../core/decision.js'
import { type Denial, mostSevere } from './result.js'

/** How denials are enforced for one call. */
export interface Enforcement {
  /** Set while enforcement is off. */
  readonly waiver: 'pause' | 'observe' | undefined
  /** The caller is an agent that a host vouches for. */
  readonly isHosted: boolean
  /** The door can put a doubtful call to the person. */
  readonly canAsk: boolean
}

export interface Outcome {
  readonly authorized: boolean
  /** Not authorized, but the person may let it run. */
  readonly ask: boolean
  /** The denials that are enforced. */
  readonly enforced: readonly Denial[]
  /** The most severe of those or, if all were waived, of the waived ones. */
  readonly denial: Denial | undefined
  /** Set if the call is authorized only because enforcement is off. */
  readonly waived: Enforcement['waiver']
}

const ABOUT_THE_CALL: readonly DecisionCode[] = ['not_granted', 'denied_by_rule', 'cannot_tell', 'bad_task_block']
const ABOUT_A_HOSTS_AGENT: readonly DecisionCode[] = [
  'unknown_agent',
  'wrong_context',
  'budget_spent',
  'expired',
  'too_deep',
  'stale_revocations',
]

/** What a pause or observe mode lets through: never a revocation, a protected file, a bad proof or a fault. */
const isWaivable = ({ code, nonOverridable }: Denial, isHosted: boolean): boolean =>
  !nonOverridable && (ABOUT_THE_CALL.includes(code) || (isHosted && ABOUT_A_HOSTS_AGENT.includes(code)))

/** What a call's denials come to. The person is asked only if every one of them may be overruled. */
export function enforce(denials: readonly Denial[], { waiver, isHosted, canAsk }: Enforcement): Outcome {
  const enforced = waiver ? denials.filter((denial) => !isWaivable(denial, isHosted)) : denials
  const authorized = enforced.length === 0
  return {
    authorized,
    ask: !authorized && canAsk && enforced.every(({ promptable }) => promptable),
    enforced,
    denial: mostSevere(authorized ? denials : enforced),
    waived: authorized && denials.length > 0 ? waiver : undefined,
  }
}
