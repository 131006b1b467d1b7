import path from 'node:path'
import { CapchainError } from '../../core/errors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { builtFile } from '../workspace/built.js'
import type { Location } from '../workspace/location.js'
import type { Workspace } from '../workspace/workspace.js'

/** Throws `no_sandbox`, with the mend, unless this machine enforces the level. */
export async function testLevel({ stateHome }: Pick<Location, 'stateHome'>, level: SandboxLevel): Promise<void> {
  if (level === 'none') return
  const { selfTest } = await import('../../sandbox/run/self-test.js')
  await selfTest(level, stateHome, path.dirname(builtFile('capchain.cjs')))
}

/** Why the level does not work here. Once it has passed, it is tested again only on another release of the system. */
export async function faultOfLevel(workspace: Workspace, level: SandboxLevel): Promise<CapchainError | undefined> {
  const { store, location } = workspace
  const [setting, system] = [`sandbox_tested_${level}`, process.getBuiltinModule('node:os').release()]
  if (level === 'none' || store.settings.get<string>(setting) === system) return undefined
  try {
    await testLevel(location, level)
  } catch (error) {
    if (error instanceof CapchainError) return error
    throw error
  }
  store.db.transaction(() => store.settings.set(setting, system))
  return undefined
}
