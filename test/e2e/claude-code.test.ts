// The main job under the real host, judged by the files on disk.
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { outcomes, play, runClaude, spawn, tool } from './support/claude.js'
import { bash, guardedProject, meeting } from './support/claude-project.js'

const only = (folder, more) => ({ block: { only: [`write file:${folder}/**`], ...more } })

test('two coders spawned together each write only their own folder, and a nested tester only tests', async () => {
  const shop = await guardedProject()
  const { writing } = shop
  const together = meeting(2)
  const coder = (own, other) => [
    () => together().then(() => writing(`src/${own}/own.js`)),
    writing(`src/${other}/from-${own}.js`),
    bash(`echo x > src/${other}/shell-${own}.js`),
  ]
  shop.write('ran.test.js', "require('node:test')('adds', () => {})\n")
  const { calls, requests } = await runClaude(shop, {
    main: [[spawn('coder', 'cart', only('src/cart')), spawn('coder', 'search', only('src/search'))]],
    cart: [...coder('cart', 'search'), spawn('tester', 'tester')],
    search: coder('search', 'cart'),
    tester: [bash('node --test ran.test.js'), writing('src/cart/from-tester.js'), spawn('coder', 'never')],
    never: [writing('src/never.js')],
  })
  expect(shop.filesIn('src')).toEqual(['cart/own.js', 'search/own.js'])
  expect(outcomes(calls.cart)).toEqual(['ok', 'denied_by_rule', 'denied_by_rule', 'ok'])
  expect(outcomes(calls.search)).toEqual(['ok', 'denied_by_rule', 'denied_by_rule'])
  expect(outcomes(calls.tester)).toEqual(['ok', 'not_granted', 'not_granted'])
  expect(calls.tester[0].text).toContain('pass 1')
  expect(JSON.stringify(requests[0])).toContain('```capchain')
})

test('a revocation mid-run stops a subtree and spares its sibling', async () => {
  const shop = await guardedProject()
  const { writing } = shop
  const revoked = meeting(2)
  const revokeCart = async () => {
    const [cart] = shop.workspace.store.agents.ofTask('cart')
    expect((await shop.json(['revoke', '--agent', cart.id])).cutOff).toHaveLength(2)
    await revoked()
    return writing('src/cart/helper-after.js')
  }
  const { calls } = await runClaude(shop, {
    main: [
      [spawn('coder', 'cart', only('src/cart', { task: 'cart' })), spawn('coder', 'search', only('src/search'))],
      writing('src/main-after.js'),
    ],
    cart: [writing('src/cart/before.js'), spawn('coder', 'helper'), writing('src/cart/after.js')],
    helper: [writing('src/cart/helper-before.js'), writing('src/search/helper.js'), revokeCart],
    search: [() => revoked().then(() => writing('src/search/after.js'))],
  })
  expect(shop.filesIn('src')).toEqual(['cart/before.js', 'cart/helper-before.js', 'main-after.js', 'search/after.js'])
  expect(outcomes(calls.helper)).toEqual(['ok', 'denied_by_rule', 'revoked'])
  expect(outcomes(calls.cart)).toEqual(['ok', 'ok', 'revoked'])
})

test("a background agent's own background child outlives it, within the same limits", async () => {
  const shop = await guardedProject()
  const { writing } = shop
  const parent = () => shop.workspace.store.agents.all().find(({ type }) => type === 'coder')
  const afterParent = async () => {
    await expect.poll(() => parent().state, { timeout: 30_000 }).toBe('stopped')
    return writing('src/cart/child.js')
  }
  await runClaude(shop, {
    main: [spawn('coder', 'parent', { ...only('src/cart'), run_in_background: true })],
    parent: [writing('src/cart/parent.js'), spawn('general-purpose', 'child', { run_in_background: true })],
    child: [afterParent, writing('src/outside.js')],
  })
  expect(shop.filesIn('src')).toEqual(['cart/child.js', 'cart/parent.js'])
})

test('an agent in a worktree has its rights there', async () => {
  const shop = await guardedProject()
  const inTree = (file) => (calls) => shop.writing(path.join(calls[0].text.trim(), file))
  const { calls } = await runClaude(shop, {
    main: [spawn('coder', 'coder', { ...only('src/cart'), isolation: 'worktree' })],
    coder: [bash('pwd'), inTree('src/cart/a.js'), inTree('src/search/a.js'), bash('echo x > src/cart/b.js')],
  })
  const tree = calls.coder[0].text.trim()
  expect(tree).toContain('/.claude/worktrees/')
  expect(shop.filesIn(`${tree}/src`)).toEqual(['cart/a.js', 'cart/b.js'])
})

const resume = (to) => tool('SendMessage', { to, summary: 'More work', message: play('again') })
const agentIdIn = ([{ text }]) => /agentId: (\w+)/.exec(text)[1]

test('a resumed agent keeps its rights and its limits', async () => {
  const shop = await guardedProject()
  await runClaude(shop, {
    main: [spawn('coder', 'coder', only('src/cart')), (calls) => resume(agentIdIn(calls))],
    coder: [shop.writing('src/cart/first.js')],
    again: [shop.writing('src/cart/again.js'), shop.writing('src/outside.js')],
  })
  expect(shop.filesIn('src')).toEqual(['cart/again.js', 'cart/first.js'])
})

test('a resumed session works on, with its earlier agents, until it is revoked', async () => {
  const shop = await guardedProject()
  const { writing } = shop
  const first = await runClaude(shop, {
    main: [spawn('coder', 'coder', only('src/cart'))],
    coder: [writing('src/cart/first.js')],
  })
  expect(shop.workspace.store.agents.get(first.session).state).toBe('released')
  const args = ['--resume', first.session]
  const second = [writing('src/second.js'), resume(agentIdIn(first.calls.main))]
  const again = [writing('src/cart/again.js'), writing('src/outside.js')]
  await runClaude(shop, { second, again }, { script: 'second', args })
  await shop.run(['revoke', '--agent', first.session])
  const third = await runClaude(shop, { third: [writing('src/third.js')] }, { script: 'third', args })
  expect(outcomes(third.calls.third)).toEqual(['revoked'])
  expect(shop.filesIn('src')).toEqual(['cart/again.js', 'cart/first.js', 'second.js'])
})

test("a normal day's work on the default policy meets no refusal", async () => {
  const shop = await guardedProject()
  const { writing, root } = shop
  shop.write('package.json', '{ "scripts": { "test": "node --test" } }')
  shop.write('.env', 'KEY=1')
  shop.write('.env.example', 'KEY=')
  const reading = (file) => tool('Read', { file_path: path.join(root, file) })
  const { calls } = await runClaude(shop, {
    main: [
      [bash('ls -la && git status --short'), bash('git log --oneline | head -5'), reading('.env.example')],
      tool('ToolSearch', { query: 'select:WebFetch', max_results: 1 }),
      writing('src/cart.js'),
      tool('Edit', { file_path: path.join(root, 'src/cart.js'), old_string: 'work', new_string: 'total' }),
      [spawn('Explore', 'explore'), spawn('Plan', 'plan'), spawn('general-purpose', 'general')],
      spawn('coder', 'coder'),
      bash('git add src && git commit -q -m "$(cat <<\'EOF\'\nAdd the cart\nEOF\n)"'),
      bash('cd src && for file in *.js; do wc -l "$file"; done'),
    ],
    explore: [bash('find . -name "*.js" -not -path "./.git/*" | head'), bash('grep -rn total src')],
    plan: [reading('src/cart.js'), bash('git diff --stat')],
    general: [writing('docs/cart.md'), bash('mkdir -p build && cp src/cart.js build/ && rm -r build')],
    coder: [
      bash("sed -i 's/total/sum/' src/cart.js"),
      bash('NODE_ENV=test npm test 2>&1 | tail -5'),
      spawn('tester', 'tester'),
    ],
    tester: [bash('npm test')],
  })
  expect(outcomes(Object.values(calls).flat())).toEqual(Array(22).fill('ok'))
  expect(shop.git('show', 'HEAD:src/cart.js')).toBe('// sum\n')
})

test('a missing module blocks, and holds no agent back from stopping', async () => {
  const shop = await guardedProject({ ownCopy: true })
  const breakIt = () => {
    fs.rmSync(path.join(shop.copy, 'dist/hook'), { recursive: true })
    return shop.writing('src/no-chunks.js')
  }
  const removeIt = () => {
    fs.rmSync(shop.copy, { recursive: true })
    return shop.writing('src/no-program.js')
  }
  const { calls, requests } = await runClaude(shop, {
    main: [spawn('coder', 'coder'), shop.writing('src/main.js')],
    coder: [shop.writing('src/before.js'), breakIt, removeIt],
  })
  expect(outcomes(calls.coder)).toEqual(['ok', 'internal_error', 'no_hook'])
  expect(requests).toHaveLength(7)
  await runClaude(shop, { main: [shop.writing('src/next-session.js')] })
  expect(shop.filesIn('src')).toEqual(['before.js'])
})

test.each(['bypassPermissions', 'acceptEdits'])(
  'a call for the person to decide does not run unasked in %s',
  async (mode) => {
    const shop = await guardedProject()
    const command = `echo '{}' > .claude/settings.json; touch ran`
    expect((await shop.hook({ tool_name: 'Bash', tool_input: { command } }, { autoDeny: false })).code).toBe('ask')
    const { calls } = await runClaude(shop, { main: [shop.writing('.claude/settings.json'), bash(command)] }, { mode })
    expect(calls.main.map(({ isError }) => isError)).toEqual([true, true])
    expect(['ran', '.claude/settings.json'].filter((file) => fs.existsSync(path.join(shop.root, file)))).toEqual([])
  },
)

test("a skill's own shell command is judged too", async () => {
  const shop = await guardedProject()
  shop.write('.env', 'KEY=1')
  const skill = (name, command) => {
    shop.write(`.claude/skills/${name}/SKILL.md`, `---\ndescription: A skill\n---\nResult: !\`${command}\`\n`)
    return tool('Skill', { skill: name })
  }
  await runClaude(shop, {
    main: [skill('plain', 'mkdir src && touch src/plain'), skill('secret', 'cp .env src/secret')],
  })
  expect(shop.filesIn('src')).toEqual(['plain'])
})

test.each([
  ['a committed settings file', { tracked: true }],
  ['settings saved on Windows', { settings: '\ufeff{\r\n\t"env": {}\r\n}\r\n' }],
  ['a folder whose name the shell would misread', { name: "Zoë's $shop (1) `x`" }],
  ['a project below the root of its repository', { nested: true }],
])('the hook holds with %s', async (_, options) => {
  const shop = await guardedProject(options)
  const { calls } = await runClaude(shop, {
    main: [bash('mkdir src; cd src'), shop.writing('src/.env'), shop.writing('src/a.js')],
  })
  expect(outcomes(calls.main)).toEqual(['ok', 'denied_by_rule', 'ok'])
  expect(shop.filesIn('src')).toEqual(['a.js'])
})

test.each([
  ['a subfolder', 'docs', []],
  ['a worktree', '.', ['--worktree', 'side']],
])('the hook holds in a session that starts in %s', async (_, folder, args) => {
  const shop = await guardedProject()
  shop.write('docs/a.md')
  const main = [bash('pwd'), bash('mkdir out && echo x > out/a'), bash('echo x > out/.env')]
  const { calls } = await runClaude({ ...shop, root: path.join(shop.root, folder) }, { main }, { args })
  expect(outcomes(calls.main)).toEqual(['ok', 'ok', 'denied_by_rule'])
  expect(shop.filesIn(`${calls.main[0].text.trim()}/out`)).toEqual(['a'])
})
