// Whatever breaks, the built hook refuses with a reason, and says how to mend it.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { grant } from '../packages/guard/agents/grant.js'
import { holdersOf } from '../packages/guard/agents/tokens.js'
import { verifyToken } from '../packages/guard/decide/verify-token.js'
import { revoke } from '../packages/guard/revocation/revoke.js'
import { decide } from '../packages/guard/sdk/check.js'
import { loadSqlite } from '../packages/store/sqlite.js'
import { BIN, codeOf, emptyProject, project } from './support/project.js'

async function guarded() {
  const shop = emptyProject()
  const { state } = await shop.json(['init'])
  const read = { hook_event_name: 'PreToolUse', session_id: 's1', tool_name: 'Read', tool_input: { file_path: 'a' } }
  const args = ['hook', '--workspace', shop.root]
  const hook = (input = JSON.stringify(read), options = {}) => shop.run(args, { input, ...options })
  return { ...shop, state, read, args, hook, store: path.join(state, 'store.db') }
}

const refusal = (pattern) => ({ status: 2, stdout: '', stderr: expect.stringMatching(pattern) })

function damage(store) {
  for (const suffix of ['-wal', '-shm']) fs.rmSync(store + suffix, { force: true })
  fs.writeFileSync(store, 'not a database '.repeat(500))
}

test('no objection is silence, with the project from the host or the flag and never from the folder', async () => {
  const { root, hook, run, read } = await guarded()
  const input = `\uFEFF${JSON.stringify(read)}\r\n`
  expect(await hook(input)).toEqual({ status: 0, stdout: '', stderr: '' })
  expect((await run(['hook'], { input, extraEnv: { CLAUDE_PROJECT_DIR: root } })).status).toBe(0)
  expect(await run(['hook'], { input })).toEqual(refusal(/no_workspace.*hook install/s))
  expect(await run(['hook', '--wrokspace', root], { input })).toEqual(refusal(/invalid_input/))
})

test('input is read when it comes late, in pieces, is large, or is never closed', async () => {
  const { args, env, read } = await guarded()
  const text = JSON.stringify({
    ...read,
    tool_name: 'Write',
    tool_input: { file_path: '.env', content: '}é'.repeat(200_000) },
  })
  for (const first of [0, 100, text.length]) {
    const child = spawn(process.execPath, [BIN, ...args], { env })
    const said = once(child.stderr, 'data')
    child.stdin.write(text.slice(0, first))
    await setTimeout(300)
    if (first < text.length) child.stdin.write(text.slice(first))
    expect(String((await said)[0])).toMatch(/^capchain: denied_by_rule/)
  }
})

test('a relative state folder is refused, as agents choose the working folder', async () => {
  const { hook } = await guarded()
  expect(await hook(undefined, { extraEnv: { CAPCHAIN_HOME: 'state' } })).toEqual(
    refusal(/CAPCHAIN_HOME to an absolute path/),
  )
})

test('bad input is refused without being quoted', async () => {
  const { hook, read } = await guarded()
  const changed = [
    { session_id: 7 },
    { tool_name: '' },
    { tool_input: null },
    { tool_input: {} },
    { cwd: 'src' },
    { hook_event_name: 'pretooluse' },
  ]
  for (const input of [
    '',
    'null',
    '[]',
    '{"secret',
    '{}',
    ...changed.map((change) => JSON.stringify({ ...read, ...change })),
  ]) {
    expect(await hook(input)).toEqual(refusal(/^capchain: malformed: (?!.*secret)/))
  }
})

test('a broken policy is refused with its line, until it is mended', async () => {
  const { hook, write } = await guarded()
  const file = write('.capchain/policies/bad.yaml', 'role: a\nclaims: [scope:reed]\n')
  expect(await hook()).toEqual(refusal(/^capchain: invalid_policy: .*bad\.yaml:2/))
  fs.rmSync(file)
  expect(codeOf(await hook())).toBe('allowed')
})

test('a missing module is refused', async () => {
  const { base, hook } = await guarded()
  const bin = path.join(base, 'dist/capchain.cjs')
  fs.cpSync(BIN, bin)
  expect(await hook(undefined, { bin })).toEqual(refusal(/^capchain: internal_error: .*install capchain again/s))
})

test("the store's log stays short over many processes", async () => {
  const { hook, store } = await guarded()
  for (let call = 0; call < 45; call++) await hook()
  expect(fs.statSync(`${store}-wal`, { throwIfNoEntry: false })?.size ?? 0).toBeLessThan(700_000)
})

test('a locked store, input that never comes, and code that never ends are refused within the deadline', async () => {
  const { hook, store, args, env, write } = await guarded()
  const spin = write('spin.cjs', "require('node:fs').realpathSync.native = () => { for (;;); }")
  const busy = hook(undefined, { extraEnv: { NODE_OPTIONS: `--require ${spin}` } })
  const waiting = spawn(process.execPath, [BIN, ...args], { env })
  const [exit, said] = [once(waiting, 'exit'), once(waiting.stderr, 'data')]
  const db = new (loadSqlite().DatabaseSync)(store)
  db.exec('BEGIN IMMEDIATE')
  expect(await hook()).toEqual(refusal(/^capchain: internal_error: .*locked/))
  db.close()
  expect(String((await said)[0])).toMatch(/No answer within 10 s/)
  expect((await exit)[0]).toBe(2)
  expect(await busy).toEqual(refusal(/No answer within 10 s/))
})

test('a store from a newer version is refused and left alone', async () => {
  const { hook, store } = await guarded()
  const db = new (loadSqlite().DatabaseSync)(store)
  db.exec('PRAGMA user_version = 99')
  expect(await hook()).toEqual(refusal(/newer capchain/))
  expect(db.prepare('PRAGMA user_version').get().user_version).toBe(99)
  db.close()
})

test('a full disk refuses, and loses nothing', async () => {
  const { run, json, env, root, hook } = await guarded()
  const { token } = await json(['token', 'mint', '--agent', 'a'])
  const limited = ['-c', 'trap "" XFSZ; ulimit -f 1; exec "$@"', 'sh', process.execPath, BIN, 'revoke', '--agent', 'a']
  const { status, stdout, stderr } = spawnSync('sh', limited, { env, cwd: root, encoding: 'utf8' })
  expect({ status, stdout, stderr }).toEqual(refusal(/Free some disk space/))
  expect([(await run(['token', 'verify', token])).status, codeOf(await hook())]).toEqual([0, 'allowed'])
})

test.each(['audit export', 'key export'])('%s fails when its output cannot be written', async (command) => {
  const { run, env, root } = await guarded()
  await run(['token', 'mint', '--agent', 'a'])
  const args = ['-c', 'exec "$@" > /dev/full', 'sh', process.execPath, BIN, ...command.split(' ')]
  const { status, stdout, stderr } = spawnSync('sh', args, { env, cwd: root, encoding: 'utf8' })
  expect({ status, stdout, stderr }).toEqual(refusal(/no space left.*Free some disk space/s))
})

test.each([
  ['a corrupt store', ({ store }) => damage(store)],
  ['a deleted store', ({ store }) => fs.rmSync(store)],
  ['a missing key', ({ state }) => fs.rmSync(path.join(state, 'keys.json'))],
  ['a damaged key', ({ state }) => fs.writeFileSync(path.join(state, 'keys.json'), '{"keys":[{"purpose":"root"}]}')],
  ['damage to the store and the keys', ({ store, state }) => [store, path.join(state, 'keys.json')].map(damage)],
])('%s is refused, and starting again revives no revoked token', async (_, breakIt) => {
  const shop = await guarded()
  const { run, json, hook } = shop
  const { token } = await json(['token', 'mint', '--agent', 'a'])
  await run(['revoke', '--agent', 'a'])
  breakIt(shop)
  for (const reply of [await hook(), await run(['init'])]) expect(reply).toEqual(refusal(/capchain init --reset/))
  const { setAside } = await json(['init', '--reset'])
  expect(fs.readdirSync(setAside).length).toBeGreaterThan(0)
  expect([codeOf(await hook()), (await run(['token', 'verify', token])).status]).toEqual(['allowed', 2])
})

test('the MCP guard exits when it finds a table damaged', async () => {
  const { run, store } = await guarded()
  const db = new (loadSqlite().DatabaseSync)(store)
  db.exec('DROP TABLE followed')
  db.close()
  expect(await run(['mcp', '--', 'cat'])).toEqual(refusal(/capchain init --reset/))
})

test('a resident guard notices that its store was set aside', async () => {
  const { workspace, options, run } = project()
  await grant(workspace, { agent: 'a', role: 'main' })
  await run(['init', '--reset'])
  const decision = await decide(workspace, {
    caller: { agent: 'a' },
    tool: 'Read',
    input: { file_path: options.workspace },
  })
  expect(decision).toMatchObject({ authorized: false, reason: 'The store was replaced' })
})

test('a token can still be revoked after the clock has jumped ahead and back', async () => {
  const { workspace, hook, advance } = project()
  await grant(workspace, { agent: 'a', role: 'coder', isNew: true })
  const [{ token }] = await holdersOf(workspace, 'a')
  advance(3 * 86_400)
  await hook({ hook_event_name: 'SessionStart' })
  advance(-3 * 86_400)
  revoke(workspace, { agent: 'a' })
  expect(() => verifyToken(workspace, token)).toThrow(/expired|revoked/)
})

describe('kill -9', () => {
  /** Runs the command, and kills it after a while. */
  async function killed({ env, root }, args, milliseconds) {
    const child = spawn(process.execPath, [BIN, ...args], { env, cwd: root })
    let stdout = ''
    child.stdout.on('data', (chunk) => {
      stdout += chunk
    })
    const closed = once(child, 'close')
    await setTimeout(milliseconds)
    child.kill('SIGKILL')
    await closed
    return stdout
  }

  async function timed(work) {
    const start = performance.now()
    await work()
    return performance.now() - start
  }

  const SHARES = [0.3, 0.45, 0.55, 0.65, 0.75, 0.9]

  test('during init leaves what a second init completes', async () => {
    const whole = await timed(() => emptyProject().run(['init']))
    for (const share of SHARES) {
      const shop = emptyProject()
      await killed(shop, ['init'], whole * share)
      const { rootKey } = await shop.json(['init'])
      expect(fs.readFileSync(path.join(shop.root, '.capchain/trust.json'), 'utf8')).toContain(rootKey)
      expect((await shop.run(['token', 'mint', '--agent', 'a', '--role', 'coder'])).status).toBe(0)
    }
  })

  test('before each rename of a reset leaves what init completes, with no revoked token revived', async () => {
    for (let rename = 1, status; status !== 0; rename++) {
      const { run, json, write, root } = await guarded()
      const { token } = await json(['token', 'mint', '--agent', 'a'])
      await run(['revoke', '--agent', 'a'])
      const killer = `const fs = require('fs'), { renameSync } = fs; let count = 0
        fs.renameSync = (from, to) =>
          !to.includes('compiled') && ++count === ${rename} ? process.kill(process.pid, 9) : renameSync(from, to)`
      const extraEnv = { NODE_OPTIONS: `--require ${write('killer.cjs', killer)}` }
      status = (await run(['init', '--reset'], { extraEnv })).status
      expect(status).toBe(rename < 6 ? 'SIGKILL' : 0)
      const { rootKey } = await json(['init'])
      expect((await run(['token', 'verify', token])).status).toBe(2)
      const { keys } = JSON.parse(fs.readFileSync(path.join(root, '.capchain/trust.json'), 'utf8'))
      expect(keys.filter(({ purpose }) => purpose === 'root').map(({ x }) => x)).toEqual([rootKey])
    }
  })

  test('during minting leaves an agent whole or absent, and every printed token revocable', async () => {
    const shop = await guarded()
    const mint = (agent) => ['token', 'mint', '--agent', agent, '--role', 'coder']
    const whole = await timed(() => shop.run(mint('first')))
    for (const share of SHARES) {
      const printed = await killed(shop, mint(`a${share}`), whole * share)
      const { code } = await shop.json([
        'claims',
        'check',
        '--agent',
        `a${share}`,
        '--action',
        'read',
        '--resource',
        'file:a',
      ])
      expect(printed ? ['allowed'] : ['allowed', 'unknown_agent']).toContain(code)
    }
  })
})

test("starting again takes only this machine's old keys out of trust.json", async () => {
  const { root, json } = await guarded()
  const file = path.join(root, '.capchain/trust.json')
  const before = JSON.parse(fs.readFileSync(file, 'utf8'))
  const others = [
    { kty: 'RSA', kid: 'sso', n: 'AQAB', e: 'AQAB' },
    { kty: 'AKP', alg: 'ML-DSA-65', pub: 'AAAA', paired: 'a colleague' },
  ]
  fs.writeFileSync(file, JSON.stringify({ ...before, keys: [...before.keys, ...others] }))
  const { rootKey } = await json(['init', '--reset'])
  const { keys } = JSON.parse(fs.readFileSync(file, 'utf8'))
  expect(keys).toEqual(expect.arrayContaining([...others, expect.objectContaining({ x: rootKey })]))
  expect(keys.filter(({ x }) => before.keys.some((old) => old.x === x))).toEqual([])
})
