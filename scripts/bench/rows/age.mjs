// A store that was used every day: a session with four sub-agents and 40 calls. Half of the sessions never say that they ended.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { initWorkspace } from '../../../dist/lib/guard/index.js'
import { locate, storeFileOf } from '../../../dist/lib/guard/workspace/location.js'
import { answerHook } from '../../../dist/lib/hosts/hook/answer.js'
import { timeProcess } from '../sample.mjs'
import { createWorkspace, temporaryFolder } from '../subjects/workspace.mjs'

async function workForADay(options, day) {
  const send = async (hook_event_name, event) => {
    const input = JSON.stringify({ hook_event_name, session_id: `day-${day}`, cwd: options.workspace, ...event })
    const { status, stderr } = await answerHook(input, { ...options, env: {} })
    assert.equal(status, 0, stderr)
  }
  await send('SessionStart')
  for (const id of ['a', 'b', 'c', 'd'].map((letter) => `${letter}-${day}`)) {
    const agent = { agent_id: id, agent_type: 'coder' }
    const task = { subagent_type: 'coder', prompt: 'Do the task.' }
    await send('PreToolUse', { tool_name: 'Agent', tool_use_id: `spawn-${id}`, tool_input: task })
    await send('SubagentStart', agent)
    for (let call = 0; call < 10; call++) {
      await send('PreToolUse', { ...agent, tool_name: 'Read', tool_input: { file_path: `src/${call}.ts` } })
    }
    await send('SubagentStop', agent)
  }
  if (day % 2 === 0) await send('SessionEnd')
  // On Node 20, closed stores give their descriptors back only between turns of the event loop.
  await setImmediate()
}

async function usedFor(days) {
  const base = temporaryFolder()
  const [workspace, stateHome, home] = ['shop', 'state', 'home'].map((name) => path.join(base, name))
  const daysAgo = (count) => ({ workspace, stateHome, home, clock: () => Date.now() - count * 86_400_000 })
  fs.mkdirSync(workspace)
  initWorkspace(daysAgo(days)).workspace.close()
  for (let day = days; day > 0; day--) await workForADay(daysAgo(day), day)
  return { ...createWorkspace(base), store: storeFileOf(locate(daysAgo(0))) }
}

const hook = (days) => async () => {
  const { root, call } = await usedFor(days)
  return timeProcess(() => call('Read', { file_path: path.join(root, 'src/cart/index.ts') }))
}

const size = (days) => async () => {
  const { store } = await usedFor(days)
  return () => fs.statSync(store).size / 2 ** 20
}

export const rows = [
  {
    name: 'Age: hook after a year',
    unit: 'ms',
    contenders: { capchain: hook(365), 'a day': hook(1) },
    goals: [{ peer: 'a day', within: 1.1 }],
  },
  {
    name: 'Age: store after a year, beside half a year',
    unit: 'MiB',
    contenders: { capchain: size(365), 'half a year': size(182) },
    goals: [{ peer: 'half a year', within: 1.1 }],
    rounds: 1,
  },
]
