import type { Context } from '../core/rules/claim.js'
import type { Condition, Value } from '../core/rules/condition.js'
import type { Rule, Scope } from '../core/rules/rule.js'
import type { IdentityProvider } from './people.js'
import type { Exclusion, RequestPolicy } from './request-policy.js'
import type { SandboxPolicy } from './sandbox.js'

/**
 * A checked policy, as plain JSON. The store keeps it, so the hook's usual path needs neither YAML nor a schema.
 * What the user names is kept in lists, not in objects, so no name can collide with JavaScript's own.
 * File patterns are still as typed (relative, or under `~`); the guard anchors them when it mints.
 */
export interface Policy {
  /** SHA-256 of the policy's files and presets, in hex. */
  readonly hash: string
  readonly source: PolicySource
  /** The role of the top-level agent. */
  readonly main: string
  /** Binds every agent. */
  readonly deny: readonly Rule[]
  /** `observe` records what would be refused, and blocks only revoked agents and attacks on capchain itself. */
  readonly mode: 'enforce' | 'observe'
  /** Lets a granted call skip the host's own permission prompt. */
  readonly skipPrompts: boolean
  readonly audit: { readonly checkpointEvery: number; readonly postQuantum: boolean }
  readonly roles: readonly Role[]
  readonly grants: readonly ConditionalGrant[]
  /** The rules that capabilities bring, each marked with its capability. */
  readonly capabilities: readonly Rule[]
  readonly tools: readonly Tool[]
  readonly attributes: StatedAttributes
  /** Absent in a policy that an earlier version compiled and stored. */
  readonly sandbox?: SandboxPolicy | undefined
  /** The policies above this one, which no agent's rights go beyond. */
  readonly ceilings?: readonly Ceiling[] | undefined
  readonly requests?: RequestPolicy | undefined
  readonly exclusive?: readonly Exclusion[] | undefined
  readonly people?: readonly IdentityProvider[] | undefined
}

export interface Ceiling {
  readonly layer: 'organisation' | 'user'
  readonly policy: Policy
}

/** The files that a policy was compiled from. Their names are absolute, or relative to the workspace. */
export interface PolicySource {
  /** Tells whether they have changed, with no need to parse them. */
  readonly hash: string
  readonly files: readonly string[]
  /** Those of them that `include` names. */
  readonly included: readonly string[]
}

export interface Role {
  readonly name: string
  /** Patterns of agent types. */
  readonly match: readonly string[]
  /** Roles whose rules, context and delegates this one also has. */
  readonly extends: readonly string[]
  /** Roles whose allows this one also has, and nothing else of theirs. */
  readonly allowLike?: readonly string[] | undefined
  readonly allow: readonly Rule[]
  readonly deny: readonly Rule[]
  /** What its denies, and those of the roles that it extends, leave out. */
  readonly exceptions?: readonly Rule[] | undefined
  readonly context: Context
  readonly ttl: number
  /** Names of roles. */
  readonly delegates: readonly string[]
  readonly attributes: Values
}

/** Rules for any agent, while all of the conditions hold. */
export interface ConditionalGrant {
  readonly conditions: readonly Condition[]
  readonly allow: readonly Rule[]
}

/** Attributes under their full names, such as `agent.verified`. */
export type Values = Readonly<Record<string, Value>>

/** What the policy itself states. Both lists run from the least specific pattern to the most. */
export interface StatedAttributes {
  readonly types: readonly { readonly pattern: string; readonly values: Values }[]
  readonly resources: readonly { readonly kind: string; readonly pattern: string; readonly values: Values }[]
  readonly environment: Values
  /** Of `environment.hour` and its kin. Default: UTC. */
  readonly timezone?: string | undefined
}

/** What the policy knows about a tool that is not a host's own. */
export interface Tool {
  readonly name: string
  readonly server?: string | undefined
  /** Plain names that take the place of `execute tool:NAME`. */
  readonly requires?: readonly string[] | undefined
  readonly accesses: readonly AccessTemplate[]
  /** The arguments whose globs choose among the entries of a tree. */
  readonly globs?: { readonly include?: string | undefined; readonly exclude?: string | undefined } | undefined
  readonly sql?: { readonly argument: string; readonly dialect: 'postgres' | 'mysql' | 'sqlite' } | undefined
  readonly sensitivity?: number | undefined
  /** Its MCP server resolves relative paths from the caller's working folder. */
  readonly relativeToCwd: boolean
  /** It is from below a policy that limits rights, so its `server` gives the tool no further name. */
  readonly isCapped?: boolean | undefined
}

/** An access whose resource is spelled from a call's arguments. */
export interface AccessTemplate {
  readonly scopes: readonly Scope[]
  /** Picks among `scopes` by the value of an argument. */
  readonly by?: { readonly argument: string; readonly values: readonly (readonly [string, Scope])[] } | undefined
  readonly kind: string
  readonly parts: readonly (string | Placeholder)[]
  /** The path is a folder, with all that is under it. */
  readonly tree: boolean
}

/** `{name}`, `{name?}` or `{name=fallback}`. */
export interface Placeholder {
  readonly argument: string
  readonly optional: boolean
  readonly fallback?: string | undefined
}

/** One file of the policy. `name` is relative to the workspace, for messages. */
export interface PolicyFile {
  readonly name: string
  readonly text: string
  /** The folder that `name` is relative to. A file that was not read from a disk can include only presets. */
  readonly root?: string | undefined
  /** An `include` or a symlink led out of the policy's folder to it, so it may be any file on the disk. */
  readonly isOutside?: boolean | undefined
}

/** What the grantor has stated about an agent. Nothing here comes from the agent itself. */
export interface Subject {
  readonly id: string
  readonly type?: string | undefined
  /** A role given by name. Without one, the type decides. */
  readonly role?: string | undefined
  /** It is a session's top-level agent. */
  readonly isMain?: boolean | undefined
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
