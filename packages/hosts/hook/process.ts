import fs from 'node:fs'
import { Worker } from 'node:worker_threads'
import { setBackend } from '../../core/crypto/ed25519.js'
import { refusalOf } from '../../core/decision.js'
import { attempt } from '../../core/errors.js'
import { nodeBackend } from '../../core/platform/node.js'
import { builtFile } from '../../guard/doors.js'
import { type Reply, refuse } from '../common/reply.js'
import { answerHook } from './answer.js'
import { OVERDUE, overdueReply } from './deadline.js'
import { readInput } from './input.js'
import { parseHookOptions } from './options.js'

/** The whole life of a one-shot hook. `args` are the words after `capchain hook`. */
export async function runHook(args: readonly string[]): Promise<never> {
  process.once(OVERDUE, () => finish(overdueReply()))
  // If it cannot start, its error is uncaught, and that refuses the call. It prints nothing, so it is piped nowhere.
  new Worker(builtFile('hook/watchdog.cjs'), { env: {}, execArgv: [], stdout: true, stderr: true })
  // Loading libsodium takes longer than the few signatures of one call.
  setBackend(nodeBackend)
  try {
    // An agent may have removed the folder that the host runs its hooks in.
    const options = parseHookOptions(args, attempt(() => process.cwd()) ?? '/')
    return finish(await answerHook(await readInput(process.stdin), { ...options, env: process.env }))
  } catch (error) {
    return finish(refuse(refusalOf(error)))
  }
}

function finish({ status, stdout, stderr }: Reply): never {
  if (stdout) fs.writeFileSync(1, stdout)
  if (stderr) fs.writeFileSync(2, stderr)
  // After the watchdog, Node would add a line about a debugger.
  fs.closeSync(2)
  process.exit(status)
}
