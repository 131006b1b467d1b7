import { invalidInput } from '../../core/errors.js'
import type { Location } from '../../guard/doors.js'
import { examine } from '../../hosts/common/finding.js'
import type { HostName } from '../../hosts/hosts.js'
import { SANDBOX_LEVELS, type SandboxLevel } from '../../policy/sandbox.js'

export const SANDBOX = [
  '--sandbox <level>',
  'how commands are confined (default: as chosen before, or else full)',
  { choices: SANDBOX_LEVELS.toReversed() },
] as const

/** The level that the person chose when installing the hook for Claude Code, if they have. */
export async function chosenLevel(location: Location): Promise<SandboxLevel | undefined> {
  return (await import('../../hosts/claude-code/settings.js')).installedLevel(location)
}

/** What an install for this host is to have. Anything less than `full` is the person's stated choice. */
export async function levelToInstall(
  location: Location,
  host: HostName | undefined,
  stated: SandboxLevel | undefined,
): Promise<SandboxLevel | undefined> {
  if (host === 'claude-code') return stated ?? (await chosenLevel(location)) ?? 'full'
  if (stated === undefined) return undefined
  throw invalidInput('--sandbox is for --host claude-code', 'For other hosts and scripts, see: capchain exec --help')
}

/** Tests what was just installed. The hook stays in either case, and refuses the commands that it cannot confine. */
export async function sandboxLines(location: Location, level: SandboxLevel | undefined): Promise<string[]> {
  if (level === undefined) return []
  const { checkSandbox } = await import('../../hosts/claude-code/sandbox-checks.js')
  const findings = await examine('sandbox', () => checkSandbox(location))
  return findings.flatMap(({ status, message, suggestion }) =>
    status === 'fail' ? [`Sub-agents cannot run commands yet. ${message}`, `  ${suggestion}`] : message,
  )
}
