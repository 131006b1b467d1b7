import fs from 'node:fs'
import { parseArgs } from 'node:util'
import { runInThisContext } from 'node:vm'
import { refusalOf } from '../../core/decision.js'
import { setBackend } from '../../core/ed25519.js'
import { invalidInput, malformed, messageOf } from '../../core/errors.js'
import { nodeBackend } from '../../core/platform/node.js'
import { answerHook, type HookOptions } from './answer.js'
import { type Reply, refuse } from './host.js'

/** Well under the installed time-out, as some hosts let a call through when a hook times out. */
const DEADLINE_MS = 10_000
const MAX_INPUT_BYTES = 64 * 1024 * 1024

/** The whole life of a hook process. `args` are the words after `capchain hook`. */
export async function runHook(args: readonly string[]): Promise<void> {
  setTimeout(() => finish(OVERDUE), DEADLINE_MS)
  // Loading libsodium takes longer than the few signatures of one call.
  setBackend(nodeBackend)
  try {
    const options = optionsOf(args)
    const input = await readInput()
    setImmediate(() => interruptibly(() => answerHook(input, options).then(finish)))
  } catch (error) {
    finish(refuse(refusalOf(error)))
  }
}

const OVERDUE = refuse({
  authorized: false,
  code: 'internal_error',
  reason: `No answer within ${DEADLINE_MS / 1000} s`,
  suggestion: 'Try a simpler call. If that fails too, run in a terminal: capchain doctor',
})

/** No timer fires while code is busy, but `vm` can stop it. An answer waits on nothing but promises, so those run inside. */
function interruptibly(start: () => void): void {
  const { _tickCallback: runPromises } = process as { _tickCallback?: () => void }
  Object.assign(globalThis, { answer: () => [start(), runPromises?.()] })
  try {
    runInThisContext('answer()', { timeout: DEADLINE_MS })
  } catch {
    finish(OVERDUE)
  }
}

function optionsOf(args: readonly string[]): HookOptions {
  const flag = { type: 'boolean' } as const
  const text = { type: 'string' } as const
  try {
    const { values } = parseArgs({
      args: [...args],
      options: { host: text, workspace: text, 'auto-deny': flag, json: flag },
    })
    if (values.workspace === '') throw new Error('--workspace is empty')
    return { host: values.host, workspace: values.workspace, autoDeny: values['auto-deny'] }
  } catch (error) {
    throw invalidInput(messageOf(error), 'In a terminal in the project, run: capchain hook install')
  }
}

/** Stops at the end of the JSON, since some hosts leave the stream open. */
function readInput(): Promise<string> {
  return new Promise((resolve, reject) => {
    const decoder = new TextDecoder()
    let text = ''
    process.stdin.on('data', (chunk: Buffer) => {
      const part = decoder.decode(chunk, { stream: true })
      text += part
      if (text.length > MAX_INPUT_BYTES) reject(malformed("The hook's input is over 64 MiB"))
      else if (part.trimEnd().endsWith('}') && isJson(text)) resolve(text)
    })
    process.stdin.on('end', () => resolve(text)).on('error', reject)
  })
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

function finish({ status, stdout, stderr }: Reply): never {
  if (stdout) fs.writeSync(1, stdout)
  if (stderr) fs.writeSync(2, stderr)
  process.exit(status)
}
