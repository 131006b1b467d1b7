import { builtFile } from './built.js'
import type { Location } from './location.js'

/** Starts a `capchain` command for this workspace, which outlives this process. */
export function startDetached({ root, stateHome }: Location, command: readonly string[]): void {
  process
    .getBuiltinModule('node:child_process')
    .spawn(process.execPath, [builtFile('capchain.cjs'), ...command, '--workspace', root], {
      env: { ...process.env, CAPCHAIN_HOME: stateHome },
      detached: true,
      stdio: 'ignore',
      windowsHide: true,
    })
    .on('error', () => {})
    .unref()
}
