import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { BIN, emptyProject } from '../../test/support/project.js'
import { Store } from './store.js'

/** A workspace that no process holds open, with a token that was revoked. */
async function setUp() {
  const shop = emptyProject()
  const { state } = await shop.json(['init'])
  const { token } = await shop.json(['token', 'mint', '--agent', 'a'])
  await shop.run(['revoke', '--agent', 'a'])
  return { ...shop, state, token, store: path.join(state, 'store.db') }
}

test('a store that was cut short is refused, with the advice to restore it', async () => {
  const { run, store, token } = await setUp()
  const whole = fs.readFileSync(store)
  for (const length of [1, 5000, 8192, whole.length - 1]) {
    for (const suffix of ['-wal', '-shm']) fs.rmSync(store + suffix, { force: true })
    fs.writeFileSync(store, whole.subarray(0, length))
    expect([length, (await run(['token', 'verify', token])).stderr]).toEqual([length, expect.stringMatching(/backup/)])
  }
})

test('so is one whose log is still beside it', async () => {
  const { run, root, store } = await setUp()
  const read = {
    hook_event_name: 'PreToolUse',
    session_id: 's',
    cwd: root,
    tool_name: 'Read',
    tool_input: { file_path: 'a' },
  }
  // The last connection to close may fold the log into the store.
  const other = new Store(store)
  await run(['hook', '--workspace', root], { input: JSON.stringify(read) })
  const files = [store, `${store}-wal`].map((file) => [file, fs.readFileSync(file)])
  other.db.close()
  for (const share of [0.5, 0.68, 0.8]) {
    for (const [file, bytes] of files) fs.writeFileSync(file, bytes)
    fs.truncateSync(store, Math.floor(share * files[0][1].length))
    expect((await run(['token', 'mint', '--agent', 'b'])).stderr).toMatch(/backup/)
  }
})

test('a store on a read-only mount gets the advice to mount it writable', async () => {
  const { env, root, state } = await setUp()
  const mounts = ['--dev-bind', '/', '/', '--ro-bind', state, state]
  const args = [...mounts, process.execPath, BIN, 'revoke', '--agent', 'a']
  expect(spawnSync('bwrap', args, { env, cwd: root, encoding: 'utf8' }).stderr).toMatch(/Its disk is read-only/)
})

test('a trust file or a token that was saved as UTF-16 is refused by name', async () => {
  const { run, root, write, token } = await setUp()
  const asUtf16 = (name, text) => write(name, Buffer.from(`\uFEFF${text}`, 'utf16le'))
  const trust = fs.readFileSync(path.join(root, '.capchain/trust.json'), 'utf8')
  const said = [
    await run(['token', 'verify', asUtf16('token.txt', token)]),
    await run(['key', 'trust', asUtf16('other.json', trust)]),
  ]
  asUtf16('.capchain/trust.json', trust)
  said.push(await run(['token', 'verify', token]))
  for (const { stderr } of said) expect(stderr).toMatch(/is not UTF-8 text.*Save it as UTF-8/s)
})
