import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { generateKey } from '../packages/core/crypto/keys.js'
import { pause } from '../packages/guard/decide/pause.js'
import { readTrustFile } from '../packages/guard/workspace/trust-file.js'
import { checkSwitches } from '../packages/hosts/claude-code/doctor.js'
import { readClaudeSettings } from '../packages/hosts/claude-code/settings.js'
import { installHook } from '../packages/hosts/install/install.js'
import { storedKey } from '../packages/store/keyring.js'
import { copyOfBuild, withClaude } from './support/installing.js'
import { emptyProject, project } from './support/project.js'

const LOCAL = '.claude/settings.local.json'

function guarded(policy?) {
  const shop = project({ policy })
  installHook(shop.workspace.location, 'claude-code')
  const edit = (file, change) => shop.write(file, change(fs.readFileSync(path.resolve(shop.root, file), 'utf8')))
  return { ...shop, edit, inState: (name) => path.join(shop.workspace.location.state, name) }
}

const hooksOf = (command) => JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] } })

test("a sound set-up passes by a real refusal, and the trial's agent does not stay", async () => {
  const shop = guarded()
  await shop.reads({}, 'a.ts')
  for (const _ of ['first', 'again']) {
    const { status, stdout } = await shop.run(['doctor'])
    expect(stdout).toMatch(/blocks: it refused.*--bare.*is enforcing/s)
    expect(status).toBe(0)
  }
  expect(shop.workspace.store.agents.liveMains().map(({ id }) => id)).toEqual(['s1'])
})

function damageStore(shop) {
  shop.workspace.store.db.exec('PRAGMA wal_checkpoint(TRUNCATE)')
  shop.write(shop.inState('store.db'), 'junk'.repeat(2000))
  for (const end of ['-wal', '-shm']) fs.rmSync(shop.inState(`store.db${end}`))
}

test.each([
  ['a broken policy', (shop) => shop.setPolicy('roles: ['), /FAIL +policy .*policy\.yaml.*ok +store/s],
  ['a damaged store', damageStore, /ok +policy.*FAIL +store .*\n.*init --reset/s],
  ['lost keys', (shop) => fs.rmSync(shop.inState('keys.json')), /FAIL +keys .*\n.*init --reset/],
  ['readable keys', (shop) => fs.chmodSync(shop.inState('keys.json'), 0o644), /chmod go-rwx .*keys\.json/],
  ['a broken trust file', (shop) => shop.write('.capchain/trust.json', '{'), /FAIL +trust/],
  [
    'a line that lets calls through',
    (shop) => shop.edit(LOCAL, (text) => text.replace('exit 2', 'true')),
    /hook install/,
  ],
  ['a narrowed matcher', (shop) => shop.edit(LOCAL, (text) => text.replace('"*"', '"Bash"')), /hook install/],
  ['invalid settings', (shop) => shop.edit(LOCAL, (text) => `${text},`), /FAIL .*not valid JSON/],
  ['deleted settings', (shop) => fs.rmSync(path.join(shop.root, LOCAL)), /FAIL .*not installed for Claude Code/],
  [
    'disabled hooks',
    (shop) => shop.write('../home/.claude/settings.json', '{"disableAllHooks":true}'),
    /FAIL .*disableAllHooks/,
  ],
  [
    'safe mode',
    (shop) => shop.write('.claude/settings.json', '{"env":{"CLAUDE_CODE_SAFE_MODE":"1"}}'),
    /FAIL .*SAFE_MODE/,
  ],
])('it names %s', async (_, spoil, finding) => {
  const shop = guarded()
  spoil(shop)
  expect(await shop.run(['doctor'])).toMatchObject({ status: 2, stdout: expect.stringMatching(finding), stderr: '' })
})

test('a program that no longer blocks is found out by the trial', async () => {
  const shop = project()
  const { copy, bin } = copyOfBuild(shop)
  await shop.run(['hook', 'install'], { bin })
  shop.write(path.join(copy, 'dist/hook/client.pl'), 'exit 0;')
  expect((await shop.run(['doctor'], { bin })).stdout).toMatch(/FAIL .*did not block/)
})

test("it runs no line that a project's settings brought along", async () => {
  const shop = guarded()
  shop.write(LOCAL, hooksOf('touch ran; node capchain.cjs hook'))
  expect((await shop.run(['doctor'])).status).toBe(2)
  expect(fs.existsSync(path.join(shop.root, 'ran'))).toBe(false)
})

test.each([
  ['a pause', (shop) => pause(shop.workspace, 600)],
  [
    'observe mode',
    (shop) => shop.edit('.capchain/policy.yaml', (text) => text.replace('mode: enforce', 'mode: observe')),
  ],
])('it is loud about %s', async (_, switchOff) => {
  const shop = guarded()
  switchOff(shop)
  expect((await shop.run(['doctor'])).stdout).toMatch(/OFF .*NOT ENFORCING.*blocks.*NOT ENFORCING its policy/s)
})

test('it names a moved symlink, and the mend works', async () => {
  const shop = guarded({ main: 'lead', roles: { lead: { allow: ['read file:src/**'] } } })
  await shop.reads({}, shop.write('src/a.ts'))
  fs.renameSync(path.join(shop.root, 'src'), path.join(shop.root, 'lib'))
  shop.link('src', 'lib')
  expect((await shop.run(['doctor'])).stdout).toContain('capchain init --repin')
  await shop.run(['init', '--repin'])
  expect((await shop.json(['doctor'])).ok).toBe(true)
})

test('it warns of a clock that went back, an old host, and a line that reads variables no host sets', async () => {
  const shop = guarded()
  shop.advance(3600)
  await shop.reads({}, 'a.ts')
  shop.write('.claude/settings.json', hooksOf('claims check --agent $AGENT_ID --tool "${TOOL_NAME}"'))
  const { findings } = await shop.json(['doctor'], withClaude(shop, '2.1.240'))
  expect(findings.filter(({ status }) => status === 'warn').map(({ message }) => message)).toEqual(
    ['has a record from', '2.1.240', '$AGENT_ID and $TOOL_NAME'].map((part) => expect.stringContaining(part)),
  )
})

test('settings count by precedence, and only managed ones can allow only managed hooks', () => {
  const shop = guarded()
  const statuses = () =>
    checkSwitches(readClaudeSettings(shop.workspace.location, path.join(shop.base, 'managed'))).map(
      ({ status }) => status,
    )
  shop.write('../home/.claude/settings.json', '{"disableAllHooks":true}')
  shop.write('.claude/settings.json', '{"disableAllHooks":false,"allowManagedHooksOnly":true}')
  expect(statuses()).toEqual(['ok'])
  shop.write('../managed/managed-settings.d/10.json', '{"allowManagedHooksOnly":true}')
  expect(statuses()).toEqual(['fail'])
})

test.each(['doctor', 'init'])('%s finishes a rotation that was killed after it wrote the keys', async (command) => {
  const shop = guarded()
  const { keyring, location } = shop.workspace
  const fresh = storedKey(generateKey(), 'root', shop.workspace.now())
  keyring.save([...keyring.all(), fresh])
  expect((await shop.run([command])).status).toBe(0)
  expect(readTrustFile(location).map(({ key }) => key)).toContain(fresh.key)
})

test('where nothing is set up it says what to run', async () => {
  expect(await emptyProject().run(['doctor'])).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('capchain init'),
  })
})
