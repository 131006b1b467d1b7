import fs from 'node:fs'
import { CapchainError } from '../../core/errors.js'
import type { Plan } from '../plan/plan.js'

/** Where a command is to run. */
export interface Site {
  readonly cwd: string
  /** Stands for the agent's running commands: they end when it is removed. */
  readonly runFolder: string
  /** The package's `dist`. */
  readonly built: string
}

/** What the launcher needs to join namespaces that outlast a command, and to make them where they are not there. */
export interface Namespaces {
  /** Makes the agent's own. */
  readonly init: readonly string[]
  /** Commands with the same name share one set of mounts. */
  readonly name: string
  /** What the kernel must show before any command joins those. */
  readonly mounts: readonly (readonly ['read' | 'write' | 'cover', string])[]
  /** The numbers of `setns` and `prctl`. */
  readonly syscalls: readonly number[]
  /** A program that only starts the words after it. */
  readonly through: readonly string[]
  readonly cwd: string
}

/**
 * How the launcher starts a command under a plan. The command follows `wrapper`, `grants` and `--`.
 * With `namespaces`, the wrapper only makes the mounts.
 */
export interface Confinement {
  readonly wrapper: readonly string[]
  /** An option and a path each. One whose path has gone by then, or has a symlink on it, is left out. */
  readonly grants?: readonly (readonly [string, string])[]
  /** Paths that must still be there, and go through no symlink. */
  readonly expect?: readonly string[]
  readonly namespaces?: Namespaces
  /** Listens on `ports` in the agent's network namespace. */
  readonly proxy?: readonly string[]
  readonly ports?: readonly number[]
  readonly env?: Readonly<Record<string, string>>
}

export type Backend = (plan: Plan, site: Site) => Confinement

/** Not `PATH`, which often holds folders that an agent can write. */
const SYSTEM_FOLDERS = ['/usr/bin', '/bin', '/usr/local/bin', '/run/current-system/sw/bin']

export const CHOOSE_LESS = 'Or choose less: capchain init --host claude-code --sandbox partial (or none)'

/** `inPackage` is what the system's package manager calls it. */
export function systemProgram(name: string, inPackage: string): string {
  const found = SYSTEM_FOLDERS.map((folder) => `${folder}/${name}`).find((file) => fs.existsSync(file))
  if (found) return found
  throw new CapchainError(
    'no_sandbox',
    `${name} is not installed`,
    `Install it, as with: sudo apt install ${inPackage}. ${CHOOSE_LESS}`,
  )
}

export const perl = (): string => systemProgram('perl', 'perl-base')
