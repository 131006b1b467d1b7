// The report of one session with 200 agents on the default policy, and 50,000 calls.
import assert from 'node:assert/strict'
import { searchAudit } from '../../../dist/lib/guard/index.js'
import { answerHook } from '../../../dist/lib/hosts/hook/answer.js'
import { timeProcess } from '../sample.mjs'
import { createWorkspace, openGuard, succeeded } from '../subjects/workspace.mjs'

const [AGENTS, CALLS_EACH] = [200, 250]

async function session() {
  const shop = createWorkspace()
  const { root, env } = shop
  const options = { workspace: root, stateHome: env.CAPCHAIN_HOME, home: env.HOME, env, autoDeny: true }
  const hook = (event) =>
    answerHook(JSON.stringify({ hook_event_name: 'PreToolUse', session_id: 's2', cwd: root, ...event }), options)
  const { workspace } = openGuard(shop)
  const samples = []
  for (let n = 0; n < AGENTS; n++) {
    const who = { agent_id: crypto.randomUUID(), agent_type: 'coder' }
    const prompt = `\`\`\`capchain\nonly: ["write file:src/${n}/**"]\n\`\`\``
    await hook({
      tool_name: 'Agent',
      tool_use_id: `spawn${n}`,
      tool_input: { subagent_type: 'coder', description: `Part ${n}`, prompt },
    })
    await hook({ hook_event_name: 'SubagentStart', ...who })
    await hook({ ...who, tool_name: 'Write', tool_input: { file_path: `src/${n}/a.ts` } })
    samples.push(searchAudit(workspace, {}, 1)[0])
  }
  // Copies of each agent's real entry, as deciding them all would take minutes.
  workspace.store.db.transaction(() => {
    for (let call = 1; call < CALLS_EACH; call++) {
      for (const [
        n,
        { version, sequence, key, time, lineage, previous, hash, checkpoint, ...entry },
      ] of samples.entries()) {
        const accesses = [`write file:src/${n}/${call}.ts`, `read file:src/${call}.ts`, `execute cmd:tool${call % 9}`]
        workspace.record({ ...entry, accesses })
      }
    }
  })
  return shop
}

async function reporting() {
  const { run } = await session()
  assert.match(succeeded(run(['report'])), /201 agents.* 50,\d{3} calls/)
  return timeProcess(() => run(['report']))
}

export const rows = [
  {
    name: 'report of 200 agents and 50,000 calls',
    unit: 'ms',
    rounds: 5,
    contenders: { capchain: reporting },
    goals: [{ atMost: 2000 }],
  },
]
