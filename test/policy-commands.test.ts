import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { DEFAULT_TEXT } from '../packages/policy/default-text.js'
import { dataOf } from '../packages/policy/edit.js'
import { FULL_TEXT_DEFAULT } from '../packages/policy/presets/full-text-default.js'
import { emptyProject, project } from './support/project.js'

const MAIN = {}
const policyText = ({ root }) => fs.readFileSync(path.join(root, '.capchain/policy.yaml'), 'utf8')

/** A committed policy, with no keys and no store. */
function checkout(policy = DEFAULT_TEXT) {
  const made = emptyProject()
  made.write('.capchain/policy.yaml', policy)
  return made
}

describe('policy check', () => {
  test('passes the defaults', async () => {
    expect(await checkout().run(['policy', 'check'])).toMatchObject({
      status: 0,
      stdout: '0 errors and 0 warnings in 1 file\n',
    })
  })

  test('names the file, the line and the likely intent, and prints no control character', async () => {
    const { run, write } = checkout()
    write('.capchain/policies/a.yaml', 'role: a\nalow: []\n"\\e[2J": 1')
    const { status, stdout } = await run(['policy', 'check'])
    expect(status).toBe(2)
    expect(stdout).toContain(
      '.capchain/policies/a.yaml:2: error: "alow" is not a known key here\n  Did you mean "allow"?',
    )
    expect(stdout).not.toContain('\x1b')
  })
})

describe('policy test', () => {
  test("passes the manual's example, and leaves nothing behind", async () => {
    const { run, write, root, stateHome } = checkout()
    const page = fs.readFileSync(path.join(import.meta.dirname, '../docs/policy-commands.md'), 'utf8')
    write('.capchain/policy.test.yaml', /```yaml\n(.*?)```/s.exec(page)[1])
    expect(await run(['policy', 'test'])).toMatchObject({ status: 0, stdout: '5 of 5 decisions as expected\n' })
    expect(fs.readdirSync(path.join(root, '.capchain')).sort()).toEqual(['policy.test.yaml', 'policy.yaml'])
    expect(fs.existsSync(stateHome)).toBe(false)
  })

  test('reports each surprise with its line, in observe mode too, and a fault is no refusal', async () => {
    const policy = 'version: 1\nmode: observe\ngrants: [{ conditions: [environment.hour < 12], allow: [read a:*] }]'
    const { json, write } = checkout(policy)
    const lines = [
      ...['tests:', '- at: 2030-01-01T09:00:00Z', '  allow: [read a:b]', `  deny: [read file:${'a/'.repeat(5000)}]`],
      ...['- at: 2030-01-01T13:00:00Z', '  allow: [read a:b]', '  deny: [{ tool: x, code: revoked }]'],
    ]
    write('t.yaml', lines.join('\r\n'))
    const { results } = await json(['policy', 'test', 't.yaml'])
    expect(results.map(({ line, code, passed }) => [line, code, passed])).toEqual([
      [3, 'allowed', true],
      [4, 'malformed', false],
      [6, 'not_granted', false],
      [7, 'not_granted', false],
    ])
  })

  test.each([
    ['tests:\n- role: coder\n  deni: [read a:b]', 't.yaml:3'],
    ['tests:\n- role: nobody\n  deny: [read a:b]', 't.yaml:2'],
    ['tests:\n- role: coder\n  deny: [raed a:b]', 't.yaml:3'],
    ['tests: []', 't.yaml:1'],
  ])('refuses %j', async (text, place) => {
    const { run, write } = checkout()
    write('t.yaml', text)
    expect(await run(['policy', 'test', 't.yaml'])).toMatchObject({ status: 2, stderr: expect.stringContaining(place) })
  })
})

test('policy import shows the result first, and holds once it is saved', async () => {
  const made = project()
  const permissions = { allow: ['Bash(npm test:*)', 'Edit(/src/**)', 'Bash(make)'], deny: ['Read(private)'] }
  made.write('.claude/settings.json', JSON.stringify({ permissions }))
  made.write('.claude/agents/scribe.md', '---\nname: scribe\ntools: Read, Write\n---\n')
  const preview = await made.run(['policy', 'import'])
  expect(preview.stderr).toContain('allow Bash(make): a rule here would also allow further arguments')
  expect(policyText(made)).toBe(DEFAULT_TEXT)

  await made.run(['policy', 'import', '--write'])
  expect(policyText(made)).toBe(preview.stdout)
  expect(fs.readFileSync(path.join(made.root, '.capchain/policy.yaml.bak'), 'utf8')).toBe(DEFAULT_TEXT)
  const shell = (who, command) => made.call(who, 'Bash', { command })
  const scribe = await made.spawn(MAIN, 'a1', 'scribe')
  expect([await shell(MAIN, 'npm test'), await made.writes(MAIN, 'src/a'), await made.writes(scribe, 'a')]).toEqual(
    Array(3).fill('allowed'),
  )
  expect([await shell(MAIN, 'make'), await made.writes(MAIN, 'a'), await shell(scribe, 'make')]).toEqual(
    Array(3).fill('not_granted'),
  )
  expect(await made.reads(scribe, 'docs/private/plan.md')).toBe('denied_by_rule')
})

test('policy show names the origin of each rule', async () => {
  const { run, write } = checkout('version: 1\ninclude: [secrets, roles, team.yaml]')
  write('.capchain/team.yaml', 'roles:\n  tester:\n    allow: [execute cmd:just]')
  const { stdout } = await run(['policy', 'show'])
  expect(stdout).toMatch(/deny read,write file:\/\*\*\/.env +# preset:secrets:2\n/)
  expect(stdout).toMatch(/allow execute cmd:just +# .capchain\/team.yaml:3\n/)
  expect((await run(['policy', 'show', '--role', 'coder'])).stdout).not.toContain('cmd:just')
})

test('policy upgrade shows the changes first, and makes them with --write', async () => {
  const made = checkout(FULL_TEXT_DEFAULT)
  expect((await made.run(['policy', 'upgrade'])).stdout).toContain('  + deny execute cmd:npm publish\n')
  expect(policyText(made)).toBe(FULL_TEXT_DEFAULT)
  await made.run(['policy', 'upgrade', '--write'])
  expect(policyText(made)).toBe(DEFAULT_TEXT)
})

describe('policy suggest', () => {
  test('admits what each role did, and nothing that it did not', async () => {
    const made = project({ policy: DEFAULT_TEXT.replace('mode: enforce', 'mode: observe') })
    for (const file of ['lib/a.ts', 'lib/b/c.ts']) made.write(file)
    const coder = await made.spawn(MAIN, 'a1', 'coder')
    const [tester, scribe] = [await made.spawn(coder, 'a2', 'tester'), await made.spawn(MAIN, 'a3', 'scribe')]
    const shell = (who, command) => [who, 'Bash', { command }]
    const write = (who, file_path) => [who, 'Write', { file_path, content: '' }]
    const done = [
      ...['a', 'b', 'c', 'd'].map((name) => write(coder, `src/cart/${name}.ts`)),
      ...[shell(MAIN, 'git status && grep -r cart lib'), shell(coder, 'CI=1 git commit -m "s3cret words"')],
      ...[
        shell(tester, 'npm test > /tmp/test.log'),
        shell(tester, 'node --version'),
        write(scribe, 'NOTES.md'),
        [MAIN, 'mcp__claude-flow__swarm_init', {}],
      ],
      [coder, 'WebFetch', { url: 'https://example.com/docs?key=s3cret' }],
      [tester, 'mcp__claude-flow__memory_usage', { action: 'store', namespace: 'a2' }],
    ]
    const notDone = [
      ...[
        write(coder, 'src/auth.ts'),
        write(MAIN, 'src/cart/a.ts'),
        shell(coder, 'git push'),
        shell(tester, 'node -e 1'),
      ],
      ...[write(coder, 'src/*'), [coder, 'WebFetch', { url: 'https://example.org' }]],
    ]
    const denied = [shell(coder, 'cat .env'), shell(scribe, 'claude -p hi')]
    const codes = async (calls) => {
      const found = []
      for (const call of calls) found.push(await made.call(...call))
      return found
    }
    await codes([...done, ...denied, write(coder, 'src/*')])

    const { policy, problems, unspellable, inadmissible } = await made.json(['policy', 'suggest'])
    expect({ problems, unspellable, inadmissible }).toEqual({
      problems: [],
      unspellable: ['write file:src/*'],
      inadmissible: { denied_by_rule: 2 },
    })
    expect(policy).toContain('write file:src/cart/*')
    expect(policy).not.toMatch(/cmd:claude|test\.log/)
    expect(policy).not.toContain('s3cret')
    made.setPolicy(policy.replace('mode: observe', 'mode: enforce'))
    expect(await codes(done)).toEqual(done.map(() => 'allowed'))
    const nextDay = [shell(MAIN, 'pwd'), shell(tester, 'git status'), shell(tester, 'npm test > /tmp/other.log')]
    expect(await codes(nextDay)).toEqual(nextDay.map(() => 'allowed'))
    expect(await codes(notDone)).toEqual(notDone.map(() => 'not_granted'))
    expect(await codes(denied)).toEqual(denied.map(() => 'denied_by_rule'))
    expect(await made.writes(await made.spawn(MAIN, 'a4', 'scribe'), 'NOTES.md')).toBe('allowed')
  })

  test('with --add takes nothing away, and adds what was refused to that type alone', async () => {
    const made = project()
    const [explorer, scribe] = [await made.spawn(MAIN, 'a1', 'Explore'), await made.spawn(MAIN, 'a2', 'scribe')]
    const calls = () =>
      Promise.all([
        made.call(explorer, 'Bash', { command: 'python3 -m mypy' }),
        made.writes(scribe, 'NOTES.md'),
        made.writes(MAIN, 'a'),
      ])
    expect(await calls()).toEqual(['not_granted', 'not_granted', 'allowed'])
    await made.run(['policy', 'suggest', '--add', '--write'])
    expect(await calls()).toEqual(Array(3).fill('allowed'))
    expect(dataOf(policyText(made)).roles).toEqual({
      explorer: { allow: ['execute cmd:python3 -m mypy'] },
      scribe: { extends: 'readonly', allow: ['write file:NOTES.md'] },
    })
  })

  test('leaves commands that were too varied to list as they were, unless told', async () => {
    const made = project()
    for (let count = 0; count < 100; count++)
      await made.call(MAIN, 'Bash', { command: count < 5 ? `tool${count}` : 'make' })
    const [loose, exact] = await Promise.all(
      [[], ['--exact']].map((flags) => made.json(['policy', 'suggest', ...flags])),
    )
    expect(loose.varied).toContain('main: execute cmd')
    expect([loose, exact].map(({ policy }) => policy.includes('capability:bash_execute'))).toEqual([true, false])
  })

  test('says how to get a log when there is none', async () => {
    expect(await project().run(['policy', 'suggest'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('mode: observe'),
    })
  })
})
