/** From weakest to strongest. */
export const SANDBOX_LEVELS = ['none', 'partial', 'full'] as const
export type SandboxLevel = (typeof SANDBOX_LEVELS)[number]

/** Denied files that a line made wholly of these commands may read. */
export interface Credential {
  readonly files: readonly string[]
  readonly commands: readonly string[]
}

/** What commands get beyond their token. File patterns are as typed: relative to the project, or under `~`. */
export interface SandboxPolicy {
  /** The weakest level that a person may choose. */
  readonly minimum: SandboxLevel
  /** Otherwise only the main agent's inline code and doubtful lines are confined. */
  readonly confineMain: boolean
  /** Folders that are writable if git ignores them. */
  readonly outputs: readonly string[]
  readonly read: readonly string[]
  readonly write: readonly string[]
  /** Folders in which programs may make new entries. */
  readonly createIn: readonly string[]
  /** Denied files that programs may read, though no call may name them. */
  readonly load: readonly string[]
  readonly credentials: readonly Credential[]
}

export const DEFAULT_SANDBOX: SandboxPolicy = {
  minimum: 'none',
  confineMain: false,
  outputs: [
    ...['dist', 'build', 'coverage', 'target', '.pytest_cache'],
    ...['node_modules/.cache', 'node_modules/.vite', 'node_modules/.vite-temp', 'node_modules/.tmp'],
  ],
  read: [],
  write: [],
  createIn: [],
  load: [],
  credentials: [{ files: ['~/.config/gh/**'], commands: ['gh pr'] }],
}
