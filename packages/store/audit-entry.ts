import type { Person } from '../core/format/link.js'

export const AUDIT_VERSION = 1
export const AUDIT_EVENTS = ['decision', 'grant', 'revocation', 'release', 'request', 'operator', 'change'] as const
export const AUDIT_DECISIONS = ['allow', 'deny', 'ask', 'grant', 'revoke', 'pending'] as const

export interface AuditLink {
  readonly id: string
  readonly agent: string
  readonly holder: string
  /** Only on the first link: each later one is signed by the holder before it. */
  readonly signer?: string | undefined
}

export interface AuditEntry {
  /** Milliseconds since 1970. */
  readonly time: number
  readonly event: (typeof AUDIT_EVENTS)[number]
  readonly decision: (typeof AUDIT_DECISIONS)[number]
  readonly reason: string
  readonly code?: string | undefined
  readonly agent?: string | undefined
  /** How people know the agent, where its id does not say; and the description of its task alone. */
  readonly label?: string | undefined
  readonly description?: string | undefined
  /** On whose behalf the agent acts. */
  readonly person?: Person | undefined
  readonly role?: string | undefined
  readonly type?: string | undefined
  readonly task?: string | undefined
  readonly tool?: string | undefined
  /** The access that was refused, or else the gravest, and all that the call needed, spelled as rules. */
  readonly action?: string | undefined
  readonly resource?: string | undefined
  readonly accesses?: readonly string[] | undefined
  /** Root first. */
  readonly chain?: readonly AuditLink[] | undefined
  readonly link?: string | undefined
  readonly rule?: string | undefined
  readonly policy?: string | undefined
  /** The decision's span, or with no tracer the caller's, as W3C Trace Context writes it. */
  readonly traceparent?: string | undefined
  /** Only asked about: nothing ran or was spent. */
  readonly dryRun?: boolean | undefined
  /** The call would have been refused with `code`, and went ahead for this reason. */
  readonly waived?: 'observe' | 'pause' | undefined
  /** How the call's command was confined, if it was to run one. */
  readonly sandbox?: 'full' | 'partial' | 'none' | undefined
  /** The call was decided before, and this entry is a second check of it. */
  readonly rechecked?: boolean | undefined
  /** For a refusal: the claims that the agent lacked, and the next step that it was given. */
  readonly missing?: readonly string[] | undefined
  readonly suggestion?: string | undefined
  /** All that was refused, or would have been, each as the narrowest rule that may be recorded. */
  readonly refused?: readonly string[] | undefined
  /** Where the deny rule that decided was made. */
  readonly deniedBy?: 'policy' | 'role' | 'task' | 'token' | undefined
  /** For a change: the key of the call during which it happened, and other agents whose commands ran then too. */
  readonly call?: string | undefined
  readonly alongside?: readonly string[] | undefined
  /** For a change: the project is too large for all of it to be watched. */
  readonly partial?: boolean | undefined
}

/** An audit key's word for an entry's hash, and so for every entry up to it. */
export interface Checkpoint {
  /** The next checkpoint comes no later than this entry, so none can be dropped unseen. 0 ends an export. */
  readonly next: number
  readonly key: string
  readonly signature: string
  readonly mlDsa?: string | undefined
}

/** An entry as the log holds it. */
export interface AuditRecord extends AuditEntry {
  readonly version: number
  readonly sequence: number
  /** `auth:<unix time>:<sequence>` for a decision. Other events start with their own name. */
  readonly key: string
  /** The agent's superiors, topmost first, and then the agent. */
  readonly lineage: readonly string[]
  readonly previous: string
  readonly hash: string
  readonly checkpoint?: Checkpoint | undefined
}
