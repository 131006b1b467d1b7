import { CapchainError } from '../../core/errors.js'

/** Before it, a sub-agent's calls do not name their agent, and would all get the main agent's rights. */
const NAMES_AGENTS = '2.1.69'
/** Before it, one unknown event makes the host skip the whole settings file without a word. */
export const SKIPS_UNKNOWN_EVENTS = '2.1.101'
/** Before it, a hook that times out lets the call through. */
export const BLOCKS_ON_TIME_OUT = '2.1.295'

export const isBefore = (version: string | undefined, other: string): boolean =>
  version !== undefined && version.localeCompare(other, 'en', { numeric: true }) < 0

let printed: string | undefined

/** Of the `claude` on the PATH, if there is one. Throws if it is too old to be guarded. */
export function claudeVersion(): string | undefined {
  // Loaded late, as the hook has this file too.
  const { spawnSync } = process.getBuiltinModule('node:child_process')
  printed ??= spawnSync('claude', ['--version'], { encoding: 'utf8', stdio: 'pipe', timeout: 10_000 }).stdout ?? ''
  const version = /^\d+\.\d+\.\d+/.exec(printed)?.[0]
  if (!isBefore(version, NAMES_AGENTS)) return version
  const reason = `Claude Code ${version} does not tell a hook which agent calls; ${NAMES_AGENTS} and later do`
  throw new CapchainError('host_too_old', reason, 'Run: claude update')
}
