// The time that confining adds to one command, planning included, in a process that stays running.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { createWorkspace, openGuard } from '../subjects/workspace.mjs'

const statusOf = async (words, options) =>
  (await once(spawn(words[0], words.slice(1), { ...options, stdio: 'ignore' }), 'exit'))[0]

/** Nine files to a folder, and four fifths of them in node_modules. */
async function projectWith(files, denied) {
  const workspace = createWorkspace()
  const folderOf = (number) => {
    const top = number % 5 === 0 ? 'packages' : 'node_modules'
    return path.join(workspace.root, top, `p${Math.floor(number / 500)}`, `d${number}`)
  }
  for (let number = 0; number < files / 9; number++) {
    fs.mkdirSync(folderOf(number), { recursive: true })
    for (let file = 0; file < 9; file++) fs.writeFileSync(path.join(folderOf(number), `f${file}.js`), '')
  }
  const secrets = Array.from({ length: denied }, (_, index) => (index ? `packages/p${index}/.env` : '.env'))
  for (const [index, file] of secrets.entries())
    fs.writeFileSync(path.join(workspace.root, file), `API_KEY=sk-test-${index}-4f9a8b7c\n`)
  fs.writeFileSync(path.join(workspace.root, 'peek.sh'), `cat ${secrets.at(-1)}`)
  fs.writeFileSync(path.join(workspace.root, 'edit.sh'), 'echo > src/cart/made')
  // The index trusts a folder only once it has been still for two seconds.
  await setTimeout(2100)
  return workspace
}

/** `run(words)` gives the status of a confined command. Each sample is its best time so far, less the best bare one. */
async function addedTime({ root, env }, run) {
  assert.deepEqual([await run(['sh', 'peek.sh']), await run(['sh', 'edit.sh'])], [1, 0])
  const best = [Infinity, Infinity]
  return async () => {
    for (const [index, start] of [run, (words) => statusOf(words, { cwd: root, env })].entries()) {
      const before = performance.now()
      assert.equal(await start(['bash', '-c', 'true']), 0)
      best[index] = Math.min(best[index], performance.now() - before)
    }
    return best[0] - best[1]
  }
}

/** The decision and its audit entry are in the figure too. */
async function capchain(files, denied) {
  const workspace = await projectWith(files, denied)
  const coder = await openGuard(workspace).spawn({ agent: 'coder', role: 'coder' })
  return addedTime(
    workspace,
    async (words) => (await coder.exec(words, { env: workspace.env, stdio: 'ignore' })).status,
  )
}

async function sandboxRuntime(files, denied) {
  const workspace = await projectWith(files, denied)
  const { root, env } = workspace
  process.chdir(root)
  const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime')
  const filesystem = { denyRead: [`${root}/**/.env`], allowWrite: [root], denyWrite: [] }
  await SandboxManager.initialize({ filesystem, network: { allowedDomains: [], deniedDomains: [] } })
  process.on('disconnect', () => SandboxManager.reset().finally(() => process.exit()))
  return addedTime(workspace, async (words) => {
    const status = await statusOf(['sh', '-c', await SandboxManager.wrapWithSandbox(words.join(' '))], {
      cwd: root,
      env,
    })
    SandboxManager.cleanupAfterCommand()
    return status
  })
}

const row = (name, files, denied, goals, rounds) => ({
  name: `Sandbox, time added to a command: ${name}`,
  unit: 'ms',
  contenders: { capchain: () => capchain(files, denied), 'sandbox-runtime': () => sandboxRuntime(files, denied) },
  goals: [{ peer: 'sandbox-runtime', faster: 4 }, ...goals],
  rounds,
})

export const rows = [
  row('small project', 900, 1, [], 30),
  row('300,000 files, 50 denied', 300_000, 50, [{ atMost: 50 }], 20),
]
