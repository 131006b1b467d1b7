import type { Attributes } from '../core/rules/condition.js'
import type { Scope } from '../core/rules/rule.js'

export type Environment = Readonly<Record<string, string | undefined>>

/** Where a call runs. Both paths are absolute, in the platform's own spelling. */
export interface Place {
  readonly cwd: string
  readonly home: string
  /** The caller's variables, which need not be those of the process that decides. */
  readonly env: Environment
}

/** One thing that a call needs. This package finds them; the guard settles each against the caller's rights. */
export type Need = ResourceNeed | PathNeed | TreeNeed | UnknownNeed | ClaimsNeed | EitherNeed | ProtectedNeed

/** Any resource but a file. */
export interface ResourceNeed {
  readonly need: 'resource'
  readonly scope: Scope
  /** Canonical, with its kind. */
  readonly resource: string
  /** What messages and logs call it, since a command's later words may be secrets or a file's content. */
  readonly label?: string | undefined
  /** Other names that a deny holds for: `cmd:git push` for `/usr/bin/git push`. */
  readonly aliases?: readonly string[] | undefined
  /** Other names that an allow counts for. */
  readonly equivalents?: readonly string[] | undefined
  readonly attributes?: Attributes | undefined
  /** A deny holds whatever the case. */
  readonly ignoreCase?: boolean | undefined
  /** Needs no grant, but can be denied. */
  readonly denyOnly?: boolean | undefined
}

export interface PathNeed {
  readonly need: 'path'
  readonly scope: Scope
  /** As `absolutePath` gives it: `..` and links are still to be resolved, in the order that the kernel would. */
  readonly path: string
  readonly attributes?: Attributes | undefined
  readonly denyOnly?: boolean | undefined
  /** The call acts on a link itself, as `rm` does, and not on its target. */
  readonly noFollow?: boolean | undefined
  /** Only the file's name is shown, for which its folder is enough. */
  readonly namesOnly?: boolean | undefined
  /** The call makes an empty folder, which no host loads or runs. */
  readonly makesFolder?: boolean | undefined
  /** Refused only if the path is protected: a program that we know nothing about was given it, and may write it. */
  readonly protectedOnly?: boolean | undefined
}

/** A folder with what is under it: a search, or a recursive copy or removal. */
export interface TreeNeed {
  readonly need: 'tree'
  readonly scope: Scope
  readonly path: string
  /** Default: everything, without following links. */
  readonly selection?: Selection | undefined
  /** Only names are shown, so an entry needs no more than the folder that holds it. */
  readonly namesOnly?: boolean | undefined
  /** The tree is copied or moved: it is at `path` that its entries are accessed, but they are now in this folder. */
  readonly from?: string | undefined
  readonly denyOnly?: boolean | undefined
  /** The call acts on links themselves, as `rm -r` does, even if `path` is one. */
  readonly noFollow?: boolean | undefined
}

/** Something found under a tree's folder. */
export interface Entry {
  /** From the tree's folder, with forward slashes. */
  readonly path: string
  readonly name: string
  readonly type: 'file' | 'folder' | 'link'
}

/** The part of a tree that a call reaches. In doubt, it includes an entry. */
export interface Selection {
  enters(folder: Entry): boolean
  includes(entry: Entry): boolean
  /** What a link among the entries leads to: nothing, its target, or also all that is under its target. */
  readonly follows?: 'target' | 'tree' | undefined
  /** What else the call needs because this entry is there, as when a name with a space is split in two. */
  implies?(entry: Entry): readonly Need[]
  /** How to rewrite the call so that it leaves out these entries. */
  advice?(entries: readonly Entry[]): string
}

/** What cannot be known without running the call. It passes only if the caller holds every resource of the kind. */
export interface UnknownNeed {
  readonly need: 'unknown'
  readonly scope: Scope
  readonly kind: string
  /** The resource, if part of it is known: a `cmd:` with unknown words, or a `url:` that is at least on this site. */
  readonly partly?: Pick<ResourceNeed, 'resource' | 'label' | 'aliases' | 'equivalents' | 'denyOnly'> | undefined
  /** It is passed over for an agent that may run any program, or write somewhere in the workspace. */
  readonly onlyForReaders?: boolean | undefined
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
