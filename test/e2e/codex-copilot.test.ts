// The real Codex and Copilot CLI against the scripted model, judged by the files on disk.
import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { gitIn } from '../support/installing.js'
import { emptyProject } from '../support/project.js'
import { play, runWithModel, tool } from './support/claude.js'
import { guardedProject } from './support/claude-project.js'

const installed = (file) => path.join(import.meta.dirname, 'node_modules', file)
const MODEL = 'gpt-5.5'

function runCodex(shop, scripts, model = ['-m', MODEL]) {
  shop.write('../home/.codex/config.toml', `[projects.${JSON.stringify(shop.root)}]\ntrust_level = "trusted"\n`)
  const provider = 'model_providers.scripted={name="scripted",base_url="MODEL_URL/v1",wire_api="responses"}'
  const flags = [...model, '-c', provider, '-c', 'model_provider=scripted', '-s', 'danger-full-access']
  const program = [process.execPath, installed('@openai/codex/bin/codex.js')]
  // The flag stands in for the person's approval of our hook in /hooks.
  return runWithModel(shop, scripts, [...program, 'exec', ...flags, '--dangerously-bypass-hook-trust', play('main')])
}

function runCopilot(shop, scripts) {
  shop.write('../home/.copilot/config.json', JSON.stringify({ trustedFolders: [shop.root] }))
  const variables = ['OFFLINE=true', 'PROVIDER_BASE_URL=MODEL_URL/v1', 'PROVIDER_WIRE_API=responses', `MODEL=${MODEL}`]
  const program = installed(`@github/copilot-${process.platform}-${process.arch}/copilot`)
  const command = ['env', ...variables.map((text) => `COPILOT_${text}`), program, '-p', play('main'), '--allow-all']
  return runWithModel(shop, scripts, command)
}

const patch = (...files) =>
  tool('apply_patch', `*** Begin Patch\n${files.map((file) => `*** Add File: ${file}\n+x\n`).join('')}*** End Patch`)
const promptOf = (script, folder) => `${play(script)}\n\n\`\`\`capchain\nonly: ["write file:${folder}/**"]\n\`\`\``

const codex = {
  run: runCodex,
  shell: (cmd) => tool('exec_command', { cmd }),
  spawn: (message) => [
    tool('multi_agent_v1.spawn_agent', { message }),
    (calls) =>
      tool('multi_agent_v1.wait_agent', { targets: [JSON.parse(calls.at(-1).text).agent_id], timeout_ms: 60_000 }),
  ],
}

const copilot = {
  run: runCopilot,
  shell: (command) => tool('bash', { command, description: 'Work' }),
  spawn: (prompt) => [
    tool('task', { agent_type: 'general-purpose', name: crypto.randomUUID(), description: 'Work', prompt }),
  ],
}

describe.each([
  ['Codex', 'codex', codex],
  ['Copilot CLI', 'copilot', copilot],
  ["Copilot CLI under Claude Code's settings", 'claude-code', copilot],
])('%s', (_, host, { run, shell, spawn }) => {
  test('ordinary work passes, and a refusal blocks and reaches the model', async () => {
    const shop = await guardedProject({ host })
    const main = [
      patch('src/a.js'),
      shell('touch src/b.js'),
      patch('src/c.js', 'src/.env'),
      shell('echo x > src/.env.local'),
    ]
    const { calls } = await run(shop, { main })
    expect(shop.filesIn('src')).toEqual(['a.js', 'b.js'])
    expect(calls.main[2].text).toContain('capchain: denied_by_rule')
  })

  test("each sub-agent is held to its task's block, and so is its own child", async () => {
    const shop = await guardedProject({ host })
    await run(shop, {
      main: [...spawn(promptOf('cart', 'src/cart')), ...spawn(promptOf('search', 'src/search'))],
      cart: [
        patch('src/cart/own.js'),
        patch('src/search/from-cart.js'),
        ...(host === 'codex' ? [] : spawn(play('helper'))),
      ],
      helper: [patch('src/cart/helper.js'), patch('src/search/helper.js')],
      search: [patch('src/search/own.js'), shell('echo x > src/cart/from-search.js')],
    })
    // Codex lets no sub-agent spawn by default.
    expect(shop.filesIn('src')).toEqual([
      ...(host === 'codex' ? [] : ['cart/helper.js']),
      'cart/own.js',
      'search/own.js',
    ])
  })

  test('a hook that cannot start blocks', async () => {
    const shop = await guardedProject({ host, ownCopy: true })
    fs.rmSync(shop.copy, { recursive: true })
    const { calls } = await run(shop, { main: [patch('src/a.js')] })
    expect(calls.main[0].text).toMatch(/hook/i)
    expect(shop.filesIn('src')).toEqual([])
  })
})

test.each([
  ['codex', codex],
  ['copilot', copilot],
])('%s: one init --global guards a project that has no policy', async (host, { run, shell }) => {
  const shop = emptyProject()
  gitIn(shop)('init', '-q')
  await shop.run(['init', '--global', '--host', host])
  await run(shop, { main: [shell('touch a.js'), shell('touch .env')] })
  expect(fs.readdirSync(shop.root)).toEqual(['.git', 'a.js'])
})

test("Codex: a command's own folder counts, and so does a patch inside a command", async () => {
  const shop = await guardedProject({ host: 'codex' })
  shop.write('.codex/src/a')
  const inShell = (file) => codex.shell(`apply_patch <<'EOF'\n${patch(file).input}\nEOF`)
  const inFolder = tool('exec_command', { cmd: 'echo > config.toml', workdir: path.join(shop.root, '.codex') })
  await runCodex(shop, { main: [inFolder, inShell('src/.env'), inShell('src/a.js')] })
  expect([shop.filesIn('src'), shop.filesIn('.codex')]).toEqual([['a.js'], ['hooks.json', 'src/a']])
})

test("Codex's default model is guarded, and is told that task blocks cannot be read", async () => {
  const shop = await guardedProject({ host: 'codex' })
  const inCode = (cmd) => tool('exec', `await tools.exec_command(${JSON.stringify({ cmd })})`)
  const main = [inCode('mkdir src; touch src/a.js'), inCode('touch src/.env')]
  const { requests } = await runCodex(shop, { main }, [])
  expect(shop.filesIn('src')).toEqual(['a.js'])
  expect(JSON.stringify(requests[0])).toMatch(/"encrypted":true.*a task block in it cannot be read/)
  expect((await shop.run(['doctor'])).stdout).toMatch(/warn .*a task block in it cannot be read/)
})

test('Copilot CLI: a cd in an earlier command does not move a later one', async () => {
  const shop = await guardedProject({ host: 'copilot' })
  const inShell = (command) => tool('bash', { command, description: 'Work', shellId: 'one' })
  await runCopilot(shop, { main: [inShell('cd .github/hooks'), inShell('echo > moved.json')] })
  expect(shop.filesIn('.github/hooks')).toEqual(['capchain.json'])
  expect(fs.existsSync(path.join(shop.root, 'moved.json'))).toBe(true)
})

test('under Codex, the report has a file that a program wrote', async () => {
  const shop = await guardedProject({ host: 'codex' })
  shop.write('codemod.cjs', "require('fs').writeFileSync('made.js', '')")
  await runCodex(shop, { main: [codex.shell('node codemod.cjs')] })
  expect(await shop.json(['report'])).toMatchObject({ agents: [{ files: ['made.js'] }], caveats: [] })
})
