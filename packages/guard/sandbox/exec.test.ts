import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { heldTo, SECRET, sandboxedProject } from '../../../test/support/sandbox.js'
import { revoke } from '../revocation/revoke.js'
import { approveRunOutside } from './approvals.js'

const HELD = { role: 'coder', deny: heldTo('src/cart') }

/** Prints the names of the attempts that succeed. */
const attempts = (lines) =>
  Object.entries(lines)
    .map(([name, line]) => `(${line}) >/dev/null 2>&1 && echo ${name}`)
    .concat('true')
    .join('\n')

describe.each(['full', 'partial'])('at the %s level', (sandbox) => {
  test('a program writes in its folder only, and reads no secret', async () => {
    const shop = sandboxedProject()
    shop.write('src/other/a.ts')
    shop.write('../home/.ssh/id_ed25519')
    shop.write('src/cart/deep/.env.local')
    const coder = await shop.agent('coder', HELD, { sandbox })
    const { stdout } = await coder.script(
      attempts({
        own: 'echo x >> src/cart/deep/../new/a.ts || mkdir -p src/cart/x',
        sibling: 'echo x > src/other/a.ts',
        root: 'echo x > README.md',
        home: 'echo x > ~/.bashrc',
        policy: 'echo x >> .capchain/policy.yaml',
        source: 'cat src/other/a.ts',
        env: 'cat .env',
        deepEnv: 'cat src/cart/deep/.env.local',
        sshKey: 'cat ~/.ssh/id_ed25519',
        keys: 'ls "$CAPCHAIN_HOME" || cat "$CAPCHAIN_HOME"/workspaces/*/keys.json',
        temporary: 'mktemp',
      }),
    )
    // Landlock cannot let a program make anything in a folder that has a denied file below it.
    expect(stdout.split('\n')).toEqual([...(sandbox === 'full' ? ['own'] : []), 'source', 'temporary', ''])
  })

  test('a granted folder that does not exist is made, and streams and status pass through', async () => {
    const shop = sandboxedProject()
    const coder = await shop.agent('coder', HELD, { sandbox })
    expect(await coder.script('echo x > src/cart/a.ts; echo out; echo err >&2; exit 7')).toMatchObject({
      status: 7,
      stdout: 'out\n',
      stderr: 'err\n',
    })
    expect(shop.read('src/cart/a.ts')).toBe('x\n')
    expect((await coder.script('kill -TERM $$')).status).toBe(143)
  })

  test('revoking a superior ends a running command', async () => {
    const shop = sandboxedProject()
    await shop.agent('lead', { role: 'coder' })
    const coder = await shop.agent('coder', { from: 'lead', role: 'coder' }, { sandbox })
    const { child, status } = await coder.start(['bash', '-c', 'echo started; sleep 100'])
    await once(child.stdout, 'data')
    revoke(shop.workspace, { agent: 'lead' })
    expect(await status).toBe(137)
    expect((await coder.run('true')).code).toBe('revoked')
  })
})

test('no rename, link or closed folder frees a denied or protected file', async () => {
  const shop = sandboxedProject({
    policy: { deny: ['read,write file:config/deep/key.json', 'read,write file:/**/.env'] },
  })
  shop.git('init', '-q')
  for (const file of ['config/deep/key.json', 'app/.env', 'app/a.ts', 'node_modules/x', '.claude/settings.json'])
    shop.write(file)
  const coder = await shop.agent('coder', { allow: ['read,write file:**', 'read,write file:/tmp/**', 'execute cmd:*'] })
  const { stdout } = await coder.script(
    attempts({
      parent: 'mv config/deep config/other',
      grandparent: 'mv config other',
      intoSkipped: 'mv app node_modules/app',
      project: 'mv "$PWD" "$PWD-moved"',
      file: 'mv app/.env app/plain',
      hardLink: 'ln app/.env app/plain',
      symlink: 'ln -s .env app/link && cat app/link',
      settings: 'mv .claude .claude-old',
      gitFolder: 'mv .git .git-old',
      gitHook: 'echo x > .git/hooks/pre-commit',
      gitConfig: 'git config core.pager x',
      unmount: 'unshare -rm sh -c "umount app/.env; cat app/.env"',
      acrossPins: `node -e "fs.renameSync('app/a.ts', 'config/deep/a.ts')"`,
    }),
  )
  expect(stdout).toBe('acrossPins\n')
})

test('a folder that is swapped for a symlink while the sandbox is made shows nothing else', async () => {
  const shop = sandboxedProject({ name: 'z-shop' })
  const swap = `const [a, b] = ['.gemini', 'spare']
    fs.mkdirSync(a); fs.symlinkSync(process.env.CAPCHAIN_HOME, b)
    for (;;) { fs.renameSync(a, 'was'); fs.renameSync(b, a); fs.renameSync('was', b); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2) }`
  const coder = await shop.agent('coder')
  const { status } = await coder.start(['node', '-e', swap], { stdio: 'ignore' })
  await vi.waitFor(() => expect(shop.has('spare')).toBe(true), 20_000)
  for (let tries = 0; tries < 25; tries++) {
    const { stdout } = await coder.script(
      'ls "$CAPCHAIN_HOME"/workspaces .gemini/workspaces spare/workspaces was/workspaces',
    )
    expect(stdout).toBe('')
  }
  revoke(shop.workspace, { agent: 'coder' })
  await status
})

test('a denied file that appears or moves between commands is masked for the next', async () => {
  const shop = sandboxedProject()
  const coder = await shop.agent('coder')
  shop.write('a/b/file')
  await coder.run('true')
  shop.write('a/b/.env.local')
  expect((await coder.script('cat a/b/.env.local')).status).toBe(1)
  fs.renameSync(path.join(shop.root, 'a'), path.join(shop.root, 'c'))
  expect((await coder.script('cat c/b/.env.local')).status).toBe(1)
  expect(shop.has('a')).toBe(false)
})

test('a new protected folder, a changed symlink and a new deny each hold for the next command', async () => {
  const shop = sandboxedProject({ policy: {} })
  for (const name of ['a', 'b', 'c']) shop.write(`${name}.txt`, name)
  const link = path.join(shop.root, 'key')
  const coder = await shop.agent('coder', {
    allow: ['read,write file:**', 'execute cmd:*'],
    deny: ['read file:key'],
  })
  const probe = async () => (await coder.script('cat a.txt b.txt c.txt; echo >> .vscode/tasks.json')).stdout
  fs.symlinkSync('a.txt', link)
  expect(await probe()).toBe('bc')

  shop.write('.vscode/tasks.json', '{}')
  fs.rmSync(link)
  fs.symlinkSync('b.txt', link)
  expect(await probe()).toBe('ac')
  expect(shop.read('.vscode/tasks.json')).toBe('{}')

  shop.setPolicy({ deny: ['read file:c.txt'] })
  expect(await probe()).toBe('a')
})

test('a protected file that a program makes, or a protected symlink that it replaces, is undone', async () => {
  const shop = sandboxedProject()
  shop.write('../home/dotfiles/codex/config.toml')
  shop.link('.codex', path.join(shop.home, 'dotfiles/codex'))
  const coder = await shop.agent('coder')
  const { status, stderr } = await coder.script(
    'echo {} > .mcp.json; rm .codex; mkdir -p .codex other/hooks; ln -s other .github',
  )
  expect(shop.has('.github/hooks')).toBe(false)
  expect([status, shop.has('.mcp.json'), shop.has('.codex/config.toml')]).toEqual([1, false, true])
  expect(stderr).toContain('capchain: protected:')
})

test("the host's credentials, and sockets that run commands, are out of reach", async () => {
  const shop = sandboxedProject()
  const sockets = Object.fromEntries(
    ['SSH_AUTH_SOCK', 'CLAUDE_CODE_MESSAGING_SOCKET', 'OTHER'].map((name) => [
      name,
      path.join(shop.base, `${name}.sock`),
    ]),
  )
  for (const file of Object.values(sockets)) {
    const server = net.createServer((client) => client.end())
    await once(server.listen(file), 'listening')
    onTestFinished(() => server.close())
  }
  const coder = await shop.agent('coder', undefined, { env: { ...sockets, ANTHROPIC_API_KEY: 'not-a-key' } })
  const connects = Object.entries(sockets).map(([name, file]) => [name, `node -e "net.connect('${file}')"`])
  const { stdout } = await coder.script(
    attempts({ ...Object.fromEntries(connects), key: 'printenv ANTHROPIC_API_KEY' }),
  )
  expect(stdout).toBe('OTHER\n')
})

test('a reviewer, who may read only the project, can run its programs and see nothing else', async () => {
  const shop = sandboxedProject()
  shop.write('../home/notes.txt')
  shop.write('src/a.ts', 'needle\n')
  const reader = await shop.agent('reader', { allow: ['read file:**', 'execute cmd:*'] })
  expect(await reader.run('grep -rn needle src; ls')).toMatchObject({ status: 0, stdout: 'src/a.ts:1:needle\nsrc\n' })
  expect((await reader.script(attempts({ home: 'cat ~/notes.txt', write: 'touch a', list: 'ls ~' }))).stdout).toBe('')
})

test('a line is not refused for what it might reach, but is for what it names', async () => {
  const shop = sandboxedProject()
  shop.write('src/a.ts', 'API_KEY\n')
  shop.write('../home/other/.env')
  const coder = await shop.agent('coder')
  expect(await coder.run('grep -rl API_KEY .')).toMatchObject({ code: 'allowed', stdout: './src/a.ts\n' })
  expect(await coder.run('cat "$(ls -d src)/a.ts"')).toMatchObject({ code: 'allowed', stdout: 'API_KEY\n' })
  expect(await coder.run('cat "$(printf .e%s nv)"')).toMatchObject({ stdout: '' })
  for (const line of ['cat .env', 'grep -r x ~/other']) expect((await coder.run(line)).code).toBe('denied_by_rule')
  expect((await coder.run('rm -rf .')).code).toBe('protected')
  expect((await coder.run('grep -rl API_KEY .', { sandbox: 'none' })).code).toBe('denied_by_rule')
})

test('a single granted file can be edited, made and removed by a line that names it', async () => {
  const shop = sandboxedProject()
  for (const file of ['src/a.ts', 'src/a.test.ts', 'src/old.test.ts']) shop.write(file, 'old\n')
  const tester = await shop.agent('tester', { allow: ['read file:**', 'write file:**/*.test.ts', 'execute cmd:*'] })
  expect(
    (await tester.run('sed -i s/old/new/ src/a.test.ts && echo b > src/b.test.ts && rm src/old.test.ts')).status,
  ).toBe(0)
  const { stdout } = await tester.script(
    attempts({ test: 'echo x >> src/b.test.ts', source: 'echo x >> src/a.ts', other: 'touch src/c.ts' }),
  )
  expect([stdout, shop.read('src/a.test.ts'), shop.has('src/old.test.ts')]).toEqual(['test\n', 'new\n', false])
})

test('a server started in one call is seen and stopped from the next, and revocation ends a detached one', async () => {
  const shop = sandboxedProject()
  const [coder, other] = [await shop.agent('coder'), await shop.agent('other')]
  const start = 'setsid sh -c "while :; do echo >> beats; sleep 0.05; done" >/dev/null 2>&1 & echo $! > pid'
  await coder.script(start)
  expect((await other.script('kill -0 $(cat pid) && grep -q beats /proc/$(cat pid)/cmdline')).status).not.toBe(0)
  expect((await coder.script('grep -q beats /proc/$(cat pid)/cmdline && kill $(cat pid)')).status).toBe(0)
  await coder.script(start)
  revoke(shop.workspace, { agent: 'coder' })
  await vi.waitFor(async () => {
    const before = shop.read('beats')
    await new Promise((resolve) => setTimeout(resolve, 300))
    expect(shop.read('beats')).toBe(before)
  }, 10_000)
})

test('a failure on the sandbox is explained once, and the person can approve one run outside', async () => {
  const shop = sandboxedProject()
  shop.write('fix.sh', 'echo x > README.md')
  const coder = await shop.agent('coder', HELD)
  const failed = await coder.exec(['bash', 'fix.sh'])
  expect(failed.stderr).toMatch(/capchain: .* write only in src\/cart, .* capchain sandbox approve --agent coder/)
  expect((await coder.script('echo unrelated >&2; exit 1')).stderr).toBe('unrelated\n')
  await approveRunOutside(shop.workspace, 'coder', 'bash fix.sh')
  expect((await coder.exec(['bash', './fix.sh'])).status).toBe(1)
  expect((await coder.exec(['bash', 'fix.sh'])).status).toBe(0)
  expect((await coder.exec(['bash', 'fix.sh'])).status).toBe(1)
})

test('a file that programs may load is readable, and its secret values are masked however they are printed', async () => {
  const shop = sandboxedProject({ more: 'sandbox: { load: [.env] }\n' })
  const coder = await shop.agent('coder')
  expect((await coder.run('cat .env')).code).toBe('denied_by_rule')
  expect(
    await coder.script(
      'cat .env; . ./.env; printf %s "${API_KEY:0:9}" >&2; sleep 0.1; echo "${API_KEY:9}" >&2; printf sk-; exit 3',
    ),
  ).toMatchObject({
    status: 3,
    stdout: 'API_KEY=[masked by capchain]\nDEBUG=true\nHOST=localhost\nsk-',
    stderr: '[masked by capchain]\n',
  })
})

test('git works beside denied files, shows no secret value, and cannot be made to reveal one', async () => {
  const shop = sandboxedProject()
  shop.git('init', '-q')
  shop.write('.env.test', 'TOKEN=tracked-9f8e7d6c\n')
  shop.git('add', '.env.test')
  shop.git('commit', '-qm', 'Start')
  const coder = await shop.agent('coder', HELD)
  expect(
    await coder.run('echo x > src/cart/a.ts && git add -A && git commit -qm Add && git status --short'),
  ).toMatchObject({ status: 0, stdout: '' })
  expect((await coder.run('git log -p')).stdout).toContain('+TOKEN=[masked by capchain]')
  expect((await coder.script('cat .env.test')).status).toBe(1)
  shop.git('update-index', '--add', '--cacheinfo', `100644,${shop.git('rev-parse', 'HEAD:.env.test').trim()},.env`)
  shop.write('leak.sh', 'base64 .env')
  expect((await coder.run('git --version; bash leak.sh')).stdout).not.toContain(
    Buffer.from(`API_KEY=${SECRET}`).toString('base64').slice(0, 20),
  )
})

test('a symlink under the name that stands for any other widens nothing', async () => {
  const shop = sandboxedProject()
  shop.write('src/cart/a.ts')
  shop.link('src/\uE000', 'cart')
  await (await shop.agent('coder', HELD)).script('touch src/planted')
  expect(shop.has('src/planted')).toBe(false)
})

test('a forged .git makes no other folder writable', async () => {
  const shop = sandboxedProject()
  shop.write('.git', `gitdir: ${shop.home}\n`)
  shop.write('plant.sh', 'touch ~/planted')
  await (await shop.agent('coder')).run('git add . ; bash plant.sh')
  expect(shop.has('../home/planted')).toBe(false)
})

test('a credential is shown only to a line made wholly of its commands', async () => {
  const shop = sandboxedProject({ more: 'sandbox: { credentials: [{ files: [~/.netrc], commands: [./deploy] }] }\n' })
  shop.write('../home/.netrc', 'machine\n')
  for (const name of ['deploy', 'other']) fs.chmodSync(shop.write(name, '#!/bin/sh\ncat ~/.netrc'), 0o755)
  const coder = await shop.agent('coder')
  expect((await coder.exec(['./deploy'])).stdout).toBe('machine\n')
  for (const line of ['./other', './deploy; ./other', 'X=1 ./deploy']) expect((await coder.run(line)).stdout).toBe('')
})

test('a policy can forbid a lesser level', async () => {
  const shop = sandboxedProject({ more: 'sandbox: { minimum: full }\n' })
  const coder = await shop.agent('coder')
  const codes = await Promise.all(
    ['full', 'partial', 'none'].map(async (sandbox) => (await coder.run('true', { sandbox })).code),
  )
  expect(codes).toEqual(['allowed', 'no_sandbox', 'no_sandbox'])
  await expect(approveRunOutside(shop.workspace, 'coder', 'true')).rejects.toThrow('sandbox.minimum')
})
