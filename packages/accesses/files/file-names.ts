import path from 'node:path'
import { CapchainError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import type { PathNeed } from '../need.js'
import { fileName, ignoresCase, isInside, nativePath, realPathOf } from './real-path.js'
import { copiesOf } from './worktrees.js'

/** Every name of one file, spelled as rules spell paths. */
export interface FileNames {
  readonly real: string
  /** A deny on any of these holds. */
  readonly aliases: readonly string[]
  /** Its name in the workspace, for an agent that works in the worktree where it is. An allow on it counts. */
  readonly equivalents: readonly string[]
  readonly ignoreCase: boolean
}

/** These lead somewhere else in the agent's process than in ours. */
const OWN_PROCESS = /^\/(?:proc\/(?:self|thread-self)\/(?:cwd|fd|task)|dev\/fd\/\d+)\//

/** Names files for one call. */
export class FileNamer {
  readonly #root: string
  readonly #cwd: string
  #worktrees: string[] | undefined

  constructor(root: string, cwd: string) {
    this.#root = fileName(root)
    this.#cwd = cwd
  }

  /** One file, or two where `..` follows a symlink: the kernel goes up from the target, and hosts from the link. */
  filesOf({ path: given, noFollow }: Pick<PathNeed, 'path' | 'noFollow'>): FileNames[] {
    if (given.length > LIMITS.pathCharacters || given.includes('\0')) {
      throw new CapchainError('malformed', `A path holds a NUL, or is over ${LIMITS.pathCharacters} characters`)
    }
    const spellings = /(?:^|[\\/])\.\.(?:[\\/]|$)/.test(given) ? [given, path.resolve(given)] : [given]
    const files = spellings.map((spelling) => this.#namesOf(spelling, !noFollow))
    return files.filter((file, index) => index === 0 || file.real !== files[0]?.real)
  }

  /** The name that a file in one of the project's git worktrees has in the workspace. */
  inWorkspace(name: string): string | undefined {
    const worktree = this.#worktreeOf(name)
    return worktree === undefined ? undefined : path.posix.join(this.#root, `.${name.slice(worktree.length)}`)
  }

  /** As a person would write it in a rule: relative if it is in the workspace. */
  shortName(name: string): string {
    return isInside(name, this.#root) ? path.posix.relative(this.#root, name) || '.' : name
  }

  #namesOf(spelling: string, followLast: boolean): FileNames {
    const found = realPathOf(spelling, followLast)
    const real = fileName(found.real)
    const links = found.aliases.map((alias) => fileName(alias))
    if (links.some((name) => OWN_PROCESS.test(name))) {
      throw new CapchainError(
        'protected',
        `${spelling} could lead to any file, a protected one too`,
        'Use its real path.',
      )
    }
    const worktree = this.#worktreeOf(real)
    const worksThere = worktree !== undefined && worktree === this.#worktreeOf(fileName(realPathOf(this.#cwd).real))
    return {
      real,
      aliases: [...links, ...[real, ...links].flatMap((name) => this.inWorkspace(name) ?? [])],
      equivalents: worksThere ? [this.inWorkspace(real) as string] : [],
      ignoreCase: ignoresCase(found.real),
    }
  }

  #worktreeOf(name: string): string | undefined {
    const hosted = `${this.#root}/.claude/worktrees/`
    this.#worktrees ??= copiesOf(nativePath(this.#root))
    const registered = this.#worktrees.find((worktree) => isInside(name, worktree))
    return registered ?? (name.startsWith(hosted) ? hosted + name.slice(hosted.length).split('/')[0] : undefined)
  }
}
