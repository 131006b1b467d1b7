import type { PublicKey } from '../core/crypto/keys.js'
import type { Rule } from '../core/rules/rule.js'
import type { ConditionalGrant } from './policy.js'

/** What agents may ask their superiors for. */
export interface RequestPolicy {
  /** The first that applies, and offers some of what is wanted, decides. */
  readonly rules: readonly RequestRule[]
  /** The sensitivity from which every request waits for approval. */
  readonly approvalFrom?: number | undefined
  /** How many approvers that takes. */
  readonly approvals: number
  /** The keys that may approve. Empty: every trusted approver key. */
  readonly approvers: readonly PublicKey[]
}

/** The most that an agent which meets the conditions is given. */
export interface RequestRule extends ConditionalGrant {
  readonly name: string
  /** Plain names that the agent's own superior must hold. */
  readonly superiorHolds: readonly string[]
  /** Seconds. */
  readonly ttl: number
  readonly maxUses?: number | undefined
  /** 0 if nobody need approve. */
  readonly approvals: number
}

/** Rights of which an agent may hold one at a time. */
export type Exclusion = readonly Rule[]

export const DEFAULT_REQUEST_TTL_SECONDS = 300
