import type { Context } from '../core/claim.js'
import type { Value } from '../core/condition.js'
import type { Rule } from '../core/rule.js'

/**
 * A checked policy, as plain JSON. The store keeps it, so the hook's usual path needs neither YAML nor a schema.
 * File patterns are still as typed (relative, or under `~`); the guard anchors them when it mints.
 */
export interface Policy {
  /** SHA-256 of the policy's files, in hex. */
  readonly hash: string
  /** The role of the top-level agent. */
  readonly main: string
  /** Binds every agent. */
  readonly deny: readonly Rule[]
  /** `observe` records what would be refused, and blocks only revoked agents and attacks on capchain itself. */
  readonly mode: 'enforce' | 'observe'
  /** Lets a granted call skip the host's own permission prompt. */
  readonly skipPrompts: boolean
  readonly audit: { readonly checkpointEvery: number; readonly postQuantum: boolean }
}

/** One file of the policy. `name` is relative to the workspace, for messages. */
export interface PolicyFile {
  readonly name: string
  readonly text: string
}

/** What the grantor has stated about an agent. Nothing here comes from the agent itself. */
export interface Subject {
  readonly id: string
  readonly type?: string | undefined
  /** A role given by name. Without one, the type decides. */
  readonly role?: string | undefined
  readonly task?: string | undefined
  /** From `--attr`. A name without a prefix, such as `verified`, is `agent.verified` in conditions. */
  readonly attributes: Readonly<Record<string, Value>>
}

/** What the policy gives one agent. */
export interface Rights {
  readonly role: string | undefined
  /** With plain names, capabilities' rules, conditional grants, and `execute agents:` for its delegates. */
  readonly allow: readonly Rule[]
  /** The role's own denies, without the policy's. */
  readonly deny: readonly Rule[]
  readonly context: Context
  /** Seconds that one link lives. */
  readonly ttl: number
  /** The roles that it spawns from its upper link. */
  readonly delegates: readonly string[]
  /** What its delegates, and theirs, may need. The upper link holds these beside `allow`. */
  readonly handsOn: readonly Rule[]
}

/** A coordinator's narrowing of one sub-agent, from the fenced block at the end of its prompt. */
export interface TaskBlock {
  /** `deny`, and `only` turned into denies with exceptions. */
  readonly deny: readonly Rule[]
  readonly ttl?: number | undefined
  readonly task?: string | undefined
  readonly context?: Context | undefined
  readonly maxUses?: number | undefined
}
