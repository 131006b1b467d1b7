// What runs in a HookThread.
import { parentPort, workerData } from 'node:worker_threads'
import { setBackend } from '../../../core/crypto/ed25519.js'
import { refusalOf } from '../../../core/decision.js'
import { nodeBackend } from '../../../core/platform/node.js'
import { type Reply, refuse } from '../../common/reply.js'
import { answerHook } from '../answer.js'
import { parseHookOptions } from '../options.js'
import type { Invocation, Result, Task, ThreadRole } from './hook-thread.js'
import { OpenWorkspaces } from './open-workspaces.js'

const role = workerData as ThreadRole
const workspaces = new OpenWorkspaces({ follows: role === 'first' })

// Each link is checked only once, so libsodium is not worth its memory.
setBackend(nodeBackend)

async function answer({ args, env, cwd, input, attempt }: Invocation): Promise<Reply> {
  // Each thread has its own. This way `HOME` and `CAPCHAIN_HOME` are the caller's too.
  process.env = env
  try {
    return await answerHook(input, { env, attempt, ...parseHookOptions(args, cwd), openWorkspace: workspaces.open })
  } catch (error) {
    return refuse(refusalOf(error))
  } finally {
    workspaces.release()
  }
}

async function perform(task: Task): Promise<Reply | undefined> {
  if (typeof task === 'object') return answer(task)
  await (task === 'close' ? workspaces.close() : workspaces.maintain())
  return undefined
}

parentPort?.on('message', async (task: Task) => {
  parentPort?.postMessage({ reply: await perform(task), roots: workspaces.roots } satisfies Result)
})
