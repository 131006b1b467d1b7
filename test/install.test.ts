import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { HOST_NAMES, HOSTS } from '../packages/hosts/hosts.js'
import { installHook, uninstallHook } from '../packages/hosts/install/install.js'
import { copyOfBuild, gitIn, runInstalled, withClaude } from './support/installing.js'
import { emptyProject, project } from './support/project.js'

const LOCAL = '.claude/settings.local.json'
const read = ({ root }, file = LOCAL) => fs.readFileSync(path.resolve(root, file), 'utf8')
const install = (shop, host = 'claude-code', autoDeny?) => installHook(shop.workspace.location, host, autoDeny)
const uninstall = (shop, host = 'claude-code') => uninstallHook(shop.workspace.location, host)

/** What the installed line says to a read of this file. */
function reading(shop, name, host = 'claude-code', cwd?) {
  const { file, gate, sampleRead } = HOSTS[host]
  return runInstalled(shop, file, gate, sampleRead(path.join(shop.root, name), 's1'), cwd)
}

test('init --host is the whole set-up, whatever the folders are called, and git sees no machine path', async () => {
  const shop = emptyProject("Zoë's $(touch x) *[shop]")
  const git = gitIn(shop)
  git('init', '-q', '..')
  const { stdout } = await shop.run(['init', '--host', 'claude-code'], copyOfBuild(shop))
  expect(stdout).toContain('capchain doctor')
  expect(reading(shop, 'a.ts')).toMatchObject({ status: 0, stdout: '', stderr: '' })
  expect(reading(shop, '.env')).toMatchObject({ status: 2, stderr: expect.stringContaining('denied_by_rule') })
  expect(git('ls-files', '--others', '--exclude-standard')).toBe('.capchain/policy.yaml\n.capchain/trust.json\n')
})

test('a project that becomes a repository later still keeps the file out', () => {
  const shop = project()
  install(shop)
  const git = gitIn(shop)
  git('init', '-q')
  expect(git('ls-files', '--others', '--exclude-standard')).not.toContain(LOCAL)
})

test('with capchain gone every event that can stop a call fails closed, and init mends it', async () => {
  const shop = project()
  const { copy, bin } = copyOfBuild(shop)
  await shop.run(['hook', 'install', '--auto-deny'], { bin })
  fs.rmSync(copy, { recursive: true })
  const { SubagentStop, Stop: _, Interrupt: __, PostToolBatch: ___, ...others } = JSON.parse(read(shop)).hooks
  expect(Object.keys(others)).toHaveLength(8)
  for (const [event, [{ hooks }]] of Object.entries(others)) {
    expect(hooks[0]).toMatchObject({ onFailure: 'block', timeout: 120 })
    expect(runInstalled(shop, LOCAL, event, {}).status).toBe(2)
  }
  expect(runInstalled(shop, LOCAL, 'SubagentStop', {}).status).toBe(0)
  expect(runInstalled(shop, LOCAL, 'SessionStart', {}).stderr).toContain('run: capchain hook mend')
  await shop.run(['init'])
  expect(reading(shop, 'a.ts').status).toBe(0)
  expect(read(shop).match(/ --workspace \S+ --auto-deny/g)).toHaveLength(12)
})

test.each(HOST_NAMES)(
  '%s: a committed hook blocks in a clone until init, which changes no committed file',
  async (host) => {
    const shop = project()
    const git = gitIn(shop)
    git('init', '-q')
    shop.write(LOCAL, '{}\n')
    git('add', '.')
    expect(install(shop, host).portable).toBe(true)
    git('add', '.')
    git('commit', '-qm', 'Guard')
    expect(git('show')).not.toMatch(/capchain-\w{6}|capchain\.cjs/)

    const clone = emptyProject()
    git('clone', '-q', '.', clone.root)
    expect(reading(clone, 'a.ts', host)).toMatchObject({ status: 2, stderr: expect.stringMatching(/capchain.*hook/) })
    await clone.run(['init'])
    const start = host === 'codex' ? path.dirname(clone.write('node_modules/deep/a')) : clone.root
    expect(reading(clone, 'a.ts', host, start).status).toBe(0)
    expect(reading(clone, '.env', host, start).stderr).toMatch(/^capchain: denied_by_rule/)
    fs.rmSync(path.join(clone.root, 'node_modules'), { recursive: true, force: true })
    await clone.run(['init', '--host', host])
    expect((await clone.json(['doctor'])).enforcing).toBe(true)
    expect(gitIn(clone)('status', '--short')).toBe('')
  },
)

test.each(HOST_NAMES)('%s: uninstall leaves no file behind', (host) => {
  const shop = project()
  const files = () =>
    fs.readdirSync(shop.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  const before = files()
  expect([install(shop, host).changed, install(shop, host).changed]).toEqual([true, false])
  expect([uninstall(shop, host).changed, uninstall(shop, host).changed]).toEqual([true, false])
  expect(files()).toEqual(before)
})

test('a symlinked file keeps its link, mode, byte order mark and line ends, and gets no machine path', () => {
  const shop = project()
  const text = '\ufeff{\r\n\t"permissions": { "allow": ["Bash(ls:*)"] },\r\n\t"n": 1.50\r\n}'
  const target = shop.write('../dotfiles/claude.json', text)
  fs.chmodSync(target, 0o600)
  shop.link(LOCAL, target)
  install(shop)
  expect(read(shop, target)).toContain('\r\n\t\t"PreToolUse"')
  expect(read(shop, target)).not.toContain(shop.base)
  uninstall(shop)
  expect([read(shop), fs.readlinkSync(path.join(shop.root, LOCAL))]).toEqual([text, target])
  expect(fs.statSync(target).mode & 0o777).toBe(0o600)
})

test.each([
  ['{\n"a": "secret",\n}', 'is not valid JSON (line 3'],
  ['{ // Claude Code skips this\n}', 'is not valid JSON (line 1'],
  ['[]', 'does not hold a JSON object'],
  ['{"hooks": []}', '"hooks" in'],
  ['{"hooks": {"PreToolUse": {}}}', '"hooks.PreToolUse" in'],
  [Buffer.from('\ufeff{}', 'utf16le'), 'not UTF-8'],
])('bad settings %j are an error that changes nothing', (content, message) => {
  const shop = project()
  const file = shop.write(LOCAL, content)
  expect(() => install(shop)).toThrow(message)
  expect(fs.readFileSync(file)).toEqual(Buffer.from(content))
  expect(fs.readdirSync(path.dirname(file))).toEqual(['settings.local.json'])
})

test('an old Claude Code gets no event that would make it skip the file, and a very old one is refused', async () => {
  const shop = project()
  expect((await shop.run(['hook', 'install'], withClaude(shop, '2.1.68'))).stderr).toContain('claude update')
  await shop.run(['hook', 'install'], withClaude(shop, '2.1.100'))
  expect(read(shop)).not.toContain('PreSkillShellCommand')
  await shop.run(['hook', 'install'], withClaude(shop, '2.1.101'))
  expect(read(shop)).toContain('PreSkillShellCommand')
})

test('uninstall needs neither policy nor store', async () => {
  const shop = project()
  install(shop)
  for (const folder of [shop.stateHome, path.join(shop.root, '.capchain')]) fs.rmSync(folder, { recursive: true })
  expect((await shop.json(['hook', 'uninstall'])).removed).toHaveLength(1)
})

test('an unknown host is refused before anything is written', async () => {
  const shop = emptyProject()
  expect((await shop.run(['init', '--host', 'claude'])).stderr).toContain('The hosts are: claude-code')
  expect(fs.readdirSync(shop.root)).toEqual([])
})

test('the hook answers after a global option too', async () => {
  const shop = project()
  const input = JSON.stringify(shop.payload({ tool_name: 'Read', tool_input: { file_path: '.env' } }))
  expect((await shop.run(['--workspace', shop.root, 'hook'], { input })).stderr).toMatch(/^capchain: denied_by_rule/)
})
