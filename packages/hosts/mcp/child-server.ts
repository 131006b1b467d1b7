import type { ChildProcess, ChildProcessByStdio } from 'node:child_process'
import type { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import spawn from 'cross-spawn'
import { attempt } from '../../core/errors.js'
import type { Connect } from './connection.js'
import { readLines } from './lines.js'
import { readServerMessage, textOf } from './message.js'
import { environmentWithoutSecrets } from './secrets.js'

/** Twice this is under the two seconds that the SDKs give the guard itself. */
const GRACE_MS = 700
const IS_WINDOWS = process.platform === 'win32'

/** A stdio server, in a process group of its own, so that all that it starts ends with it. */
export const childServer =
  (command: string, args: readonly string[]): Connect =>
  (events) => {
    const child = spawn(command, [...args], {
      env: environmentWithoutSecrets(process.env),
      stdio: ['pipe', 'pipe', 'inherit'],
      detached: !IS_WINDOWS,
      windowsHide: true,
    }) as ChildProcessByStdio<Writable, Readable, null>
    const watchdog = watch(child)
    let failure: string | undefined
    let isOver = false
    const kill = (signal: NodeJS.Signals): void => {
      if (!isOver) signalTree(child, signal)
    }
    const exited = new Promise<void>((resolve) => {
      const finish = (how: string): void => {
        kill('SIGKILL')
        isOver = true
        watchdog?.kill('SIGKILL')
        failure ??= how
        resolve()
      }
      child.on('error', (error: NodeJS.ErrnoException) => finish(`could not be started (${error.code})`))
      child.on('exit', (status, signal) => finish(signal ? `was ended by ${signal}` : `exited with status ${status}`))
    })
    // Its last words are still to be read, but a process that left its group could hold the pipe open for ever.
    const drained = new Promise((resolve) => child.stdout.on('close', resolve))
    const pause = (): Promise<void> => sleep(GRACE_MS, undefined, { ref: false })
    void exited.then(async () => {
      await Promise.race([drained, pause()])
      events.ended(`The MCP server ${command} ${failure}`)
    })
    // A broken pipe shows as the exit that follows it.
    child.stdin.on('error', () => {})
    const onLine = (line: string): void => {
      const message = readServerMessage(line)
      if (message) events.message(message)
      else console.error(`capchain: dropped ${line.length} characters from the server that are not an MCP message`)
    }
    readLines(child.stdout, onLine, () => {
      failure = 'sent a message over the limit of 64 MiB, and was stopped'
      kill('SIGKILL')
    })
    return {
      send: (message) => void child.stdin.write(`${textOf(message)}\n`),
      holdUntil(clientDrained) {
        child.stdout.pause()
        void clientDrained.then(() => child.stdout.resume())
      },
      async close() {
        child.stdin.end()
        for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
          await Promise.race([exited, pause()])
          kill(signal)
        }
        await exited
      },
    }
  }

function signalTree({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return
  // It fails if the group is empty already.
  attempt(() => (IS_WINDOWS ? spawn.sync('taskkill', ['/pid', String(pid), '/t', '/f']) : process.kill(-pid, signal)))
}

/** A guard that is killed can clean nothing up. This shell sees its pipe close, and ends the server's group. */
function watch({ pid }: ChildProcess): ChildProcess | undefined {
  if (IS_WINDOWS || pid === undefined) return undefined
  const script = 'read line; kill -s TERM -- "-$0" && { sleep 1; kill -s KILL -- "-$0"; }'
  const options = { env: { PATH: process.env.PATH }, detached: true }
  // Where there is no shell, the server still sees its input end.
  return spawn('/bin/sh', ['-c', script, String(pid)], { ...options, stdio: ['pipe', 'ignore', 'ignore'] }).on(
    'error',
    () => {},
  )
}
