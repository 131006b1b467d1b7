// A call's needs, once every path is resolved. The authorizer reads none of the text here: it is for explanations.
import type { Decision } from '../../core/decision.js'
import type { Scope } from '../../core/rules/rule.js'
import type { CanonicalAccess } from '../../core/rules/target.js'

export type Requirement = AccessRequirement | ClaimsRequirement | UnknownRequirement | Alternatives | Unmeetable

export interface AccessRequirement {
  readonly type: 'access'
  readonly access: CanonicalAccess
  /**
   * `grant`: a token must allow it. `denies`: it passes unless a deny matches.
   * `specific-denies`: the same, but a deny of "everything except…", which is a task's `only`, does not count.
   * `none`: only `protection` can refuse it.
   */
  readonly check: 'grant' | 'denies' | 'specific-denies' | 'none'
  /** Set for a file that no agent may touch by itself. */
  readonly protection?: { readonly what: string; readonly promptable: boolean } | undefined
  /** The resource as a rule would name it: a path from the workspace, or a command without its arguments. */
  readonly name: string
  /** The call reaches what is under this folder too. */
  readonly isTree?: boolean | undefined
  /** How to rewrite the call so that it does without this. */
  readonly advice?: string | undefined
}

/** Claims such as `scope:admin`, which must all come by one issuer path. */
export interface ClaimsRequirement {
  readonly type: 'claims'
  readonly claims: readonly AccessRequirement[]
}

/** Some resource of this kind, which cannot be known without running the call. */
export interface UnknownRequirement {
  readonly type: 'unknown'
  readonly scope: Scope
  readonly kind: string
  /** The part that is known: a command with unknown words, or the top page of a site. */
  readonly partly?: AccessRequirement | undefined
  readonly what: string
  readonly advice: string
}

/** Any one of these lists will do. */
export interface Alternatives {
  readonly type: 'either'
  readonly options: readonly [readonly Requirement[], ...(readonly Requirement[])[]]
}

/** Refused whoever calls: the call is malformed, or does what no agent may. */
export interface Unmeetable {
  readonly type: 'unmeetable'
  readonly cause: Decision
}
