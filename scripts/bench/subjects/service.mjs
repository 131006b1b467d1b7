// The built `capchain serve` on loopback, in a process of its own.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { toJwks } from '../../../dist/lib/core/index.js'
import { runNode } from '../sample.mjs'
import { succeeded, temporaryFolder } from './workspace.mjs'

const BIN = fileURLToPath(new URL('../../../dist/capchain.cjs', import.meta.url))
const FILL = fileURLToPath(new URL('fill.mjs', import.meta.url))

/** In another process, as the memory that it takes would be counted against this one, and slow its spawns. */
export const fill = (root, stateHome, entries) => succeeded(runNode([FILL, root, stateHome, entries]))

/** Starts a server that prints one line of JSON, and ends with this process. */
export async function startServer(args, options) {
  const child = spawn(process.execPath, args, { env: {}, stdio: ['ignore', 'pipe', 'ignore'], ...options })
  const [kill, exited] = [() => child.kill('SIGKILL'), once(child, 'exit')]
  process.prependListener('exit', kill)
  exited.then(() => process.off('exit', kill))
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited])
  const printed = JSON.parse(line)
  return typeof printed === 'object' ? { ...printed, stop: () => kill() && exited } : printed
}

export async function serve(root, entries = 0, flags = []) {
  const [cwd, state] = [temporaryFolder(), temporaryFolder()]
  const last = fill(cwd, state, entries)
  fs.writeFileSync(path.join(cwd, 'roots.json'), JSON.stringify(toJwks([{ key: root.publicKey, purpose: 'root' }])))
  const args = [BIN, 'serve', '--json', '--port', '0', '--trust', 'roots.json', ...flags]
  return { ...(await startServer(args, { cwd, env: { HOME: state, CAPCHAIN_HOME: state } })), last }
}
