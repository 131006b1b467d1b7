import type { Environment } from '../../accesses/need.js'
import { SANDBOX_LEVELS, type SandboxLevel } from '../../policy/sandbox.js'

/** Set in the host's settings, so that every hook of ours in the session sees it, wherever that is installed. */
export const LEVEL_VARIABLE = 'CAPCHAIN_SANDBOX'

/** Anything but a level's name counts as the strongest. */
export const levelNamed = (name: unknown): SandboxLevel | undefined =>
  name === undefined ? undefined : (SANDBOX_LEVELS.find((level) => level === name) ?? 'full')

/** A hook that is run by hand, or was installed with no sandbox, answers from the parser alone. */
export const levelOf = (env: Environment): SandboxLevel => levelNamed(env[LEVEL_VARIABLE]) ?? 'none'
