// Starts the launcher (perl/launcher.pl) for one command. It waits for its ticket on a descriptor of its own.
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process'
import path from 'node:path'
import type { Writable } from 'node:stream'
import type { Environment } from '../../accesses/need.js'
import { perl } from '../backends/backend.js'

export const REFUSED = 126

export interface Launcher {
  readonly child: ChildProcess
  /** The command's exit status, or 128 plus a signal's number. */
  readonly status: Promise<number>
  hand(ticket: string): void
  /** Unless it has had its ticket, it ends without a word. */
  dismiss(): void
}

/**
 * The launcher runs outside the sandbox, where `PERL5LIB` or `LD_PRELOAD` could have it load an agent's code. So it gets
 * the command's variables under other names.
 */
const renamed = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).map(([name, value]) => [`FOR_COMMAND_${name}`, value]))

export function startLauncher(
  built: string,
  words: readonly string[],
  { cwd, env, stdio }: { cwd: string; env: Environment; stdio: StdioOptions },
): Launcher {
  const streams = Array.isArray(stdio) ? [stdio[0], stdio[1], stdio[2], ...stdio.slice(3)] : [stdio, stdio, stdio]
  // In a session of its own, a command cannot type into the terminal or signal this process.
  const child = spawn(perl(), [path.join(built, 'perl/launcher.pl'), String(streams.length), ...words], {
    cwd,
    env: renamed(env),
    stdio: [...streams, 'pipe'],
    detached: true,
  })
  const status = new Promise<number>((resolve) => {
    const { signals } = process.getBuiltinModule('node:os').constants
    child.on('error', () => resolve(REFUSED))
    child.on('exit', (code, signal) => resolve(code ?? 128 + signals[signal ?? 'SIGKILL']))
  })
  // A process that could not be made has no streams.
  const channel = (child.stdio?.[streams.length] as Writable | undefined)?.on('error', () => {})
  return { child, status, hand: (ticket) => channel?.write(ticket), dismiss: () => channel?.end() }
}
