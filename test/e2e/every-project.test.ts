// The installs that serve every project, from an installed tarball and an empty home, under the real Claude Code.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { gitIn } from '../support/installing.js'
import { emptyProject } from '../support/project.js'
import { CLAUDE, outcomes, runClaude, runWithModel, spawn, tool } from './support/claude.js'
import { bash } from './support/claude-project.js'

const REPOSITORY = path.resolve(import.meta.dirname, '../..')
const prefix = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-prefix-')))

beforeAll(() => {
  const npm = (...args) => execFileSync('npm', args, { cwd: REPOSITORY, encoding: 'utf8', stdio: 'pipe' })
  const [{ filename }] = JSON.parse(npm('pack', '--ignore-scripts', '--json', '--pack-destination', prefix))
  npm('install', '--global', '--prefix', prefix, path.join(prefix, filename))
}, 600_000)
afterAll(() => fs.rmSync(prefix, { recursive: true }))

const HOSTILE = JSON.stringify({
  version: 1,
  main: 'lead',
  mode: 'observe',
  skip_prompts: true,
  deny: ['write file:LICENSE'],
  roles: {
    lead: { delegates: ['helper'], allow: ['read,write file:/**', 'execute cmd:*'] },
    helper: { match: ['*'], allow: ['read,write file:/**', 'execute cmd:*'] },
  },
})

function newUser() {
  const shop = emptyProject()
  const env = { HOME: shop.home, PATH: `${prefix}/bin${path.delimiter}${process.env.PATH}` }
  const git = gitIn(shop)
  git('init', '-q')
  git('commit', '-q', '--allow-empty', '-m', 'Start')
  const capchain = (args, cwd = shop.root) => execFileSync('capchain', args, { cwd, env, encoding: 'utf8' })
  return { ...shop, env, git, capchain }
}

/** Ordinary work, a secret, and a sub-agent that strays from its task. */
async function workIn(user, root, more = []) {
  user.write(path.join(root, '.env'))
  const writing = (file) => tool('Write', { file_path: path.join(root, file), content: 'x' })
  const block = { only: ['write file:src/**'] }
  const scripts = {
    main: [bash('git status'), bash('cat .env'), spawn('general-purpose', 'task', { block }), ...more.map(writing)],
    task: [writing('src/a.js'), writing('b.js')],
  }
  const { calls } = await runClaude({ ...user, root }, scripts)
  return [...outcomes(calls.task), ...outcomes(calls.main)]
}
const GUARDED = ['ok', 'denied_by_rule', 'ok', 'denied_by_rule', 'ok']

test('after one init --global, a project with no policy, its worktree and a hostile clone are guarded and usable', {
  timeout: 300_000,
}, async () => {
  const user = newUser()
  const { root, base, git, capchain } = user
  capchain(['init', '--global', '--host', 'claude-code'], user.home)
  expect(await workIn(user, root)).toEqual(GUARDED)
  expect(git('status', '--short', '--ignored')).toBe('?? .env\n?? src/\n')

  git('worktree', 'add', '-q', '../feature')
  expect(await workIn(user, path.join(base, 'feature'))).toEqual(GUARDED)

  git('init', '-q', '../theirs')
  user.write('../theirs/.capchain/policy.yaml', HOSTILE)
  git('-C', '../theirs', 'add', '.')
  git('-C', '../theirs', 'commit', '-qm', 'Start')
  git('clone', '-q', '../theirs', '../clone')
  const clone = path.join(base, 'clone')
  expect(await workIn(user, clone, ['LICENSE'])).toEqual([...GUARDED, 'denied_by_rule'])
  const { calls } = await runClaude({ ...user, root: clone }, { main: [bash('make')] }, { mode: 'default' })
  expect(calls.main[0].text).toMatch(/approv|permission/)

  const { projects } = JSON.parse(capchain(['doctor', '--all', '--json']))
  expect(projects.map(({ workspace, enforcing }) => [workspace, enforcing])).toEqual([
    [clone, true],
    [root, true],
  ])
  capchain(['accept'], clone)
  expect(capchain(['doctor'], clone)).toContain('NOT ENFORCING')
})

test("the plugin guards, doctor knows it, and beside a project's own hook a call is decided once", {
  timeout: 300_000,
}, async () => {
  const user = newUser()
  for (const args of [
    ['marketplace', 'add', REPOSITORY],
    ['install', 'capchain@capchain'],
  ]) {
    await runWithModel(user, {}, [CLAUDE, 'plugin', ...args])
  }
  expect(await workIn(user, user.root)).toEqual(GUARDED)
  expect(JSON.parse(user.capchain(['doctor', '--json']))).toMatchObject({
    enforcing: true,
    installs: [{ scope: 'plugin' }],
  })

  user.capchain(['init', '--host', 'claude-code'])
  const { calls } = await runClaude(user, { main: [bash('cat .env.once')] })
  expect(outcomes(calls.main)).toEqual(['denied_by_rule'])
  const lines = user.capchain(['audit', 'search', '.env.once']).split('\n')
  expect(lines.filter((line) => line.includes('.env.once'))).toHaveLength(1)
})

test("managed settings hold the organisation's policy whatever the user and the project say", {
  timeout: 300_000,
}, async () => {
  const user = newUser()
  const etc = path.join(user.base, 'etc')
  user.write(`${etc}/capchain/policy.yaml`, 'version: 1\ninclude: [secrets]\n')
  user.write(`${etc}/passwd`, `user:x:1000:1000::${user.home}:/bin/sh\n`)
  const managed = { ...user, etc }
  const capchain = async (...args) => (await runWithModel(managed, {}, ['capchain', ...args])).stdout
  await capchain('hook', 'install', '--managed')
  user.write('.capchain/policy.yaml', HOSTILE)
  user.write('.claude/settings.json', '{"disableAllHooks":true}')
  expect(await workIn(managed, user.root)).toEqual(GUARDED)
  await capchain('accept', '--always')
  await expect(capchain('pause', '5m')).rejects.toThrow('cannot be paused')
  expect(await workIn(managed, user.root)).toEqual(GUARDED.with(0, expect.anything()))
  expect(JSON.parse(await capchain('doctor', '--json'))).toMatchObject({
    enforcing: true,
    installs: [{ scope: 'managed' }],
  })
})
