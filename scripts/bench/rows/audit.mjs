// The audit log with a million entries, none of them archived. Filling it takes minutes and about 1.5 GB of disk.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { runNode, timeProcess } from '../sample.mjs'
import { succeeded } from '../subjects/workspace.mjs'

const BIN = fileURLToPath(new URL('../../../dist/capchain.cjs', import.meta.url))
const MILLION = 1_000_000
const AGENTS = 1000

// Each contender is a child of the runner. They share the logs, which the runner removes.
const isRunner = process.send === undefined
const shared = path.join(fs.realpathSync(os.tmpdir()), `capchain-bench-audit-${isRunner ? process.pid : process.ppid}`)
if (isRunner) process.on('exit', () => fs.rmSync(shared, { recursive: true, force: true }))

async function fill(options, entries) {
  const { initWorkspace } = await import('../../../dist/lib/guard/index.js')
  const { workspace } = initWorkspace(options)
  const { hash: policy } = await workspace.policy()
  const linkOf = (agent) => ({
    id: randomBytes(32).toString('hex'),
    agent,
    holder: randomBytes(32).toString('base64url'),
  })
  const lead = linkOf('lead')
  const chains = Array.from({ length: AGENTS }, (_, n) => [lead, linkOf(`coder-${n}`)])
  const entryAt = (n) => {
    const chain = n === 0 ? [linkOf('rare')] : chains[n % AGENTS]
    const [{ agent, id: link }, resource, rule] = [chain.at(-1), `file:src/cart/${n}.ts`, 'write file:src/**']
    const call = { tool: 'Write', action: 'write', resource, accesses: [`write ${resource}`] }
    return {
      event: 'decision',
      decision: 'allow',
      code: 'allowed',
      reason: `Allowed by "${rule}"`,
      agent,
      ...call,
      chain,
      link,
      rule,
      policy,
    }
  }
  for (let done = 0; done < entries; done += 10_000) {
    workspace.store.db.transaction(() => {
      for (let n = done; n < done + 10_000; n++) workspace.record(entryAt(n))
    })
  }
  workspace.close()
}

/** Returns a way to run the command in a workspace whose log has that many entries. */
async function logOf(entries) {
  const [root, home, stateHome] = ['shop', 'home', 'state'].map((name) => path.join(shared, String(entries), name))
  if (fs.mkdirSync(root, { recursive: true, mode: 0o700 })) await fill({ workspace: root, home, stateHome }, entries)
  const env = { HOME: home, CAPCHAIN_HOME: stateHome }
  return (args, { flags = [], ...options } = {}) =>
    runNode([...flags, BIN, ...args, '--workspace', root], { cwd: root, env, ...options })
}

const hook = (entries) => async () => {
  const run = await logOf(entries)
  const event = { hook_event_name: 'PreToolUse', session_id: 's1', tool_name: 'Read' }
  const reading = (file_path) => run(['hook'], { input: JSON.stringify({ ...event, tool_input: { file_path } }) })
  assert.match(reading('.env').stderr, /^capchain: denied_by_rule/)
  return timeProcess(() => reading('src/index.ts'))
}

const search = (entries, agent, found) => async () => {
  const run = await logOf(entries)
  const args = ['audit', 'search', '--agent', agent, '--limit', '100', '--json']
  assert.equal(JSON.parse(succeeded(run(args))).length, found)
  return timeProcess(() => run(args))
}

const searchRow = (name, agent, found) => ({
  name: `Audit, a million entries: search for ${name}`,
  unit: 'ms',
  contenders: { capchain: search(MILLION, agent, found), 'empty log': search(0, agent, 0) },
  goals: [{ peer: 'empty log', within: 1.5 }],
  rounds: 15,
})

const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))'

const peakMemory = (entries, command) => async () => {
  const run = await logOf(entries)
  return () => {
    const { status, stderr } = run(['audit', command], {
      flags: ['--import', REPORT_PEAK],
      stdio: ['ignore', 'ignore', 'pipe'],
    })
    assert.equal(status, 0, stderr)
    if (entries === MILLION) assert.match(stderr, /entry \d+ of \d+/)
    return Number(stderr.trim().split('\n').at(-1)) / 1024
  }
}

const memoryRow = (command) => ({
  name: `Audit, a million entries: peak memory of ${command}`,
  unit: 'MB',
  contenders: { capchain: peakMemory(MILLION, command), 'a tenth': peakMemory(MILLION / 10, command) },
  goals: [{ peer: 'a tenth', within: 1.5 }],
  rounds: 1,
})

export const rows = [
  {
    name: 'Audit, a million entries: hook',
    unit: 'ms',
    contenders: { capchain: hook(MILLION), 'empty log': hook(0) },
    goals: [{ peer: 'empty log', within: 1.1 }],
  },
  searchRow('the agent of the oldest entry', 'rare', 1),
  searchRow('a subtree of 1,000 agents', 'lead', 100),
  memoryRow('verify'),
  memoryRow('export'),
]
