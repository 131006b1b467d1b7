import fs from 'node:fs'
import { attempt } from '../../core/errors.js'
import type { Reply } from '../common/reply.js'
import { replyInTime } from './deadline.js'
import { HookThread } from './hook-thread.js'
import { readInput } from './input.js'

/** The whole life of a one-shot hook. `args` are the words after `capchain hook`. */
export async function runHook(args: readonly string[]): Promise<never> {
  const thread = new HookThread('one-shot')
  const { status, stdout, stderr } = await replyInTime(async () => {
    const input = await readInput(process.stdin)
    return (await thread.run({ args, input, env: { ...process.env }, cwd: workingFolder() })).reply as Reply
  })
  if (stdout) fs.writeFileSync(1, stdout)
  if (stderr) fs.writeFileSync(2, stderr)
  process.exit(status)
}

/** An agent may have removed the folder that the host runs its hooks in. */
const workingFolder = (): string => attempt(() => process.cwd()) ?? '/'
