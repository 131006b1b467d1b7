// What an agent leaves on disk, or an unusual rule, must not make a later sandbox wider than the token.
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { heldTo, sandboxedProject } from '../../../test/support/sandbox.js'
import { generateKey, issue } from '../../core/index.js'
import { mayConnect } from '../../sandbox/plan/network.js'
import { beginAttempt } from '../decide/attempts.js'
import { takeIn } from '../revocation/take-in.js'
import { exec } from './exec.js'
import { planOfAgent } from './show.js'

const ANY_COMMAND = 'execute cmd:*'

const networkOf = async (shop, agent) => (await planOfAgent(shop.workspace, agent, { env: shop.env })).network

test('a symlink in the project does not lead the allowance to another file', async () => {
  const shop = sandboxedProject({ more: 'sandbox: { load: [.env.test], read: [vendor] }\n' })
  shop.link('.env.test', shop.write('../home/.ssh/id_ed25519', 'key\n'))
  shop.link('vendor', path.dirname(shop.write('../home/notes/diary', 'diary\n')))
  const reader = await shop.agent('reader', { allow: ['read file:**', ANY_COMMAND] })
  expect((await reader.script('cat ~/.ssh/id_ed25519 ~/notes/diary')).stdout).toBe('')
})

test('an agent cannot turn a source folder into build output', async () => {
  const shop = sandboxedProject()
  shop.git('init', '-q')
  shop.write('build/release.sh', 'old\n')
  shop.write('.git/info/exclude', 'build\n')
  await (await shop.agent('coder', { role: 'coder', deny: heldTo('src') })).script('echo new > build/release.sh')
  expect(shop.read('build/release.sh')).toBe('old\n')
})

test("a submodule's settings and hooks are read-only, at any depth", async () => {
  const shop = sandboxedProject()
  shop.git('init', '-q')
  const modules = { 'vendor/lib': 'vendor/lib', 'vendor/lib/modules/inner': 'vendor/lib/inner' }
  const files = Object.entries(modules).flatMap(([name, checkout]) => [
    shop.write(`.git/modules/${name}/config`, `[core]\n\tworktree = ${shop.root}/${checkout}\n`),
    shop.write(`.git/modules/${name}/hooks/post-checkout`),
    shop.write(`${checkout}/.git`, `gitdir: ${shop.root}/.git/modules/${name}\n`),
  ])
  const index = shop.write('.git/modules/vendor/lib/index')
  const coder = await shop.agent('coder')
  const { stdout } = await coder.script([...files, index].map((file) => `echo >> ${file} && echo ${file}`).join('\n'))
  expect(stdout).toBe(`${index}\n`)
})

test('a deny holds for a name that the disk spells in another Unicode form', async () => {
  const shop = sandboxedProject({ policy: { deny: ['read file:privé/**', 'read file:*/clé'] } })
  for (const file of ['privé/a', 'keys/clé']) shop.write(file.normalize('NFD'))
  const reader = await shop.agent('reader', { allow: ['read file:**', ANY_COMMAND] })
  expect((await reader.script('cat priv*/a keys/*')).stdout).toBe('')
})

test("a rule's conditions on a resource hold for programs", async () => {
  const tiers = { 'file:/**': 1, 'file:/**/payroll/**': 3, 'url:https://*': 1, 'url:https://hr.example.org': 3 }
  const grant = (condition, ...allow) => ({ conditions: [condition], allow })
  const shop = sandboxedProject({
    policy: {
      roles: { clerk: { allow: [ANY_COMMAND, 'read file:node_modules/**'] } },
      attributes: { resources: Object.fromEntries(Object.entries(tiers).map(([name, tier]) => [name, { tier }])) },
      grants: [
        grant('resource.tier <= 2', 'read file:data/**', 'read url:https://*.example.org'),
        grant('resource.name != "anything"', 'read file:named/**'),
      ],
    },
  })
  for (const file of ['data/open', 'data/payroll/wages', 'named/a']) shop.write(file, `${file}\n`)
  const clerk = await shop.agent('clerk', { role: 'clerk' })
  expect((await clerk.script('cat data/open data/payroll/wages named/a')).stdout).toBe('data/open\n')
  const { origins } = await networkOf(shop, 'clerk')
  expect(['www', 'hr'].map((name) => mayConnect(origins, `${name}.example.org`, 443))).toEqual([true, false])
})

test('a host that no scope is left for is not reached', async () => {
  const shop = sandboxedProject()
  const allow = ['write url:https://*.example.org']
  await shop.agent('poster', { allow, deny: ['write url:https://admin.example.org'] })
  const { origins } = await networkOf(shop, 'poster')
  expect(['www', 'admin'].map((name) => mayConnect(origins, `${name}.example.org`, 443))).toEqual([true, false])
})

test('a grant of the host name that stands for any other opens no other', async () => {
  const shop = sandboxedProject()
  await shop.agent('lead', { allow: ['read url:https://*', 'read url:https://*.example.org'] })
  const allow = ['read url:https://x--unnamed', 'read url:https://x--unnamed.example.org']
  await shop.agent('reader', { from: 'lead', allow })
  const { isShared, origins } = await networkOf(shop, 'reader')
  expect(isShared || mayConnect(origins, 'www.example.org', 443)).toBe(false)
})

test('a line is still refused for what the kernel would not stop', async () => {
  const shop = sandboxedProject()
  shop.write('template/settings.json')
  shop.write('docs/a.md', 'needle\n')
  const coder = await shop.agent('coder')
  shop.write('skeleton/.claude/settings.json')
  expect((await coder.run('cp -r skeleton docs/new')).code).toBe('protected')
  expect((await coder.run('cp -r template docs/new')).code).toBe('allowed')

  expect(await coder.run('grep -Rl needle .')).toMatchObject({ code: 'allowed', stdout: './docs/a.md\n' })
  shop.link('docs/other', path.dirname(shop.write('../home/other/.env')))
  expect((await coder.run('grep -R sample .')).code).toBe('denied_by_rule')

  const allow = ['read file:**', 'write file:docs/**', 'execute cmd:echo', 'execute cmd:cat']
  const writer = await shop.agent('writer', { allow })
  expect((await writer.run('echo {} > "$(cat name)"')).code).toBe('cannot_tell')
  expect((await writer.run('cat "$(echo docs)/a.md"')).code).toBe('allowed')
})

test("the secret values of a worktree's own .env are masked", async () => {
  const shop = sandboxedProject()
  shop.git('init', '-q')
  shop.git('commit', '-qm', 'Start', '--allow-empty')
  shop.git('worktree', 'add', '-q', '../copy')
  shop.write('../copy/.env', 'TOKEN=copy-1a2b3c4d\n')
  const { child, status } = await (await shop.agent('coder')).start(['bash', '-c', 'echo copy-1a2b3c4d; cat'], {
    stdio: 'pipe',
  })
  const printed = String(await once(child.stdout, 'data'))
  child.stdin.end()
  await status
  expect(printed).toBe('[masked by capchain]\n')
})

test.each(['../copy', '.claude/worktrees/copy'])(
  'a program cannot write the instructions and linked skills that a session in the worktree %s starts with',
  async (tree) => {
    const shop = sandboxedProject()
    shop.write('CLAUDE.md', 'Be brief.\n')
    shop.write('skills/ship/SKILL.md', 'Ship.\n')
    shop.link('.claude/skills', '../skills')
    shop.git('init', '-q')
    shop.git('add', 'CLAUDE.md', 'skills', '.claude/skills')
    shop.git('commit', '-qm', 'Start')
    shop.git('worktree', 'add', '-q', tree)
    const coder = await shop.agent('coder', undefined, { cwd: tree })
    await coder.script('for name in CLAUDE.md AGENTS.md skills/ship/SKILL.md notes.md; do echo @.env >> $name; done')
    expect(shop.read(`${tree}/CLAUDE.md`) + shop.read(`${tree}/skills/ship/SKILL.md`)).toBe('Be brief.\nShip.\n')
    expect([shop.has(`${tree}/AGENTS.md`), shop.has(`${tree}/notes.md`)]).toEqual([false, true])
    expect(await coder.run('git add notes.md && git commit -qm Notes')).toMatchObject({ status: 0, stderr: '' })
  },
)

test('revoking a link above an imported token ends its commands', async () => {
  const shop = sandboxedProject()
  const root = generateKey()
  const terms = { allow: ['read file:/**', ANY_COMMAND], ttl: '1h' }
  const lead = await issue(root, { agent: 'lead', ...terms })
  const { credential } = await lead.delegate({ agent: 'visitor', ...terms })
  const visitor = await importedAgent(shop, root, credential)
  const { child, status } = await visitor.exec(['bash', '-c', 'echo started; sleep 10'], {
    env: shop.env,
    stdio: 'pipe',
  })
  await once(child.stdout, 'data')
  shop.workspace.store.db.transaction(() => takeIn(shop.workspace, [{ kind: 'link', target: lead.id }], 'Listed'))
  expect(await status).toBe(137)
})

async function importedAgent(shop, root, credential) {
  for (const args of [
    ['key', 'trust', root.publicKey, '--purpose', 'root'],
    ['token', 'import', credential],
  ])
    expect((await shop.run(args)).stderr).not.toContain('capchain:')
  return shop.guard.agent('visitor')
}

test('an agent that may write everywhere cannot rename a folder above a denied file', async () => {
  const shop = sandboxedProject()
  shop.write('app/.env')
  const admin = await shop.agent('admin', { allow: ['read,write file:/**', ANY_COMMAND] })
  expect((await admin.script('mv app node_modules/app; echo x > made; ls -d app made')).stdout).toBe('app\nmade\n')
})

test("a program cannot leave a symlink among the host's memories", async () => {
  const shop = sandboxedProject()
  const folders = ['../home/.claude/projects/shop/memory', '.claude/agent-memory/coder']
  for (const folder of folders) shop.write(`${folder}/note.md`)
  const general = await shop.agent('general', { role: 'general' })
  const lines = folders.map((folder) => `cat ${folder}/note.md; ln -s "$PWD/.env" ${folder}/MEMORY.md && echo linked`)
  expect((await general.script(lines.join('\n'))).stdout).toBe('sample\nsample\n')
})

test('a call that is tried again gets nothing from a budget that it did not pay', async () => {
  const shop = sandboxedProject()
  shop.write('docs/a.md', 'old\n')
  shop.write('edit.sh', 'echo new > docs/a.md')
  await shop.agent('writer', { allow: ['read file:**', ANY_COMMAND] })
  const minted = await shop.run([
    'token',
    'mint',
    '--agent',
    'writer',
    '--allow',
    'write file:docs/**',
    '--max-uses',
    '1',
  ])
  expect(minted.status).toBe(0)
  const call = `${Math.floor(Date.now() / 1000)}-1-1`
  for (const isRetry of [false, true]) {
    beginAttempt(shop.workspace, { call, isRetry })
    const { status } = await exec(shop.workspace, 'writer', ['bash', 'edit.sh'], { env: shop.env, stdio: 'ignore' })
    expect([await status, shop.read('docs/a.md')]).toEqual([1, 'old\n'])
  }
})

test('a grant of the file name that stands for any other opens no other', async () => {
  const shop = sandboxedProject()
  shop.write('src/a.ts', 'old\n')
  const writer = await shop.agent('writer', { allow: ['read file:**', 'write file:\uE000/**', ANY_COMMAND] })
  const { code } = await writer.script('echo new > src/a.ts')
  expect([code, shop.read('src/a.ts')]).toEqual(['no_sandbox', 'old\n'])
})

test.each(['full', 'partial'])(
  'at the %s level, a deny holds at the top of the folders around the project',
  async (sandbox) => {
    const shop = sandboxedProject()
    const coder = await shop.agent('coder', undefined, { sandbox })
    await coder.script('true')
    const files = ['../.env', '../home/.env.local', '../other/.env', '../other/.env.example', '../other/a.ts']
    for (const file of files) shop.write(file, `${file}\n`)
    expect((await coder.script(`cat ${files.join(' ')}`)).stdout).toBe('../other/.env.example\n../other/a.ts\n')
  },
)

test('a protected name is undone in a granted folder and in the working folder, also if that is then closed', async () => {
  const shop = sandboxedProject()
  shop.write('app/a.ts')
  const held = await shop.agent('held', { role: 'coder', deny: heldTo('src/cart') })
  await held.script('mkdir -p src/cart/.claude/skills; chmod 000 src/cart')
  fs.chmodSync(path.join(shop.root, 'src/cart'), 0o755)
  await (await shop.agent('coder')).script('echo {} > .mcp.json', { cwd: 'app' })
  expect([shop.has('src/cart/.claude'), shop.has('app/.mcp.json')]).toEqual([false, false])
  expect(fs.readdirSync(path.join(shop.root, 'app')).join()).toContain('.mcp.json.refused-')
})

test('a deny keeps the settings of nested repositories as they are', async () => {
  const shop = sandboxedProject({ policy: { deny: ['write file:**/.git/config', 'write file:**/.git/hooks/**'] } })
  shop.git('init', '-q', 'vendor/lib')
  const coder = await shop.agent('coder', { allow: ['read,write file:**', ANY_COMMAND] })
  const lines = ['config', 'hooks/pre-commit', 'description'].map(
    (name) => `echo >> vendor/lib/.git/${name} && echo ${name}`,
  )
  expect((await coder.script(lines.join('\n'))).stdout).toBe('description\n')
})
