// A file that is closed to capchain is refused at every front door, with a command that really mends it.
import fs from 'node:fs'
import path from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { install, unprivilegedProject } from './support/unprivileged.js'

let installed
beforeAll(() => {
  installed = install()
})
afterAll(() => fs.rmSync(installed, { recursive: true }))

const SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) =>
  console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result: { content: [], tools: [] } })))`

/** Answers each line with a decision, or with what opening the guard threw. */
const sdkProgram = () => `
  import readline from 'node:readline'
  import { Guard } from ${JSON.stringify(path.join(installed, 'dist/lib/guard/index.js'))}
  let guard
  for await (const _ of readline.createInterface({ input: process.stdin })) {
    try {
      guard ??= new Guard()
      console.log(JSON.stringify(await guard.agent('a').access('read', 'file:a')))
    } catch ({ code, message, suggestion }) {
      console.log(JSON.stringify({ code, reason: message, suggestion }))
    }
  }`

/** Set up, with the live agent `a` and a revoked token. */
function guarded() {
  const shop = unprivilegedProject(installed)
  const { run, root } = shop
  const { state } = JSON.parse(run(['init', '--json']).stdout)
  run(['token', 'mint', '--agent', 'a', '--allow', 'read file:**', '--allow', 'execute tool:*'])
  const revoked = run(['token', 'mint', '--agent', 'gone', '--role', 'coder']).stdout.trim()
  run(['revoke', '--agent', 'gone'])
  const read = { hook_event_name: 'PreToolUse', session_id: 's1', tool_name: 'Read', tool_input: { file_path: 'a' } }
  return {
    ...shop,
    state,
    hook: () => run(['hook', '--workspace', root], JSON.stringify(read)),
    verifyRevoked: () => run(['token', 'verify', revoked]),
  }
}

const MEND = /run: (chmod .*)$/m
const refusal = (place) => ({
  status: 2,
  stdout: '',
  stderr: expect.stringMatching(new RegExp(`^capchain: \\w+: .*${place}.*\\n.*run: chmod .*\\n$`)),
})

test.each([
  ['a read-only store', 'chmod a-w state/*/*/store.db', 'store.db'],
  ['a read-only CAPCHAIN_HOME', 'chmod -R a-w state', 'store.db'],
  ['a closed CAPCHAIN_HOME', 'chmod 0 state', 'store.db'],
  ['unreadable keys', 'chmod 0 state/*/*/keys.json', 'keys.json'],
  ['an unreadable trust file', 'chmod 0 */.capchain/trust.json', 'trust.json'],
  ['a closed .capchain', 'chmod 0 */.capchain', '.capchain/polic'],
])('%s is refused at each front door, until the suggested command is run', async (_, breakIt, place) => {
  const { sh, run, hook, resident, node, bin, verifyRevoked } = guarded()
  hook()
  sh(breakIt)
  const mcpArgs = ['mcp', '--agent', 'a', '--', node, '-e', SERVER]
  const call = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'note' } })
  const sdk = () => resident(['--input-type=module', '-e', sdkProgram()])()
  const mint = ['token', 'mint', '--agent', 'b', '--role', 'coder']

  const refused = hook()
  for (const reply of [refused, run(mint)]) expect(reply).toEqual(refusal(place))
  expect(await sdk()).toMatchObject({ reason: expect.stringContaining(place), suggestion: expect.stringMatching(MEND) })
  const mcp = run(mcpArgs, `${call}\n`)
  expect(mcp.status === 2 ? mcp.stderr : JSON.parse(mcp.stdout).result.content[0].text).toMatch(MEND)
  expect(run(['doctor']).status).toBe(2)

  sh(MEND.exec(refused.stderr)[1])
  expect([hook().status, run(mint).status, run(['audit', 'verify']).status]).toEqual([0, 0, 0])
  expect((await sdk()).code).toBe('allowed')
  expect((await resident([bin, ...mcpArgs])(call)).result).toEqual({ content: [], tools: [] })
  expect(verifyRevoked().stderr).toMatch(/^capchain: revoked/)
})

test('a read-only project stops no call', () => {
  const { sh, hook, run } = guarded()
  sh("chmod -R a-w 'the shop'")
  expect(hook()).toEqual({ status: 0, stdout: '', stderr: '' })
  expect([run(['revoke', '--agent', 'a']).status, run(['init']).status]).toEqual([0, 0])
})

test.each([
  ['the project', "chmod a-w 'the shop'", 'policy.yaml'],
  ['CAPCHAIN_HOME', 'chmod a-w state', 'store.db'],
])('a first init cannot write to %s', (_, breakIt, place) => {
  const { sh, run } = unprivilegedProject(installed)
  sh(breakIt)
  const refused = run(['init'])
  expect(refused).toEqual(refusal(place))
  sh(MEND.exec(refused.stderr)[1])
  expect([run(['init']).status, run(['token', 'mint', '--agent', 'a', '--role', 'coder']).status]).toEqual([0, 0])
})

test.each([
  ['key rotate', 'chmod a-w state/workspaces/*', '(keys.json|store.db)'],
  ['key rotate', 'chmod a-w */.capchain', 'trust.json'],
  ['init --reset', 'chmod a-w */.capchain', 'trust.json'],
  ['init --reset', 'chmod 0 state/*/*/*', 'keys.json'],
  ['hook install --host claude-code', "chmod a-w 'the shop'", '.claude'],
])('%s after %s is refused, revives nothing, and works once mended', (command, breakIt, place) => {
  const { sh, run, hook, root, verifyRevoked } = guarded()
  sh(breakIt)
  const refused = run(command.split(' '))
  expect(refused).toEqual(refusal(place))
  expect(verifyRevoked().status).toBe(2)
  sh(MEND.exec(refused.stderr)[1])
  expect([run(command.split(' ')).status, hook().status, verifyRevoked().status]).toEqual([0, 0, 2])
  const { rootKey } = JSON.parse(run(['init', '--json']).stdout)
  expect(fs.readFileSync(path.join(root, '.capchain/trust.json'), 'utf8')).toContain(rootKey)
})
