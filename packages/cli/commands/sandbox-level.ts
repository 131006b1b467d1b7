import { Option } from 'commander'
import type { Location } from '../../guard/workspace/location.js'
import { SANDBOX_LEVELS, type SandboxLevel } from '../../policy/sandbox.js'

export const sandboxOption = (): Option =>
  new Option('--sandbox <level>', 'how commands are confined (default: as chosen before, or else full)').choices(
    SANDBOX_LEVELS.toReversed(),
  )

/** The level that the person chose when installing the hook for Claude Code, if they have. */
export async function chosenLevel(location: Location): Promise<SandboxLevel | undefined> {
  return (await import('../../hosts/claude-code/sandbox-setup.js')).installedLevel(location)
}
