// A throw-away project on the default policy, with one sub-agent at work, driven only through the built command.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { Guard } from '../../../dist/lib/guard/index.js'
import { runNode } from '../sample.mjs'

const BIN = fileURLToPath(new URL('../../../dist/capchain.cjs', import.meta.url))

/** Removed when the process ends. */
export function temporaryFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-bench-')))
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }))
  return folder
}

export function succeeded(result) {
  assert.equal(result.status, 0, result.stderr)
  return result.stdout
}

/** `base` may hold a project `shop`, with its `state`, from earlier use. */
export function createWorkspace(base = temporaryFolder()) {
  const [root, home] = [path.join(base, 'shop'), path.join(base, 'home')]
  const env = { PATH: process.env.PATH, HOME: home, CAPCHAIN_HOME: path.join(base, 'state') }
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, text)
  }
  const run = (args, input) => runNode([BIN, ...args], { cwd: root, env, input })

  let calls = 0
  const session = { session_id: 's1', transcript_path: path.join(home, '.claude/projects/shop/s1.jsonl'), cwd: root }
  const hook = (event) =>
    run(
      ['hook', '--auto-deny', '--workspace', root],
      JSON.stringify({ hook_event_name: 'PreToolUse', ...session, tool_use_id: `toolu_${++calls}`, ...event }),
    )

  write(path.join(root, 'src/cart/index.ts'), 'export {}\n')
  succeeded(run(['init']))
  const coder = { agent_id: 'coder-1', agent_type: 'coder' }
  const prompt = 'Do the task.\n\n```capchain\nonly: ["write file:src/cart/**"]\n```'
  succeeded(hook({ tool_name: 'Agent', tool_use_id: 'spawn', tool_input: { subagent_type: 'coder', prompt } }))
  succeeded(hook({ hook_event_name: 'SubagentStart', ...coder }))
  write(path.join(home, '.claude/projects/shop/s1/subagents/agent-coder-1.meta.json'), '{"toolUseId":"spawn"}')

  /** One tool call of the sub-agent, which may write only under src/cart. */
  const call = (tool_name, tool_input) => hook({ ...coder, tool_name, tool_input })
  return { root, env, run, call }
}

export const openGuard = ({ root, env }) => new Guard({ workspace: root, stateHome: env.CAPCHAIN_HOME, home: env.HOME })

/** Adds workers under `boss`, which it returns. Each has made five calls, and every tenth is revoked. */
export async function populate(guard, agents) {
  const allow = ['read file:**']
  const boss = await guard.spawn({ agent: 'boss', allow })
  for (let index = 0; index < agents; index++) {
    const worker = await boss.spawn({ agent: `worker-${index}`, allow, task: `T-${index}` })
    for (let calls = 0; calls < 5; calls++) await worker.access('read', `file:src/${calls}.ts`)
    if (index % 10 === 9) guard.revoke({ agent: worker.id })
  }
  return boss
}
