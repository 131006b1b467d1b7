// The built command as a process: what it forwards, how it fails, and what it leaves behind.
import { execFileSync } from 'node:child_process'
import { expect, test, vi } from 'vitest'
import { guarded, projectWith, start } from './support/mcp.js'

const ROLES = { all: { allow: ['execute tool:*'] } }
const guardScript = async (script) =>
  start(await projectWith(ROLES), guarded(['--agent', 'all'], [process.execPath, '-e', script]))
const onLine = (body) => `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id } = JSON.parse(line); const answer = (result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result })); ${body} })`
const MIRROR = onLine('answer({ line })')
const PING = { id: 1, method: 'ping' }

/** It ignores the end of its input and SIGTERM, and so does the process that it starts. */
const STAY = "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000);"
const STUBBORN = `${STAY} const { pid } = require('child_process').spawn(process.execPath, ['-e', ${JSON.stringify(STAY)}]);
  ${onLine("id === 'die' ? process.exit(3) : answer({ pids: [process.pid, pid] })")}`

const running = (pids) =>
  execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([pid, state]) => pids.includes(Number(pid)) && !state.startsWith('Z'))

test.each([
  ['the client leaves', ({ child }) => child.stdin.end()],
  ['the guard is told to stop', ({ child }) => child.kill('SIGTERM')],
  ['the guard is killed', ({ child }) => child.kill('SIGKILL')],
  ['the server dies', ({ ask }) => ask({ id: 'die', method: 'ping' })],
])('no process is left when %s', async (_, end) => {
  const guard = await guardScript(STUBBORN)
  const pids = [guard.child.pid, ...(await guard.ask(PING)).result.pids]
  expect(running(pids)).toHaveLength(3)
  await end(guard)
  await vi.waitFor(() => expect(running(pids)).toEqual([]), { timeout: 15_000, interval: 200 })
})

test('when the server dies, the waiting call is told why and the guard fails', async () => {
  const guard = await guardScript(onLine('process.exit(3)'))
  const { error } = await guard.ask({ id: 1, method: 'tools/call', params: { name: 'a' } })
  expect(error).toMatchObject({ code: -32603, message: expect.stringContaining('exited with status 3') })
  expect((await guard.exited)[0]).toBe(2)
  expect(guard.stderr()).toMatch(/^capchain: server_failed: /)
})

test('a server that cannot be started is the answer to the first request', async () => {
  const guard = start(await projectWith(ROLES), guarded([], ['./no-such-server']))
  expect((await guard.ask(PING)).error.message).toContain('./no-such-server could not be started (ENOENT)')
})

test('what is forwarded is what was checked, with its numbers whole', async () => {
  const guard = await guardScript(MIRROR)
  const params = (names) => `"params":{${names},"arguments":{"n":9007199254740993,"x":1e999}}`
  const head = '"jsonrpc":"2.0","id":1,"method":"tools/call"'
  const { result } = await guard.ask(`\ufeff{${head},"Method":"other",${params('"name":"a","name":"b"')}}\r`)
  expect(result.line).toBe(`{${head},${params('"name":"b"')}}`)
})

test('bad input gets an error, and the connection goes on', async () => {
  const guard = await guardScript(`console.log('Starting up'); ${MIRROR}`)
  expect((await guard.ask('{"secret')).error).toMatchObject({
    code: -32700,
    message: expect.not.stringContaining('secret'),
  })
  expect((await guard.ask(JSON.stringify([{ jsonrpc: '2.0', ...PING }]))).error.code).toBe(-32600)
  expect((await guard.ask({ id: 1, method: 'tools/other' })).error.code).toBe(-32601)
  expect((await guard.ask('x'.repeat(2 ** 26 + 1))).error.message).toContain('64 MiB')
  expect((await guard.ask(PING)).result).toBeDefined()
})

test('a server that sends too much is stopped', async () => {
  const guard = await guardScript(onLine("answer({ text: 'x'.repeat(2 ** 26) })"))
  expect((await guard.ask(PING)).error.message).toContain('64 MiB')
})

test('answers still come after the client has closed its side', async () => {
  const guard = await guardScript(onLine('setTimeout(() => answer({}), 1600)'))
  const answer = guard.ask(PING)
  guard.child.stdin.end()
  expect((await answer).result).toEqual({})
  expect((await guard.exited)[0]).toBe(0)
})

test('the store is tidied, and a followed revocation list is kept fresh between calls', async () => {
  const p = await projectWith(ROLES)
  const file = `${p.base}/list.txt`
  const publish = (ttl) => p.run(['revocations', 'publish', '--out', file, '--ttl', ttl])
  await publish('1h')
  expect(await p.run(['revocations', 'follow', file])).toMatchObject({ status: 0 })
  const guard = start(p, guarded(['--agent', 'all'], [process.execPath, '-e', MIRROR]))
  await guard.ask(PING)
  expect(p.workspace.store.settings.get('tidied')).toBeGreaterThan(0)
  await publish('9h')
  const hoursLeft = () => (p.workspace.store.revocations.followed().expires - p.workspace.now()) / 3600
  await vi.waitFor(() => expect(hoursLeft()).toBeGreaterThan(8), 30_000)
  guard.child.stdin.end()
  expect((await guard.exited)[0]).toBe(0)
})

test.each([
  [[], 'Name one server'],
  [['--agent', 'nobody', '--', 'node'], 'There is no agent nobody'],
  [['--agent', 'all', '--name', 'a', '--listen', '0', '--', 'node'], '--agent cannot go with --listen'],
  [['--listen', '0', '--', 'node'], '--listen needs --name'],
  [['--url', 'ftp://127.0.0.1'], '--url takes'],
])('mcp %j is refused', async (flags, reason) => {
  const { run } = await projectWith(ROLES)
  expect(await run(['mcp', ...flags])).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(reason) })
})
