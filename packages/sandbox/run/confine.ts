// From a plan to all that the launcher needs.
import fs from 'node:fs'
import path from 'node:path'
import { isInside } from '../../accesses/files/real-path.js'
import type { Environment } from '../../accesses/need.js'
import { CapchainError } from '../../core/errors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import type { Backend, Site } from '../backends/backend.js'
import { bubblewrap } from '../backends/bubblewrap.js'
import { WITHHELD_VARIABLES } from '../plan/fixed-places.js'
import { isLess, type Plan, permissionAt } from '../plan/plan.js'
import type { Confined, Note } from './ticket.js'

export type ConfiningLevel = Exclude<SandboxLevel, 'none'>

async function backendFor(level: ConfiningLevel): Promise<Backend> {
  if (process.platform === 'linux')
    return level === 'full' ? bubblewrap : (await import('../backends/landlock.js')).landlock
  if (process.platform === 'darwin' && level === 'full') return (await import('../backends/seatbelt.js')).seatbelt
  const mend = 'Choose the parser alone: capchain init --host claude-code --sandbox none'
  throw new CapchainError('no_sandbox', `There is no ${level} sandbox for ${process.platform}`, mend)
}

export interface Surroundings extends Site {
  readonly env: Environment
  readonly scratch: string
  readonly notes: readonly Note[]
}

export async function confine(level: ConfiningLevel, plan: Plan, surroundings: Surroundings): Promise<Confined> {
  const backend = await backendFor(level)
  for (const folder of plan.newFolders) fs.mkdirSync(folder, { recursive: true })
  const confinement = backend(plan, surroundings)
  return {
    ...confinement,
    env: { ...scratchVariables(level, plan, surroundings), ...confinement.env },
    runFolder: surroundings.runFolder,
    scratch: surroundings.scratch,
    unset: WITHHELD_VARIABLES,
    watched: plan.watched,
    notes: surroundings.notes,
  }
}

/** Caches are the agent's own, since in a shared one it could plant code for another. */
function scratchVariables(
  level: ConfiningLevel,
  { regions, network }: Plan,
  { env, scratch }: Surroundings,
): Record<string, string> {
  const usual = env.TMPDIR ?? '/tmp'
  const isSplit =
    level === 'partial' && regions.some((region) => isInside(region.path, usual) && isLess(region.permission, 'write'))
  const temporary = permissionAt(regions, usual) === 'write' && !isSplit ? usual : path.join(scratch, 'tmp')
  const cache = path.join(scratch, 'cache')
  return {
    TMPDIR: temporary,
    TMPPREFIX: path.join(temporary, 'zsh'),
    XDG_CACHE_HOME: cache,
    npm_config_cache: path.join(cache, 'npm'),
    npm_config_update_notifier: 'false',
    YARN_CACHE_FOLDER: path.join(cache, 'yarn'),
    BUN_INSTALL_CACHE_DIR: path.join(cache, 'bun'),
    // These are too large to fetch for each agent, and are only read.
    ...(env.HOME &&
      !env.PLAYWRIGHT_BROWSERS_PATH &&
      process.platform === 'linux' && {
        PLAYWRIGHT_BROWSERS_PATH: path.join(env.XDG_CACHE_HOME ?? path.join(env.HOME, '.cache'), 'ms-playwright'),
      }),
    // With no network, the crates that the user already has are all that there are.
    ...(network.isShared && { CARGO_HOME: path.join(scratch, 'cargo') }),
  }
}
