// A throw-away project on the default policy, with one sub-agent at work, driven only through the built command.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { Guard } from '../../../dist/lib/guard/index.js'
import { runNode } from '../sample.mjs'

export const BIN = fileURLToPath(new URL('../../../dist/capchain.cjs', import.meta.url))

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
  const event = (fields) =>
    JSON.stringify({ hook_event_name: 'PreToolUse', ...session, tool_use_id: `toolu_${++calls}`, ...fields })
  const hook = (fields) => run(['hook', '--auto-deny', '--workspace', root], event(fields))

  /** Starts a sub-agent that may write only under src/cart, and returns the fields that name it. */
  function spawn(agent_id, send = hook) {
    const [agent, toolUseId] = [{ agent_id, agent_type: 'coder' }, `spawn-${agent_id}`]
    const prompt = 'Do the task.\n\n```capchain\nonly: ["write file:src/cart/**"]\n```'
    succeeded(send({ tool_name: 'Agent', tool_use_id: toolUseId, tool_input: { subagent_type: 'coder', prompt } }))
    succeeded(send({ hook_event_name: 'SubagentStart', ...agent }))
    write(
      path.join(home, `.claude/projects/shop/s1/subagents/agent-${agent_id}.meta.json`),
      JSON.stringify({ toolUseId }),
    )
    return agent
  }

  write(path.join(root, 'src/cart/index.ts'), 'export {}\n')
  succeeded(run(['init']))
  spawn(CODER.agent_id)

  /** One tool call of the sub-agent, through the one-shot hook. */
  const call = (tool_name, tool_input) => hook({ ...CODER, tool_name, tool_input })
  return { root, env, run, call, event, spawn }
}

export const CODER = { agent_id: 'coder-1', agent_type: 'coder' }

/** Each gives a call that writes the file. */
export const FILE_CALL = (file_path) => ({ tool_name: 'Write', tool_input: { file_path, content: 'export {}\n' } })
export const SHELL_CALL = (file) => ({
  tool_name: 'Bash',
  tool_input: { command: `git status --short && npm test 2>&1 | tail -n 20 > ${file}` },
})

export const openGuard = ({ root, env }) => new Guard({ workspace: root, stateHome: env.CAPCHAIN_HOME, home: env.HOME })

export function temporaryGuard(options) {
  const guard = Guard.temporary(options)
  process.on('exit', () => guard.close())
  return guard
}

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
