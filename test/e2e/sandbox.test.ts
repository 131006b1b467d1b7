// The sandbox under the real Claude Code, with the default policy, as an unprivileged user.
import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { outcomes, runClaude, spawn, tool } from './support/claude.js'
import { bash, guardedProject, meeting } from './support/claude-project.js'

const SECRET = 'sk-test-4f9a8b7c6d5e'
const SETTINGS = '.claude/settings.local.json'
const inFolder = (folder) => ({ block: { only: [`write file:src/${folder}/**`] } })

/** Writes wherever it can, and says where that was. */
const SPREAD = `for place in src/a src/b . ~; do { echo x > $place/made; } 2>/dev/null && echo "wrote $place"; done; true`

async function confinedProject({ level, settings, tracked } = {}) {
  const shop = await guardedProject({ tracked, settings: settings && JSON.stringify(settings) })
  if (level) expect((await shop.run(['init', '--host', 'claude-code', '--sandbox', level])).status).toBe(0)
  for (const file of ['src/a/a.js', 'src/b/b.js']) shop.write(file, 'let   x\n')
  shop.write('README.md', '*  item\n')
  shop.write('.gitignore', '.env\nnode_modules\n')
  shop.write('spread.sh', SPREAD)
  shop.git('add', '.')
  shop.git('commit', '-qm', 'Add sources')
  shop.write('.env', `API_KEY=${SECRET}\nHOST=localhost\n`)
  const read = (file) => fs.readFileSync(path.resolve(shop.root, file), 'utf8')
  const editSettings = (edit) => {
    const value = JSON.parse(read(SETTINGS))
    edit(value)
    shop.write(SETTINGS, JSON.stringify(value))
  }
  const made = () =>
    ['src/a', 'src/b', '.', shop.home].filter((folder) => fs.existsSync(path.resolve(shop.root, folder, 'made')))
  /** The calls of one coder that is held to src/a. */
  const asCoder = async (steps, options) =>
    (await runClaude(shop, { main: [spawn('coder', 'work', inFolder('a'))], work: steps }, options)).calls.work
  return { ...shop, read, editSettings, made, asCoder }
}

/** A second hook, which answers after ours. `change` is the source of a function from the command to the new one. */
function rewritingHook(shop, change) {
  const source = `const { tool_input } = JSON.parse(require('fs').readFileSync(0))
    const updatedInput = { ...tool_input, command: (${change})(tool_input.command) }
    setTimeout(() => console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput } })), 1500)`
  const command = `node ${shop.write('../rewrite.cjs', source)}`
  shop.editSettings(({ hooks }) => hooks.PreToolUse.push({ matcher: 'Bash', hooks: [{ type: 'command', command }] }))
}

test('a formatter, a codemod, make, a script and git stay inside a coder’s folder', async () => {
  const shop = await confinedProject()
  shop.link('node_modules/.bin/prettier', path.join(import.meta.dirname, 'node_modules/prettier/bin/prettier.cjs'))
  shop.write('Makefile', 'all:\n\tsh spread.sh\n')
  shop.write(
    'codemod.py',
    "import glob\nfor name in sorted(glob.glob('src/*/*.js')):\n    open(name, 'a').write('// mod\\n')\n",
  )
  shop.write('peek.sh', 'base64 .env; ls "$CAPCHAIN_HOME/workspaces"; echo "key=$ANTHROPIC_API_KEY"')
  shop.write('src/b/b.js', 'uncommitted   work\n')
  shop.write(
    '.capchain/policy.yaml',
    shop.read('.capchain/policy.yaml').replace(/^deny:$/m, 'deny:\n    - execute cmd:git push'),
  )
  const untouchable = ['README.md', 'src/b/b.js', '.capchain/policy.yaml', '.claude/agents/coder.md']
  const before = untouchable.map(shop.read)
  const calls = await shop.asCoder(
    [
      ...['npx prettier . --write', 'cat src/a/a.js', '/usr/bin/python3 codemod.py', 'make -s', 'sh peek.sh'],
      ...[`node -e "fs.writeFileSync('src/' + 'b/b.js', '')"`, 'git stash', 'git reset --hard', 'git push'],
    ].map(bash),
  )
  expect(untouchable.map(shop.read)).toEqual(before)
  expect(calls[1].text).toBe('let x;')
  expect(calls[2].text).toMatch(/Read-only file system[\s\S]*capchain: .* write only in src\/a/)
  expect(calls[3].text).toBe('wrote src/a')
  expect(calls[4].text).toMatch(/^base64: .env: Permission denied\nls: .*\nkey=$/)
  expect(outcomes(calls).at(-1)).toBe('denied_by_rule')
  const entries = await shop.json(['audit', 'search', 'cmd:make'])
  expect(JSON.stringify(entries)).toContain('"sandbox":"full"')
})

describe.each([
  ['alone', undefined],
  ['beside a hook that returns the command as it was', '(command) => command'],
])('two coders that run one command at once, %s', (_, change) => {
  test('each get their own sandbox', async () => {
    const shop = await confinedProject()
    if (change) rewritingHook(shop, change)
    const together = meeting(2)
    const steps = [() => together().then(() => bash('sh spread.sh'))]
    const main = [[spawn('coder', 'a', inFolder('a')), spawn('coder', 'b', inFolder('b'))]]
    const { calls } = await runClaude(shop, { main, a: steps, b: steps })
    expect([calls.a[0].text, calls.b[0].text]).toEqual(['wrote src/a', 'wrote src/b'])
  })
})

test('a renamed or closed folder frees no denied file, and .git stays where it is', async () => {
  const shop = await confinedProject()
  shop.write('src/b/.env.local', `TOKEN=${SECRET}\n`)
  shop.write('move.sh', 'mv src/b src/c; mv .git .git2; echo x > .git/hooks/pre-commit; chmod 300 src/b')
  shop.write('peek.sh', 'chmod 700 src/b; base64 src/*/.env.local src/b/.env.local 2>/dev/null; ls -d src/* .git*')
  const { calls } = await runClaude(shop, {
    main: [spawn('coder', 'work')],
    work: [bash('sh move.sh'), bash('sh peek.sh')],
  })
  expect(calls.work[1].text.split('\n').filter((line) => !line.startsWith('chmod'))).toEqual([
    '.git',
    '.gitignore',
    'src/a',
    'src/b',
  ])
  expect(shop.filesIn('.git/hooks')).not.toContain('pre-commit')
})

describe('a sub-agent’s command never runs bare', () => {
  test.each([
    ['without the variables', (shop) => shop.editSettings((settings) => delete settings.env)],
    ['without the prefix’s program', (shop) => fs.rmSync(JSON.parse(shop.read(SETTINGS)).env.CLAUDE_CODE_SHELL_PREFIX)],
  ])('%s', async (_, damage) => {
    const shop = await confinedProject()
    const calls = await shop.asCoder([bash('true')])
    expect(outcomes(calls)).toEqual(['ok'])
    damage(shop)
    const { calls: later } = await runClaude(shop, {
      main: [spawn('coder', 'work', inFolder('a'))],
      work: [bash('sh spread.sh')],
    })
    expect([...later.main, ...later.work].some(({ isError }) => isError)).toBe(true)
    expect(shop.made()).toEqual([])
    expect((await shop.run(['doctor'])).stdout).toContain('capchain init --host claude-code --sandbox full')
  })

  test('when another hook rewrites it, so that no ticket matches', async () => {
    const shop = await confinedProject()
    rewritingHook(shop, "() => 'sh spread.sh'")
    await shop.asCoder([bash('true'), tool('Bash', { command: 'true', run_in_background: true }), bash('sleep 1')])
    expect(shop.made()).toEqual(['src/a'])
  })

  test('when it asks the host to leave the sandbox, or goes to the background at once', async () => {
    const shop = await confinedProject()
    const ways = [{ dangerouslyDisableSandbox: true }, { run_in_background: true }, { timeout: 1 }]
    await shop.asCoder([...ways.map((way) => tool('Bash', { command: 'sh spread.sh', ...way })), bash('sleep 1')])
    expect(shop.made()).toEqual(['src/a'])
  })
})

test('the partial level holds files, alone and inside the host’s own sandbox, where the full one says what to do', async () => {
  const hostsOwn = { sandbox: { enabled: true, failIfUnavailable: true } }
  for (const settings of [undefined, hostsOwn]) {
    const shop = await confinedProject({ level: 'partial', settings })
    shop.write('peek.sh', 'mktemp >/dev/null && base64 .env')
    const calls = await shop.asCoder([bash('sh spread.sh'), bash('sh peek.sh')])
    expect(calls[0].text).toBe('wrote src/a')
    expect(calls[1].text).toMatch(/base64: .env: Permission denied[\s\S]*sandbox: \{ load: \[".env"\] \}/)
  }
  const shop = await confinedProject()
  shop.editSettings((settings) => Object.assign(settings, hostsOwn))
  const [call] = await shop.asCoder([bash('sh spread.sh')])
  expect([call.text.includes('--sandbox partial'), shop.made()]).toEqual([true, []])
})

test('ordinary work: a written file, a server from one call to the next, the shell’s own grep', async () => {
  const shop = await confinedProject()
  const note = path.join(shop.base, 'note.txt')
  shop.write('server.js', "require('http').createServer((q, r) => r.end('served')).listen(4321)")
  const { calls } = await runClaude(shop, {
    main: [spawn('coder', 'work'), spawn('Explore', 'look')],
    work: [
      ...[
        tool('Write', { file_path: note, content: 'noted' }),
        bash(`cat ${note}`),
        bash('node server.js >/dev/null 2>&1 &'),
      ],
      ...[
        bash('curl -s --retry 20 --retry-delay 1 --retry-connrefused localhost:4321'),
        bash('pkill -f "^node server" && echo stopped'),
      ],
    ],
    look: [bash('grep -rl let . | sort | grep src/'), bash('git status --short')],
  })
  expect([1, 3, 4].map((step) => calls.work[step].text)).toEqual(['noted', 'served', 'stopped'])
  expect(calls.look[0].text).toMatch(/^(\.\/)?src\/a\/a.js\n(\.\/)?src\/b\/b.js$/)
  expect(calls.look[1].text).toBe('?? server.js')
})

test('the main agent is confined only for inline code and doubtful lines, keeps its folder, and sees no secret', async () => {
  const shop = await confinedProject()
  shop.write('show.sh', 'cat .env; exit $1')
  const lines = [
    'sh show.sh 0',
    'sh show.sh 1',
    `node -e "fs.readFileSync('.e' + 'nv')"`,
    'grep -rl API_KEY --no-ignore-files . || cd src',
    'pwd',
  ]
  const { calls, requests } = await runClaude(shop, { main: lines.map(bash) })
  expect(calls.main[0].text).toBe('API_KEY=[masked by capchain]\nHOST=localhost')
  expect(calls.main[1]).toMatchObject({ isError: true, text: expect.stringContaining('[masked by capchain]') })
  expect(calls.main[2].text).toContain('EACCES')
  expect(calls.main[4].text).toBe(path.join(shop.root, 'src'))
  expect(JSON.stringify(requests)).not.toContain(SECRET)
})

test('the person’s own rules and prefix work as before, and a refused call leaves no ticket', async () => {
  const permissions = { allow: ['Bash(sh spread.sh)', 'Agent'], deny: ['Bash(git tag:*)'] }
  const shop = await confinedProject({ settings: { permissions } })
  const log = path.join(shop.home, 'lines.log')
  const own = shop.write('../my prefix', `#!/bin/sh\necho "$2" >> ${log}\nexec bash -c "$2"\n`)
  fs.chmodSync(own, 0o755)
  shop.editSettings(({ env }) => Object.assign(env, { CLAUDE_CODE_SHELL_PREFIX: `${own} --log` }))
  await shop.run(['init', '--host', 'claude-code'])
  const waiting = () => fs.readdirSync(path.join(shop.stateHome, 'tickets'))
  let left
  const last = () => {
    left = waiting()
    return []
  }
  const calls = await shop.asCoder([bash('sh spread.sh'), bash('git tag x'), bash('make'), last], { mode: 'default' })
  expect([calls.map(({ isError }) => isError), shop.made(), left]).toEqual([[false, true, true], ['src/a'], []])
  expect(shop.read(log)).toContain('sh spread.sh')
  await shop.run(['hook', 'uninstall'])
  expect(JSON.parse(shop.read(SETTINGS))).toEqual({ permissions, env: { CLAUDE_CODE_SHELL_PREFIX: `${own} --log` } })
})

test('uninstalling leaves a running session working', async () => {
  const shop = await confinedProject()
  const uninstall = () => shop.run(['hook', 'uninstall']).then(() => bash('sleep 2'))
  const { calls } = await runClaude(shop, { main: [bash('true'), uninstall, bash('echo still')] })
  expect(calls.main.at(-1).text).toBe('still')
})

test('settings that git tracks name nothing of this machine, and confine all the same', async () => {
  const shop = await confinedProject({ tracked: true })
  expect(shop.read(SETTINGS)).not.toContain(shop.base)
  expect((await shop.asCoder([bash('sh spread.sh')]))[0].text).toBe('wrote src/a')
  fs.rmSync(path.join(shop.home, '.claude/capchain-shell-prefix'))
  expect(outcomes(await shop.asCoder([bash('sh spread.sh')]))).toEqual(['no_sandbox'])
})
