import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { codeOf, project } from '../../../test/support/project.js'
import { family, service } from '../../../test/support/service.js'
import { trustKeys } from '../keys/trust.js'
import { initWorkspace } from '../lifecycle/init.js'
import { follow } from '../revocation/sync.js'

const copy = (from, to) => fs.cpSync(from, to, { recursive: true })
const moveAnd = (leave) => (from, to) => {
  fs.renameSync(from, to)
  leave(from, to)
}
const WAYS = [
  ['moved', moveAnd(() => {})],
  ['moved, with a symlink left behind', moveAnd((from, to) => fs.symlinkSync(to, from))],
  ['moved, with a folder left behind', moveAnd((from) => fs.mkdirSync(from))],
  ['copied', copy],
]

function setUp() {
  const shop = project()
  const mint = async (agent, cwd) => (await shop.json(['token', 'mint', '--agent', agent], { cwd })).token
  const verify = async (token, cwd) => codeOf({ ...(await shop.run(['token', 'verify', token], { cwd })), stdout: '' })
  const init = (workspace, more) => {
    const opened = initWorkspace({ ...shop.options, workspace, ...more }).workspace
    onTestFinished(() => opened.close())
    return opened
  }
  return { ...shop, mint, verify, init, other: path.join(shop.base, 'other') }
}

describe.each(WAYS)('a project that was %s', (_, relocate) => {
  test('keeps its revocations, and its other tokens', async () => {
    const { root, other, run, mint, verify, init } = setUp()
    const [revoked, kept] = [await mint('a'), await mint('b')]
    await run(['revoke', '--agent', 'a'])
    relocate(root, other)
    init(other)
    expect([await verify(revoked, other), await verify(kept, other)]).toEqual(['revoked', 'allowed'])
  })

  test("keeps them too if it is a clone, whose trust file names another machine's keys", async () => {
    const [{ root, base, other, run, verify, init }, teammate] = [setUp(), setUp()]
    const [token, clone] = [await teammate.mint('a'), path.join(base, 'clone')]
    copy(teammate.root, clone)
    init(clone)
    await run(['revoke', '--token', token], { cwd: clone })
    relocate(clone, other)
    init(other)
    expect([await verify(token, other), await verify(token, root)]).toEqual(['revoked', 'untrusted_root'])
  })
})

test('copies share later revocations, whichever makes them', async () => {
  const { root, other, run, mint, verify, init } = setUp()
  const [first, second] = [await mint('a'), await mint('b')]
  copy(root, other)
  init(other)
  await run(['revoke', '--agent', 'a'])
  await run(['revoke', '--token', second], { cwd: other })
  expect([await verify(first, other), await verify(second, root)]).toEqual(['revoked', 'revoked'])
})

test("a project that is moved onto another's old path keeps its revocations, with no init", async () => {
  const { root, other, run, mint, verify, init } = setUp()
  fs.mkdirSync(other)
  init(other)
  const token = await mint('a')
  await run(['revoke', '--agent', 'a'])
  fs.rmSync(other, { recursive: true })
  fs.renameSync(root, other)
  expect(await verify(token, other)).toBe('revoked')
})

test("a copy and a reset keep following, and keep what was revoked of others' tokens", async () => {
  const [{ root, other, workspace, run, init }, tree, api] = [setUp(), await family(), await service()]
  trustKeys(workspace, tree.trustFile)
  await follow(workspace, { from: api.url, publisher: api.publisher })
  await run(['revoke', '--token', tree.coder.token])
  const { source, expires } = workspace.store.revocations.followed()
  copy(root, other)
  for (const { store } of [init(other), init(root, { reset: true })]) {
    expect(store.revocations.followed()).toMatchObject({ source, expires })
    expect(store.revocations.hasLink(tree.coder.id)).toBe(true)
  }
})

test("looking for copies upgrades no other project's store, which an older capchain may run", () => {
  const { other, workspace, init } = setUp()
  workspace.store.db.exec('PRAGMA user_version = 1')
  fs.mkdirSync(other)
  init(other)
  expect(workspace.store.db.value('PRAGMA user_version')).toBe(1)
})

describe('the hook that a copy brings along', () => {
  const HOSTS = [
    ['claude-code', '.claude/settings.local.json', 'Read', 'file_path'],
    ['codex', '.codex/hooks.json', 'view_image', 'path'],
  ]

  async function installed([host, file, tool_name, argument]) {
    const shop = setUp()
    await shop.run(['init', '--host', host])
    const { command } = JSON.parse(fs.readFileSync(path.join(shop.root, file), 'utf8')).hooks.PreToolUse[0].hooks[0]
    function read(cwd) {
      const input = JSON.stringify(shop.payload({ cwd, tool_name, tool_input: { [argument]: path.join(cwd, 'a') } }))
      const env = { ...shop.env, ...(host === 'claude-code' && { CLAUDE_PROJECT_DIR: cwd }) }
      return codeOf(spawnSync('sh', ['-c', command], { cwd, env, input, encoding: 'utf8' }))
    }
    return { ...shop, read }
  }

  test.each(HOSTS)("refuses until init, and then obeys the copy's policy: %s", async (...host) => {
    const { root, other, write, read, init } = await installed(host)
    copy(root, other)
    write(`${other}/.capchain/policy.yaml`, JSON.stringify({ version: 1, main: 'm', roles: { m: { allow: [] } } }))
    expect([read(root), read(other)]).toEqual(['allowed', 'no_workspace'])
    init(other)
    expect([read(root), read(other)]).toEqual(['allowed', 'not_granted'])
  })

  test('goes on judging a git worktree as the project itself', async () => {
    const { root, other, env, read } = await installed(HOSTS[0])
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: root, env })
    git('init', '-q')
    git('add', '.capchain')
    git('commit', '-qm', 'Add the policy')
    git('worktree', 'add', '-q', other)
    expect(read(other)).toBe('allowed')
  })
})
