import fs from 'node:fs'
import { runInThisContext } from 'node:vm'
import { setBackend } from '../../core/crypto/ed25519.js'
import { refusalOf } from '../../core/decision.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { nodeBackend } from '../../core/platform/node.js'
import { SCOPES, type Scope } from '../common/host.js'
import { type Reply, refuse } from '../common/reply.js'
import { answerHook, type HookOptions } from './answer.js'
import { readInput } from './input.js'

/** Well under the installed time-out, as some hosts let a call through when a hook times out. */
const DEADLINE_MS = 10_000

/** The whole life of a hook process. `args` are the words after `capchain hook`. */
export function runHook(args: readonly string[]): void {
  // Loading libsodium takes longer than the few signatures of one call.
  setBackend(nodeBackend)
  try {
    const options = { ...optionsOf(args), env: process.env, exitsNext: true }
    const answer = (text: string): void => interruptibly(() => answerHook(text, options).then(finish))
    const input = readInput()
    // Nearly every hook ends here, and so pays for neither a timer nor the event loop.
    if (typeof input === 'string' && canRunPromises()) answer(input)
    else Promise.resolve(input).then((text) => setImmediate(answer, text), fail)
    setTimeout(giveUp, DEADLINE_MS)
  } catch (error) {
    fail(error)
  }
}

const fail = (error: unknown): never => finish(refuse(refusalOf(error)))

function giveUp(): never {
  const mend = 'Try a simpler call. If that fails too, run in a terminal: capchain doctor'
  return fail(new CapchainError('internal_error', `No answer within ${DEADLINE_MS / 1000} s`, mend))
}

const runPromises = (): void => (process as { _tickCallback?: () => void })._tickCallback?.()

/** Not from inside one, which is where Node starts a program when `NODE_OPTIONS` has `--import` or a loader. */
function canRunPromises(): boolean {
  let hasRun = false
  Promise.resolve().then(() => {
    hasRun = true
  })
  runPromises()
  return hasRun
}

/** No timer fires while code is busy, but `vm` can stop it. An answer waits on nothing but promises, so those run inside. */
function interruptibly(start: () => void): void {
  Object.assign(globalThis, { answer: () => [start(), runPromises()] })
  try {
    runInThisContext('answer()', { timeout: DEADLINE_MS })
  } catch {
    giveUp()
  }
}

/** By hand, as loading `parseArgs` would add 4% to every tool call. */
function optionsOf(args: readonly string[]): Omit<HookOptions, 'env'> {
  const words = args.flatMap((word) => /^(--[a-z]+)=(.*)$/s.exec(word)?.slice(1) ?? word)
  const options: { host?: string; workspace?: string; scope?: Scope; autoDeny?: boolean } = {}
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === '--auto-deny') options.autoDeny = true
    else if (word === '--scope' && SCOPES.includes(words[0] as Scope)) options.scope = words.shift() as Scope
    else if ((word === '--host' || word === '--workspace') && words[0])
      options[word === '--host' ? 'host' : 'workspace'] = words.shift()
    else if (word !== '--json') {
      throw invalidInput(
        `"${word}" is no option of the hook, or lacks its value`,
        'In a terminal in the project, run: capchain hook install',
      )
    }
  }
  return options
}

function finish({ status, stdout, stderr }: Reply): never {
  if (stdout) fs.writeSync(1, stdout)
  if (stderr) fs.writeSync(2, stderr)
  process.exit(status)
}
