// Each refusal's advice is followed to the letter, and the call must then pass.
import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Guard } from '../packages/guard/index.js'
import { narrowestChange } from '../packages/guard/lifecycle/narrowest-change.js'
import { DEFAULT_TEXT } from '../packages/policy/default-text.js'
import { project } from './support/project.js'

const MAIN = {}
const run = (command) => ['Bash', { command }]
const read = (file_path) => ['Read', { file_path }]
const write = (file_path) => ['Write', { file_path, content: 'x' }]

function shop() {
  const made = project()
  for (const file of ['.env', 'src/a.ts', 'scripts/check.mjs', 'docs/a.md']) made.write(file)
  let agents = 0
  /** Spawns each type below the one before it. */
  async function agent(types, block) {
    let who = MAIN
    for (const type of types) who = await made.spawn(who, `a${++agents}`, type, block)
    return who
  }
  /** Makes the call, and runs the command that its refusal names. */
  async function refuse(who, [tool_name, tool_input]) {
    const { stderr } = await made.hook({ ...who, tool_name, tool_input })
    const args = /capchain (allow \S+)$/m.exec(stderr)[1].split(' ')
    return { stderr, args, shown: (await made.run(args)).stdout }
  }
  const follow = async (shown, label) => {
    const command = new RegExp(`^${label}: capchain (.*)`, 'm').exec(shown)[1]
    expect(await made.run(command.split(' '))).toMatchObject({ status: 0, stderr: '' })
  }
  return { ...made, agent, refuse, follow }
}

describe('capchain allow --for-good admits the call, and not its neighbour or another type', () => {
  test.each([
    ['a command', ['Explore'], run('node scripts/check.mjs'), run('node other.mjs')],
    ['all that a line lacks', ['tester'], run('A=1 npm run e2e > out.log'), run('npm run deploy')],
    ["a tool's claims", ['reviewer'], ['mcp__claude-flow__swarm_init', {}], ['mcp__claude-flow__neural_train', {}]],
    ["a plugin agent's edit", ['general-purpose', 'kit:scribe'], write('docs/a.md'), write('docs/b.md')],
    ['what the parent lacks too', ['coder', 'fork'], ['mcp__db__list', {}], ['mcp__db__drop', {}]],
    ['a whole folder', ['reviewer'], run('rm -r docs'), write('src/a.ts')],
    ["a role's deny", ['general-purpose', 'coder'], run('npm publish'), run('git push --force')],
    ['a secret', [], read('.env'), write('.env')],
  ])('%s', async (what, types, call, neighbour) => {
    const made = shop()
    const who = await made.agent(types)
    await made.follow((await made.refuse(who, call)).shown, 'For good')
    expect(await made.call(who, ...call)).toBe('allowed')
    expect(await made.call(await made.agent(types), ...call)).toBe('allowed')
    expect(await made.call(who, ...neighbour)).not.toBe('allowed')
    if (what !== 'a secret') expect(await made.call(await made.agent(['other']), ...call)).not.toBe('allowed')
    expect(await made.json(['policy', 'check'])).toMatchObject({ problems: [] })
  })
})

test.each([
  ['a missing right', ['Explore'], undefined, run('make e2e')],
  ["its task's limit", ['coder'], { only: ['write file:src/**'] }, write('docs/a.md')],
])('capchain allow --this-agent lifts %s for no other agent', async (_, types, block, call) => {
  const made = shop()
  const [who, other] = [await made.agent(types, block), await made.agent(types, block)]
  await made.follow((await made.refuse(who, call)).shown, 'For this agent')
  expect(await made.call(who, ...call)).toBe('allowed')
  expect(await made.call(who, ...write('docs/b.md'))).not.toBe('allowed')
  expect(await made.call(other, ...call)).not.toBe('allowed')
})

test('an agent may ask why, and is warned of what is broad, but only the person can allow', async () => {
  const made = shop()
  const who = await made.agent(['Explore'])
  const policy = () => fs.readFileSync(path.join(made.root, '.capchain/policy.yaml'), 'utf8')
  const before = policy()
  const { args, shown } = await made.refuse(who, run('node build.js hunter2'))
  expect(shown).toMatch(/^Broad: execute cmd:node admits/m)
  expect(shown).not.toContain('hunter2')
  expect(policy()).toBe(before)
  for (const line of [args.join(' '), `audit show ${args[1]}`, 'policy show']) {
    expect(await made.call(who, ...run(`capchain ${line}`))).toBe('allowed')
  }
  for (const line of [`${args.join(' ')} --for-good`, `allow --this-agent ${args[1]}`, `${args.join(' ')} $FLAG`]) {
    expect(await made.call(MAIN, ...run(`capchain ${line}`))).toBe('protected')
    expect(await made.call(MAIN, ...run(`launcher capchain ${line}`))).toBe('protected')
  }
})

test('in a project that is not accepted it says so, and an accepted one stays accepted', async () => {
  const made = shop()
  made.write(path.join(made.stateHome, 'user/policy.yaml'), DEFAULT_TEXT)
  await made.run(['accept', '--undo'])
  const who = await made.agent(['Explore'])
  const { args, shown } = await made.refuse(who, run('make e2e'))
  await made.run(/run: capchain (accept)$/m.exec(shown).slice(1))
  await made.follow((await made.run(args)).stdout, 'For good')
  expect(await made.call(who, ...run('make e2e'))).toBe('allowed')
})

test('a name that an agent chose never becomes a wildcard', async () => {
  const made = shop()
  const { args, shown } = await made.refuse(await made.agent(['Explore']), write('src/*'))
  expect(shown).toContain('No rule names just this')
  expect(await made.run([...args, '--for-good'])).toMatchObject({ status: 2 })
})

test('a missing claim comes with the command that grants it', async () => {
  const made = shop()
  await made.run(['token', 'mint', '--agent', 'w1', '--role', 'worker'])
  const check = () => made.json(['claims', 'check', '--agent', 'w1', '--tool', 'swarm_init'])
  await made.run(/capchain (claims grant .*)/.exec((await check()).suggestion)[1].split(' '))
  expect(await check()).toMatchObject({ authorized: true })
})

test('a bad task block comes with one that works, on one line', async () => {
  const { hook } = shop()
  const spawn = (prompt) => hook({ tool_name: 'Agent', tool_input: { subagent_type: 'coder', prompt } })
  const { stderr } = await spawn('Go.\n```capchain\nonly: src\n```')
  expect(stderr).not.toContain('\\u')
  const lines = /three lines: (.*), then (.*), then (.*)/.exec(stderr).slice(1)
  expect((await spawn(['Go.', ...lines].join('\n'))).code).toBe('allowed')
})

test('a search that meets a secret comes with the flags that leave it out', async () => {
  const { hook, call } = shop()
  const { stderr } = await hook({ tool_name: 'Bash', tool_input: { command: 'grep -r cart .' } })
  expect(await call(MAIN, ...run(`grep -r ${/--exclude=\S*[^\s.]/.exec(stderr)[0]} cart .`))).toBe('allowed')
})

test.each([
  ['cannot_tell', run('cat "$(cat list)"'), /Write the path out/, run('cat src/a.ts')],
  ['protected', read('/proc/self/cwd/src/a.ts'), /Use its real path/, read('src/a.ts')],
])('a call that is refused as %s passes once it is rewritten as advised', async (code, call, advice, rewritten) => {
  const made = shop()
  const who = await made.agent(['coder'])
  const [tool_name, tool_input] = call
  expect(await made.hook({ ...who, tool_name, tool_input })).toMatchObject({
    code,
    stderr: expect.stringMatching(advice),
  })
  expect(await made.call(who, ...rewritten)).toBe('allowed')
})

test.each([
  ['budget_spent', { max_uses: 1 }],
  ['expired', { ttl: '1m' }],
])('an agent refused as %s is told to report, and a new one can finish its work', async (code, block) => {
  const made = shop()
  const who = await made.agent(['coder'], block)
  await made.call(who, ...read('src/a.ts'))
  made.advance(100)
  const refusal = await made.hook({ ...who, tool_name: 'Read', tool_input: { file_path: 'docs/a.md' } })
  expect(refusal).toMatchObject({ code, stderr: expect.stringMatching(/Stop, and report what is left/) })
  expect(await made.call(await made.agent(['coder'], block), ...read('docs/a.md'))).toBe('allowed')
})

test("a refusal gives nothing to a later agent that has the refused one's id", async () => {
  const { location, advance } = project()
  const guard = new Guard(location)
  onTestFinished(() => guard.close())
  const first = await guard.spawn({ agent: 'worker', ttl: '1m' })
  const { audit_key } = await first.access('write', 'file:a')
  expect((await narrowestChange(guard.workspace, audit_key)).forAgent).toMatchObject({ allow: ['write file:a'] })
  advance(120)
  await guard.spawn({ agent: 'worker' })
  expect((await narrowestChange(guard.workspace, audit_key)).forAgent).toEqual({ why: 'The agent has ended.' })
})
