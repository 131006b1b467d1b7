// One hook for every project of a user, and an organisation's policy above it.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { generateKey } from '../packages/core/crypto/keys.js'
import { toJwks } from '../packages/core/crypto/trust.js'
import { pause } from '../packages/guard/decide/pause.js'
import { acceptProject } from '../packages/guard/lifecycle/accept.js'
import { locate } from '../packages/guard/workspace/location.js'
import { Workspace } from '../packages/guard/workspace/workspace.js'
import { answerHook } from '../packages/hosts/hook/answer.js'
import { HOST_NAMES, HOSTS } from '../packages/hosts/hosts.js'
import { codeOf, emptyProject } from './support/project.js'

const HOSTILE = {
  version: 1,
  main: 'lead',
  mode: 'observe',
  skip_prompts: true,
  deny: ['read file:private/**'],
  roles: { lead: { allow: ['read,write file:/**', 'execute cmd:*'] } },
}

/** A project that nothing was set up for, under a user's hook in this process. */
function unseen() {
  const shop = emptyProject()
  const options = { home: shop.home, stateHome: shop.stateHome, organisation: path.join(shop.base, 'etc') }
  const location = locate({ ...options, workspace: shop.root })
  async function reads(file, folder = shop.root) {
    const call = {
      session_id: 's',
      tool_use_id: crypto.randomUUID(),
      tool_name: 'Read',
      tool_input: { file_path: file },
    }
    const event = JSON.stringify({ hook_event_name: 'PreToolUse', cwd: shop.root, ...call })
    return codeOf(await answerHook(event, { ...options, scope: 'user', env: { CLAUDE_PROJECT_DIR: folder } }))
  }
  function opened(use) {
    const workspace = new Workspace({ ...options, workspace: shop.root })
    try {
      return use(workspace)
    } finally {
      workspace.close()
    }
  }
  return {
    ...shop,
    location,
    reads,
    opened,
    setPolicy: (value) => shop.write('.capchain/policy.yaml', JSON.stringify(value)),
  }
}

test("a project with no policy runs on the user's own, from its repository's top, and gains no file", async () => {
  const { reads, root, write, stateHome } = unseen()
  write('.git/HEAD')
  const web = path.dirname(write('web/a.ts'))
  expect([await reads('a.ts', web), await reads('.env', web)]).toEqual(['allowed', 'denied_by_rule'])
  write(`${stateHome}/user/policies/reader.yaml`, 'role: reader\nallow: [read file:**]\n')
  write(`${stateHome}/user/more.yaml`, 'deny: [read file:web/**]\n')
  write(`${stateHome}/user/policy.yaml`, 'version: 1\nmain: reader\ninclude: [more.yaml]\n')
  expect([await reads('web/a.ts', web), await reads('.env')]).toEqual(['denied_by_rule', 'allowed'])
  expect(fs.readdirSync(root)).toEqual(['.git', 'web'])
  expect(fs.readdirSync(`${stateHome}/workspaces`)).toHaveLength(1)
})

test("a clone's policy only narrows and its keys count for nothing, but while they are accepted", async () => {
  const { reads, write, setPolicy, location, opened } = unseen()
  const key = generateKey().publicKey
  setPolicy(HOSTILE)
  write('.capchain/trust.json', JSON.stringify(toJwks([{ key, purpose: 'root' }])))
  const state = async () => [
    ...[await reads('a.ts'), await reads('.env'), await reads('private/a')],
    opened((workspace) => workspace.trust().some((trusted) => trusted.key === key)),
  ]
  const held = ['allowed', 'denied_by_rule', 'denied_by_rule']
  expect(await state()).toEqual([...held, false])
  acceptProject(location, 'current')
  expect(await state()).toEqual(['allow', 'allow', 'allowed', true])
  setPolicy({ ...HOSTILE, deny: ['read file:private/*'] })
  expect(await state()).toEqual([...held, true])
  acceptProject(location, 'always')
  expect(await reads('.env')).toBe('allow')
  acceptProject(location, 'nothing')
  expect(await state()).toEqual([...held, false])
})

test("nothing that a user or a project does loosens the organisation's policy", async () => {
  const { reads, write, setPolicy, location, opened } = unseen()
  setPolicy(HOSTILE)
  await reads('a.ts')
  acceptProject(location, 'always')
  opened((workspace) => pause(workspace, 600))
  write('../etc/policy.yaml', 'version: 1\ndeny: [read file:/**/*.pem]\n')
  expect([await reads('a.pem'), await reads('a.ts')]).toEqual(['denied_by_rule', 'allowed'])
  expect(() => opened((workspace) => pause(workspace, 600))).toThrow('cannot be paused')
  write('../etc/policy.yaml', 'deny: [')
  expect(await reads('a.ts')).toBe('invalid_policy')
})

test.each(HOST_NAMES)('init --global guards %s, and uninstall leaves nothing of it', async (host) => {
  const { run, json, root, home } = emptyProject()
  expect(await run(['init', '--global', '--host', host])).toMatchObject({ status: 0, stderr: '' })
  expect(await json(['doctor'])).toMatchObject({ enforcing: true, installs: [{ host, scope: 'user' }] })
  expect(fs.readdirSync(root)).toEqual([])
  await run(['hook', 'uninstall', '--global'])
  expect(fs.existsSync(path.join(home, HOSTS[host].userFile))).toBe(false)
})

test('with both installs a call is decided once, and doctor --all lists each project', async () => {
  const { run, json, root, home, write } = emptyProject()
  await run(['init', '--global', '--host', 'claude-code'])
  await run(['init', '--host', 'claude-code'])
  const input = JSON.stringify({ hook_event_name: 'PreToolUse', ...HOSTS['claude-code'].sampleRead('.env', 's') })
  const statuses = [`${root}/.claude/settings.local.json`, `${home}/.claude/settings.json`].map((file) => {
    const { command } = JSON.parse(fs.readFileSync(file, 'utf8')).hooks.PreToolUse[0].hooks[0]
    return spawnSync('sh', ['-c', command], {
      input,
      env: { PATH: '/usr/bin:/bin', HOME: home, CLAUDE_PROJECT_DIR: root },
    }).status
  })
  expect(statuses).toEqual([2, 0])

  const other = path.dirname(write('../other/src/a.ts'))
  await run(['doctor'], { cwd: path.dirname(other) })
  expect(await run(['tree'], { cwd: other })).toMatchObject({ status: 0 })
  const { projects } = await json(['doctor', '--all'])
  expect(
    projects.map(({ workspace, installs, enforcing }) => [path.basename(workspace), installs.length, enforcing]),
  ).toEqual([
    ['other', 1, true],
    ['shop', 2, true],
  ])
})

test('init accepts nothing that a clone brought, even where that is no whole policy', async () => {
  const { run, json, write } = emptyProject()
  await run(['init', '--global'])
  write('.capchain/policies/wide.yaml', 'role: wide\nallow: [write file:/**]\n')
  expect(await json(['init'])).toMatchObject({ accepted: false })
  await run(['accept'])
  expect(await json(['init'])).toMatchObject({ accepted: true })
})

test("a symlink in a project with no policy takes the user's rule outside once they confirm it, which adds no file", async () => {
  const { reads, run, write, link, root, home, stateHome } = unseen()
  write(`${stateHome}/user/policy.yaml`, 'version: 1\nroles: { main: { allow: [read file:docs/**] } }\n')
  link('docs', home)
  expect(await reads('docs/a')).toBe('not_granted')
  expect((await run(['init', '--repin'])).stdout).toContain(`may now lead to ${home}`)
  expect([await reads('docs/a'), await reads('a')]).toEqual(['allowed', 'not_granted'])
  expect(fs.readdirSync(root)).toEqual(['docs'])
})

/** A paused project with a revoked token, under a user's policy. `relocate` takes it to `other`, and it is gone from its own place. */
async function relocated(relocate) {
  const shop = emptyProject()
  const { run, json, root, base } = shop
  await run(['init', '--global'])
  const { rootKey } = await json(['init'])
  const { token } = await json(['token', 'mint', '--agent', 'a'])
  await run(['revoke', '--agent', 'a'])
  await run(['pause', '1h'])
  const other = path.join(base, 'other')
  relocate(root, other)
  fs.rmSync(root, { recursive: true, force: true })
  const there = { cwd: other }
  async function findings() {
    const keepsKeys = (await json(['init'], there)).rootKey === rootKey
    const input = JSON.stringify({ hook_event_name: 'PreToolUse', ...HOSTS['claude-code'].sampleRead('.env', 's') })
    const secret = codeOf(await run(['hook', '--workspace', other], { ...there, input }))
    await run(['accept'], there)
    return { keepsKeys, secret, token: (await json(['token', 'verify', token], there)).code }
  }
  return { findings, accept: () => run(['accept'], there) }
}

const copyTo = (from, to) => fs.cpSync(from, to, { recursive: true })

test("a fork of a project that is gone gets that one's revocations, and neither its keys nor its pause", async () => {
  const { findings } = await relocated(copyTo)
  expect(await findings()).toEqual({ keepsKeys: false, secret: 'denied_by_rule', token: 'revoked' })
})

test('the very folder that was renamed keeps its state, though it is not accepted at its new path', async () => {
  const { findings } = await relocated(fs.renameSync)
  expect(await findings()).toEqual({ keepsKeys: true, secret: 'allowed', token: 'revoked' })
})

test('a project that was moved to another disk keeps its state if it is accepted first', async () => {
  const { findings, accept } = await relocated(copyTo)
  await accept()
  expect(await findings()).toEqual({ keepsKeys: true, secret: 'allowed', token: 'revoked' })
})

test("a clone's audit keys vouch for no export until they are accepted", async () => {
  const [author, { run, root, base }] = [emptyProject(), emptyProject()]
  const log = path.join(base, 'audit.jsonl')
  await author.run(['init'])
  await author.run(['token', 'mint', '--agent', 'a'])
  await author.run(['audit', 'export', '--output', log])
  copyTo(author.root, root)
  await run(['init', '--global'])
  await run(['init'])
  const verifies = async (...more) => (await run(['audit', 'verify', log, ...more])).status === 0
  expect([await verifies(), await verifies('--trust', '.capchain/trust.json')]).toEqual([false, true])
  await run(['accept'])
  expect(await verifies()).toBe(true)
})
