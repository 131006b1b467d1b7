import type { Decision } from '../../core/decision.js'
import type { LinkRule } from '../../core/rules/link-rule.js'
import { SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import type { EffectiveRights, UnverifiedRights } from '../../core/verify/effective-rights.js'
import type { Charge } from '../../core/verify/ledger.js'

/** A verified token that the caller can use for this call. */
export interface ActiveToken {
  readonly rights: EffectiveRights
  /** The agents that it came down through. Claims combine only across tokens with the same path. */
  readonly issuerPath: string | undefined
  /** The budgets and the nonce that a use of it spends. */
  readonly charges: readonly Charge[]
}

/** A token that the caller cannot use: expired, revoked, spent, or never valid. */
export interface InactiveToken {
  readonly cause: Decision
  /** What it would allow if it were usable, less its revoked claims. That can change a denial's code, and never allows anything. */
  readonly formerRights: () => UnverifiedRights | undefined
}

/** A caller, with all that it holds and all that binds it. */
export interface Principal {
  readonly tokens: readonly ActiveToken[]
  readonly inactive: readonly InactiveToken[]
  /** Denies that bind it though its tokens may not carry them, as when the policy is newer than a token. */
  readonly localDenies: readonly LinkRule[]
  /** The top-level agent of a person's session. */
  readonly isMain: boolean
}

/** Every rule that may forbid some resource of this scope and kind. A rule whose kind is `*` is a revoked scope. */
export const deniesOn = ({ tokens, localDenies }: Principal, scope: Scope, kind: string): LinkRule[] => [
  ...localDenies.filter((rule) => rule.concerns({ bit: SCOPE_BITS[scope], kind })),
  ...tokens.flatMap(({ rights }) => rights.denies(scope, kind)),
]
