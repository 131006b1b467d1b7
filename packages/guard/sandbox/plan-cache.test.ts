// A plan is kept only while making it again would give the same.
import fs from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { heldTo, sandboxedProject } from '../../../test/support/sandbox.js'
import { settleDisk } from '../../../test/support/settled-disk.js'
import { NO_LINE } from '../../sandbox/plan/line.js'
import { loadState } from '../decide/call-state.js'
import { planFor } from './command-sandbox.js'
import { rightsOf } from './rights.js'
import { planOfAgent } from './show.js'

async function plannedProject() {
  const shop = sandboxedProject()
  shop.git('init', '-q')
  for (const file of ['src/cart/a.ts', 'src/cart/.env.test', '../home/.claude/skills/a/b', '../tmp/file'])
    shop.write(file)
  shop.write('.gitignore', 'dist\n')
  shop.git('add', 'src')
  shop.git('commit', '-qm', 'Start')
  shop.git('worktree', 'add', '-q', '../copy')
  await shop.agent('coder', { role: 'coder', deny: heldTo('src/cart') })
  const env = { ...shop.env, TMPDIR: path.join(shop.base, 'tmp') }
  const line = { ...NO_LINE, commands: ['cmd:git add .'], writes: [path.join(shop.root, 'src/cart/new.ts')] }
  const stateNow = () => loadState(shop.workspace, { caller: { agent: 'coder' }, env })
  const kept = async (state) => planFor(shop.workspace, state ?? (await stateNow()), { line })
  async function fresh() {
    const state = await stateNow()
    return planFor(shop.workspace, state, { line, rights: { ...rightsOf(state), identity: undefined } })
  }
  return { ...shop, stateNow, kept, fresh }
}

test('all that planning asks of the disk is asked again before a plan is reused', async () => {
  const shop = await plannedProject()
  const state = await shop.stateNow()
  await shop.fresh()
  const names = Object.keys(fs).filter((name) => name.endsWith('Sync') && fs[name] && name !== 'realpathSync')
  const spies = [...names.map((name) => [name, vi.spyOn(fs, name)]), ['realPath', vi.spyOn(fs.realpathSync, 'native')]]
  onTestFinished(() => vi.restoreAllMocks())
  // Nothing has been still for long enough to be trusted, so the index reads every folder.
  vi.spyOn(Date, 'now').mockReturnValue(0)
  async function asked() {
    vi.clearAllMocks()
    await shop.kept(state)
    const calls = spies.flatMap(([name, spy]) => spy.mock.calls.map(([file]) => [name, file]))
    return new Set(calls.filter(([, file]) => typeof file === 'string').map((call) => call.join(' ')))
  }
  const [first, again] = [await asked(), await asked()]
  expect(first.size).toBeGreaterThan(100)
  // The index's stamp stands for its content.
  expect([...first].filter((call) => !again.has(call) && !call.endsWith('/.git/index'))).toEqual([])
  expect(again).not.toContain(`readFileSync ${shop.root}/.git/index`)
})

test('each change on disk that alters a plan holds for the next one', async () => {
  const shop = await plannedProject()
  const tick = settleDisk(shop)
  const at = (file) => path.join(shop.root, file)
  const changes = {
    'a denied file': () => shop.write('src/cart/deep/.env'),
    'a moved one': () => fs.renameSync(at('src/cart/deep'), at('src/cart/other')),
    'one in a worktree': () => shop.write('../copy/.env'),
    'one at a fixed path': () => shop.write('../home/.netrc'),
    'a protected folder': () => shop.write('src/cart/.claude/settings.json'),
    'a socket': () => shop.write('../tmp/tmux-0/default'),
    'a link to a skill': () => shop.link('../home/.claude/skills/b', at('src/cart/other')),
    'an ignore file of the same size': () => fs.writeFileSync(at('.gitignore'), 'tsid\n'),
    'content that git does not track': () => fs.writeFileSync(at('src/cart/.env.test'), 'elpmas\n'),
    'content that it now does': () => shop.git('add', 'src/cart/.env.test'),
    "git's own list": () => fs.appendFileSync(at('.git/info/exclude'), 'more\n'),
    'a granted folder that is now a link': () => [
      fs.renameSync(at('src/cart'), at('src/b')),
      shop.link('src/cart', 'b'),
    ],
  }
  for (const [name, change] of Object.entries(changes)) {
    // The second use of a plan takes the stamps that the third relies on.
    await shop.kept()
    const before = await shop.kept()
    tick()
    change()
    const after = await shop.kept()
    expect(after, name).toEqual(await shop.fresh())
    expect(after, name).not.toEqual(before)
  }
})

test('a revoked claim holds for the next plan', async () => {
  const shop = await plannedProject()
  const before = await shop.kept()
  shop.guard.revoke({ agent: 'coder', claim: 'scope:write' })
  expect(await shop.kept()).toEqual(await shop.fresh())
  expect(await shop.kept()).not.toEqual(before)
})

test('rights with a condition on files are planned for each time', async () => {
  const shop = sandboxedProject({
    policy: {
      roles: { clerk: { allow: ['execute cmd:*'] } },
      grants: [{ conditions: ['resource.name != "a"'], allow: ['read file:data/**'] }],
    },
  })
  await shop.agent('clerk', { role: 'clerk' })
  const state = await loadState(shop.workspace, { caller: { agent: 'clerk' }, env: shop.env })
  expect(rightsOf(state).identity).toBeUndefined()
})

test('the same variables in another order share a plan, and other variables do not', async () => {
  const shop = sandboxedProject()
  await shop.agent('coder')
  const planWith = (variables) => planOfAgent(shop.workspace, 'coder', { env: Object.fromEntries(variables) })
  const variables = Object.entries(shop.env)
  const first = await planWith(variables)
  expect(await planWith(variables.toReversed())).toBe(first)
  expect((await planWith([...variables, ['SSH_AUTH_SOCK', shop.write('socket')]])).regions).not.toEqual(first.regions)
})
