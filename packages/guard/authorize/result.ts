import type { Decision, DecisionCode } from '../../core/decision.js'
import type { Link } from '../../core/format/link.js'
import type { ActiveToken } from './principal.js'
import type { AccessRequirement, UnknownRequirement } from './requirement.js'

/** The answer to one requirement. One that needs no grant and meets no deny has none. */
export type Result = Permit | Denial

export interface Permit {
  readonly allowed: true
  readonly requirement: AccessRequirement
  readonly token: ActiveToken
  readonly link: Link
  readonly rule: string | undefined
}

export interface Denial {
  readonly allowed: false
  readonly code: DecisionCode
  readonly requirement?: AccessRequirement | UnknownRequirement | undefined
  /** The token, link and rule that decided. A local deny has a rule alone. */
  readonly token?: ActiveToken | undefined
  readonly link?: Link | undefined
  readonly rule?: string | undefined
  /** The failure behind it, where no rule decided. */
  readonly cause?: Decision | undefined
  /** The person may overrule it. */
  readonly promptable?: boolean | undefined
  /** No pause lets it through, whatever its code. */
  readonly nonOverridable?: boolean | undefined
}

export const isDenial = (result: Result): result is Denial => !result.allowed
export const isPermit = (result: Result): result is Permit => result.allowed

export const deniedBy = (cause: Decision): Denial => ({
  allowed: false,
  code: cause.code,
  cause,
  promptable: cause.code === 'cannot_tell',
})

/** Any other code is about the caller and not the call, and comes before all of these. */
const SEVERITY: readonly DecisionCode[] = ['protected', 'denied_by_rule', 'not_granted', 'cannot_tell']

const rank = ({ code, promptable }: Denial): number => 2 * SEVERITY.indexOf(code) + (promptable ? 1 : 0)

/** The one to report: a definite refusal comes before a doubt. */
export const mostSevere = (denials: readonly Denial[]): Denial | undefined =>
  denials.toSorted((a, b) => rank(a) - rank(b))[0]
