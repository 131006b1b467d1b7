// What a sandbox is to allow, whichever back end enforces it. All paths are absolute and real.
import type { ProtectedPath } from '../../accesses/files/protected-files.js'
import type { Rule } from '../../core/rules/rule.js'

export type FileScope = 'read' | 'write'

/** One agent's authority. The rules only say where to look; the two questions decide. */
export interface Rights {
  readonly allow: readonly Rule[]
  readonly deny: readonly Rule[]
  /** Rights with the same identity give the same answers on the same disk. Absent where that cannot be promised. */
  readonly identity?: string | undefined
  /** Whether the guard would allow this access. */
  grants(scope: FileScope, resource: string): boolean
  /** Whether a deny names this resource, or it is protected. A deny of "everything except…" names nothing. */
  forbids(scope: FileScope, resource: string): boolean
  /** Where the protected files are. */
  protectedPaths(): readonly ProtectedPath[]
}

/** From least to most. */
export const PERMISSIONS = ['none', 'read', 'write'] as const
export type Permission = (typeof PERMISSIONS)[number]

export const isLess = (a: Permission, b: Permission): boolean => PERMISSIONS.indexOf(a) < PERMISSIONS.indexOf(b)
export const least = (a: Permission, b: Permission): Permission => (isLess(a, b) ? a : b)

/** A file, or a folder with all under it that no other region covers. */
export interface Region {
  readonly path: string
  readonly isFolder: boolean
  readonly permission: Permission
}

export interface Link {
  readonly path: string
  readonly target: string
}

/** Where the kernel cannot say what the rules say. */
export interface Rounding {
  readonly direction: 'wider' | 'narrower'
  /** The resources that it concerns, as a rule would name them. */
  readonly resource: string
  readonly effect: string
}

/** A host and port, as a `url:` pattern with no path. */
export interface Origin {
  readonly pattern: string
  /** The origins within it that are denied. */
  readonly except: readonly string[]
}

export type Network = { readonly isShared: true } | { readonly isShared: false; readonly origins: readonly Origin[] }

export interface Plan {
  /** Parents come first, starting with `/`. Each differs from the one around it. */
  readonly regions: readonly Region[]
  /** Granted folders that must be made first. */
  readonly newFolders: readonly string[]
  /** Symlinks that lie in a hidden region and lead to a visible one, such as `/bin`. */
  readonly links: readonly Link[]
  /** Protected names in writable folders that no mount can hold: symlinks, and absent files, whose target is `''`. */
  readonly watched: readonly Link[]
  /** Stands in for git's list of ignored files, since `git add -A` fails on a masked one. */
  readonly gitExclude?: { readonly path: string; readonly text: string } | undefined
  readonly network: Network
  /** What is given beyond the token. */
  readonly allowance: { readonly read: readonly string[]; readonly write: readonly string[] }
  readonly rounding: readonly Rounding[]
  /** The denied `.env` files that the walk came upon, so that masking their values needs no walk of its own. */
  readonly deniedEnvFiles?: readonly string[]
  /** The line is made wholly of commands that the policy ties a credential to. */
  readonly showsCredentials?: boolean
}

/** The permission that holds at a path. */
export function permissionAt(regions: readonly Region[], file: string): Permission {
  return (
    regions.findLast(({ path }) => path === '/' || path === file || file.startsWith(`${path}/`))?.permission ?? 'none'
  )
}
