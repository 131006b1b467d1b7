// The hook's input, in a project whose agents may write nothing. Any text gets an answer within the contract.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { initWorkspace } from '../../../dist/lib/guard/lifecycle/init.js'
import { answerHook } from '../../../dist/lib/hosts/hook/answer.js'

const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-fuzz-')))
process.on('exit', () => fs.rmSync(base, { recursive: true, force: true }))
const [workspace, home, stateHome] = ['shop', 'home', 'state'].map((name) => path.join(base, name))
fs.mkdirSync(workspace)
const options = { workspace, home, stateHome, env: {}, autoDeny: true }
const policy = JSON.stringify({
  version: 1,
  main: 'main',
  roles: { main: { allow: ['read file:**'], delegates: ['coder'] }, coder: { allow: ['read file:src/**'] } },
})
// Kept open, so that closing each call's connection does not also checkpoint the store.
initWorkspace({ ...options, policy })

const call = (tool_name, tool_input) => ({ hook_event_name: 'PreToolUse', tool_name, tool_input, tool_use_id: 't1' })

export const seeds = [
  call('Read', { file_path: 'src/a.ts' }),
  { ...call('Write', { file_path: 'src/a.ts', content: 'SECRET-CONTENT' }), agent_id: 'a1' },
  call('Write', { file_path: 'a.ts', content: 'SECRET-CONTENT' }),
  call('Agent', { subagent_type: 'coder', prompt: 'Go.' }),
  call('WebFetch', { url: 'https://a.example/' }),
  { ...call('mcp__db__query', { sql: 'x' }), mcp_server: { name: 'db' } },
  { hook_event_name: 'SubagentStart', agent_id: 'a1', agent_type: 'coder' },
  { hook_event_name: 'SessionStart', source: 'resume' },
].map((event) => JSON.stringify({ session_id: 's1', ...event }))
export const words = [
  ...'"{}[],:/',
  '..',
  'null',
  '""',
  '[]',
  '\\u0000',
  '\\ud800',
  '\\n',
  '"cwd":7,',
  '"agent_id":"",',
]

function parsed(input) {
  try {
    return JSON.parse(input)
  } catch {
    return undefined
  }
}

export async function check(input) {
  const { status, stdout = '', stderr = '' } = await answerHook(input, options)
  const event = parsed(input)
  if (status === 2) assert.match(stderr, /^capchain: (?!internal_error)\w+: /)
  else assert.equal(status, 0)
  if (event?.hook_event_name === 'PreToolUse' && event.tool_name === 'Write') assert.equal(status, 2, 'A write passed')
  if (!event || event.tool_input?.content === 'SECRET-CONTENT') {
    assert.ok(input.split('SECRET-CONTENT').length > 2 || !(stdout + stderr).includes('SECRET-CONTENT'), 'It leaked')
  }
  return !stderr.startsWith('capchain: malformed')
}
