// Input far past a limit is refused by the built command, on a small heap and without being held in memory.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { pipeline } from 'node:stream/promises'
import { expect, test } from 'vitest'
import { grant } from '../packages/guard/agents/grant.js'
import { BIN, project } from './support/project.js'

const MIB = 1024 * 1024
const HUGE = 400 * MIB
/** Buffers are outside the heap's cap. Holding any huge input would pass this. */
const MOST_RESIDENT_BYTES = 256 * MIB
const REPORT_PEAK =
  "process.on('exit', () => require('fs').writeSync(3, String(process.resourceUsage().maxRSS * 1024)))"

function* repeated(unit, bytes) {
  const chunk = Buffer.from(unit.repeat(65_536 / unit.length))
  for (let sent = 0; sent < bytes; sent += chunk.length) yield chunk
}

const nested = (bytes) => [...repeated('[', bytes), ...repeated(']', bytes)]
const around = (json, pieces) => {
  const [before, after] = JSON.stringify(json).split(/"RAW"|TEXT/)
  return [before, ...pieces, after, '\n']
}
const toolCall = (tool_name, tool_input, pieces) =>
  around({ hook_event_name: 'PreToolUse', session_id: 's1', tool_name, tool_input }, pieces)
const mcpCall = (x, pieces) =>
  around({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'q', arguments: { x } } }, pieces)

const huge = [...repeated('a', HUGE)]
const large = [...repeated('a', 8 * MIB)]
const READ = toolCall('Read', { file_path: 'TEXT' }, ['a'])
const HOOK = 'hook --workspace . --auto-deny'
const MCP = 'mcp --agent a -- cat'
const TOO_DEEP = /nested over \d+ deep/
const spawning = (pieces) => toolCall('Agent', { subagent_type: 'main', prompt: '```capchain\nTEXT\n```' }, pieces)

// A file is its name and its text, or else it is huge and sparse.
test.each([
  ['a piped token', 'token verify -', /over the limit/, huge],
  ['an endless file', 'token import /dev/zero', /over the limit/, []],
  ['a token file', 'token verify big', /over \d+ bytes/, [], ['big']],
  ['a piped key', 'key import -', /over the limit/, huge],
  ['a piped request', 'claims evaluate --request -', /over the limit/, huge],
  ['a nested request', 'claims evaluate --request -', TOO_DEEP, nested(4 * MIB)],
  ['an audit export', 'audit verify -', /a line of over/, huge],
  ['a nested audit entry', 'audit verify -', /audit_broken/, nested(4 * MIB)],
  ['a revocation list', 'revocations sync --from big', /A line is over/, [], ['big']],
  ['policy tests', 'policy test big', /over the limit/, [], ['big']],
  ['settings to import', 'policy import --settings big', /at most 4 MiB/, [], ['big']],
  ['a policy', HOOK, /over the limit of 1 MiB/, READ, ['.capchain/policy.yaml']],
  ['a nested policy', HOOK, TOO_DEEP, READ, ['.capchain/policy.yaml', '['.repeat(MIB)]],
  ['a policy of nested blocks', HOOK, TOO_DEEP, READ, ['.capchain/policy.yaml', '- '.repeat(MIB / 2)]],
  ['a trust file', HOOK, /trust.json is over the limit/, READ, ['.capchain/trust.json']],
  ['a nested trust file', HOOK, TOO_DEEP, READ, ['.capchain/trust.json', '['.repeat(4 * MIB)]],
  ["a hook's input", HOOK, /over 64 MiB/, toolCall('Write', { content: 'TEXT' }, [...repeated('}', HUGE)])],
  ["a hook's nested input", HOOK, TOO_DEEP, toolCall('x', { a: 'RAW' }, nested(30 * MIB))],
  ["a hook's many objects", HOOK, /lists and objects/, toolCall('x', { a: ['RAW'] }, [...repeated('{}, ', HUGE), '0'])],
  ['a path', HOOK, /over 8192 characters/, toolCall('Read', { file_path: 'TEXT' }, large)],
  ['a folder to search', HOOK, /over 8192 characters/, toolCall('Grep', { pattern: 'a', path: 'TEXT' }, large)],
  ["a tool's name", HOOK, /over 8192 characters/, toolCall('TEXT', {}, large)],
  ['a type of agent', HOOK, /over 8192 characters/, toolCall('Agent', { subagent_type: 'TEXT' }, large)],
  ['a URL', HOOK, /where the URL leads/, toolCall('WebFetch', { url: 'https://a.example/?TEXT' }, large)],
  ['a command line', HOOK, /a line this long/, toolCall('Bash', { command: 'TEXT' }, large)],
  ['SQL', HOOK, /cannot_tell/, toolCall('query', { sql: 'SELECT TEXT' }, large)],
  ['nested SQL', HOOK, /cannot_tell/, toolCall('query', { sql: 'SELECT TEXT' }, [...repeated('(', MIB / 8)])],
  ['a task block', HOOK, /over 65536 characters/, spawning(large)],
  ['a task block of many lines', HOOK, /over \d+ lines/, spawning([...repeated('\\n', 16 * MIB)])],
  ['an MCP message', MCP, /over the limit of 64 MiB/, mcpCall('TEXT', huge)],
  ['a nested MCP message', MCP, TOO_DEEP, mcpCall('RAW', nested(4 * MIB))],
])('%s', async (_, command, refusal, input, [name, text] = []) => {
  const { root, env, write, workspace } = project({
    policy: {
      main: 'main',
      roles: { main: { allow: ['read file:**', 'execute tool:*', 'read table:orders'], delegates: ['main'] } },
      tools: { query: { sql: { argument: 'sql', dialect: 'postgres' } } },
    },
  })
  if (command === MCP) await grant(workspace, { agent: 'a', role: 'main' })
  if (name) fs.truncateSync(write(name, text ?? ''), text?.length ?? HUGE)
  const flags = ['--max-old-space-size=128', '--require', write(path.join(root, '../peak.cjs'), REPORT_PEAK)]
  const child = spawn(process.execPath, [...flags, BIN, ...command.split(' ')], {
    cwd: root,
    env,
    stdio: Array(4).fill('pipe'),
  })
  // A refusal closes the pipe early.
  pipeline(input, child.stdin).catch(() => {})
  const outputs = Promise.all(child.stdio.slice(1).map(async (stream) => (await stream.toArray()).join('')))
  const [[status], [stdout, stderr, peak]] = await Promise.all([once(child, 'exit'), outputs])
  // The MCP guard answers with an error, and goes on serving.
  expect([status, command === MCP ? stdout : stderr]).toEqual([command === MCP ? 0 : 2, expect.stringMatching(refusal)])
  expect(Number.parseInt(peak, 10)).toBeLessThan(MOST_RESIDENT_BYTES)
})
