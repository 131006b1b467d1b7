import type { Attributes } from '../core/condition.js'
import type { Scope } from '../core/rule.js'

/** Where a call runs. Both paths are absolute, in the platform's own spelling. */
export interface Place {
  readonly cwd: string
  readonly home: string
}

/** One thing that a call needs. This package finds them; the guard settles each against the caller's rights. */
export type Need = ResourceNeed | PathNeed | TreeNeed | UnknownNeed | ClaimsNeed | EitherNeed | ProtectedNeed

/** Any resource but a file. */
export interface ResourceNeed {
  readonly need: 'resource'
  readonly scope: Scope
  /** Canonical, with its kind. */
  readonly resource: string
  /** Other names that a deny holds for: `cmd:git push` for `/usr/bin/git push`. */
  readonly aliases?: readonly string[] | undefined
  /** Other names that an allow counts for. */
  readonly equivalents?: readonly string[] | undefined
  readonly attributes?: Attributes | undefined
  /** Needs no grant, but can be denied. */
  readonly denyOnly?: boolean | undefined
}

export interface PathNeed {
  readonly need: 'path'
  readonly scope: Scope
  /** As `absolutePath` gives it: `..` and links are still to be resolved, in the order that the kernel would. */
  readonly path: string
  readonly denyOnly?: boolean | undefined
  /** The call acts on a link itself, as `rm` does, and not on its target. */
  readonly noFollow?: boolean | undefined
}

/** A folder with what is under it: a search, or a recursive copy or removal. */
export interface TreeNeed {
  readonly need: 'tree'
  readonly scope: Scope
  readonly path: string
}

/** What cannot be known without running the call. It passes only if the caller holds every resource of the kind. */
export interface UnknownNeed {
  readonly need: 'unknown'
  readonly scope: Scope
  readonly kind: string
  /** Completes "Cannot tell …". */
  readonly what: string
  /** How to rewrite the call so that it can be judged. */
  readonly advice: string
}

/** Plain names, such as `scope:admin` and `capability:swarm_create`, all from one superior. */
export interface ClaimsNeed {
  readonly need: 'claims'
  readonly claims: readonly string[]
}

export interface EitherNeed {
  readonly need: 'either'
  readonly options: readonly [Need, ...Need[]]
}

/** Something that no agent may do whatever it holds, such as running `capchain token mint`. */
export interface ProtectedNeed {
  readonly need: 'protected'
  readonly reason: string
  readonly advice: string
}
