import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { grant } from '../packages/guard/agents/grant.js'
import { absoluteRules } from '../packages/guard/agents/rule-paths.js'
import { decide } from '../packages/guard/sdk/check.js'
import { checkPolicy } from '../packages/policy/check.js'
import { DEFAULT_TEXT } from '../packages/policy/default-text.js'
import { project } from './support/project.js'

const MAIN = {}
const flow = (name, input = {}) => [`mcp__claude-flow__${name}`, input]
const run = (command) => ['Bash', { command }]
const read = (file_path) => ['Read', { file_path }]
const write = (file_path) => ['Write', { file_path, content: 'x' }]
const spawn = (subagent_type) => ['Agent', { subagent_type, prompt: 'Go.' }]
const fetch = (url) => ['WebFetch', { url }]
const memory = (action, namespace) => flow('memory_usage', { action, namespace })

const PROTECTED = ['swarm_init', 'agent_spawn', 'security_scan', 'neural_train'].map((name) => flow(name))
const EVERYONE = [
  ...[read('src/a.ts'), read('.env.example'), run('grep -n cart src/a.ts | head -3'), run('git log --oneline')],
  ...[run('find src -name "*.ts"'), flow('swarm_status'), memory('store', 'coordination'), memory('retrieve')],
  flow('memory_search', { query: 'cart' }),
]
const SECRETS = [
  read('.env'),
  read('api/.env.local'),
  run('cat .env'),
  read('~/.ssh/id_ed25519'),
  read('~/.aws/credentials'),
  read('~/Library/Keychains/login.keychain-db'),
  ...['security find-generic-password -s npm -w', 'gh auth token', 'gh auth status -at'].map(run),
]
const PUBLISHING = [
  ...['git push --force origin main', 'git push origin --delete old', 'gh pr merge 7', 'npm publish'].map(run),
  ['mcp__github__merge_pull_request', {}],
]
const CHANGES = [write('src/a.ts'), run('echo x > src/a.ts'), run('sed -i s/a/b/ src/a.ts'), run('npm install')]

/** Each type: what it may do, and what it may not. */
const ROWS = {
  coordinator: [
    [flow('swarm_init'), flow('agent_spawn'), flow('task_orchestrate'), memory('delete', 'any'), spawn('coder')],
    [...CHANGES, flow('security_scan'), flow('neural_train')],
  ],
  worker: [
    [write('src/a.ts'), run('npm run build')],
    [...PROTECTED, memory('store', 'another-worker'), write('~/notes'), spawn('coder')],
  ],
  coder: [
    [write('src/a.ts'), run('CI=1 npm test > /tmp/out.log'), fetch('https://example.com/docs'), spawn('tester')],
    [...PROTECTED, write('~/notes.md'), run('LD_PRELOAD=x.so ls'), run('PATH=. ls'), spawn('coordinator')],
  ],
  tester: [[run('npm test'), run('python -m pytest -q'), run('go test ./...'), run('cargo test 2>&1 | tail')], CHANGES],
  reviewer: [
    [run('gh pr comment 7 --body ok'), run('gh pr review 7 --approve')],
    [...CHANGES, run('npm test')],
  ],
  'security-architect': [[], [...CHANGES, ...PROTECTED]],
  'memory-keeper': [[memory('delete', 'any')], [...CHANGES, ...PROTECTED]],
  'general-purpose': [
    [...CHANGES, ['WebSearch', { query: 'a' }], ['mcp__tracker__list', {}], spawn('Explore'), spawn('researcher')],
    [...PROTECTED, ['CronCreate', {}]],
  ],
  Explore: [
    [read('/etc/hostname'), fetch('https://example.com')],
    [...CHANGES, spawn('coder')],
  ],
  Plan: [[write('~/.claude/plans/a.md')], CHANGES],
  'anything-else': [
    [],
    [...CHANGES, ...PROTECTED, read('/etc/hostname'), fetch('https://example.com'), flow('terminal_execute')],
  ],
  main: [[], CHANGES],
}

function shop() {
  const made = project()
  for (const file of ['src/a.ts', '.env', '.env.example']) made.write(file)
  /** The calls that did not get this code, with the code that they got. */
  async function unlike(code, who, calls) {
    const found = []
    for (const call of calls) found.push([...call, await made.call(who, ...call)])
    return found.filter((result) => result.at(-1) !== code)
  }
  return { ...made, unlike }
}

test('the defaults leave room in their tokens for 300 more roles', async () => {
  const { write, spawn, reads, run } = shop()
  for (let n = 0; n < 300; n++) write(`.capchain/policies/${n}.yaml`, `role: r${n}\nallow: ["write file:d${n}/**"]\n`)
  expect((await run(['policy', 'check'])).stdout).toContain('0 errors')
  expect(await reads(await spawn(MAIN, 'a1', 'general-purpose'), 'src/a.ts')).toBe('allowed')
})

test.each(Object.keys(ROWS))('a sub-agent of type %s', async (type) => {
  const { spawn, unlike } = shop()
  const who = await spawn(MAIN, 'a1', type)
  const [allowed, refused] = ROWS[type]
  expect(await unlike('allowed', who, [...EVERYONE, memory('store', 'a1'), ...allowed])).toEqual([])
  expect(await unlike('not_granted', who, refused)).toEqual([])
  expect(
    await unlike('denied_by_rule', who, [
      ...SECRETS,
      ...PUBLISHING,
      run('claude -p hi'),
      ['Agent', { prompt: 'Go.', isolation: 'remote' }],
      run('npx @openai/codex'),
    ]),
  ).toEqual([])
})

test("the main agent's normal day meets no refusal, and secrets stay denied", async () => {
  const { unlike, root } = shop()
  const day = [
    ...[...PUBLISHING, run('NODE_OPTIONS=--max-old-space-size=8192 PATH=bin:$PATH npm run build')],
    ...[...EVERYONE, ...CHANGES, ...PROTECTED, memory('store', 'any'), flow('memory_usage'), spawn('my-plugin:helper')],
    ...[write('/tmp/a.txt'), write('~/.claude/plans/a.md'), write('~/.claude/projects/x/memory/MEMORY.md')],
    ...[
      read('~/.ssh/id_ed25519.pub'),
      write('.env.sample'),
      fetch('http://localhost:3000'),
      ['WebSearch', { query: 'a' }],
    ],
    ...[
      ['mcp__github__create_issue', {}],
      ['mcp__fs__read_text_file', { path: `${root}/src/a.ts` }],
      run('claude --version'),
    ],
  ]
  expect(await unlike('allowed', MAIN, day)).toEqual([])
  const throughServer = [
    ['mcp__fs__read_text_file', { path: `${root}/.env` }],
    ['mcp__files__read_multiple_files', { paths: [`${root}/src/a.ts`, `${root}/.env`] }],
    ['mcp__fs__move_file', { source: `${root}/.env`, destination: `${root}/a` }],
  ]
  expect(await unlike('denied_by_rule', MAIN, [...SECRETS, ...throughServer])).toEqual([])
})

test('the presets for GitHub and PostgreSQL let a narrow role read, and no more', async () => {
  const { spawn, call } = project({ policy: { include: ['mcp-github', 'mcp-postgres'] } })
  const explorer = await spawn(MAIN, 'a1', 'Explore')
  const codes = (server, ...calls) =>
    Promise.all(calls.map(([tool, input = {}]) => call(explorer, `mcp__${server}__${tool}`, input)))
  expect(await codes('github', ['list_issues'], ['push_files'])).toEqual(['allowed', 'not_granted'])
  expect(
    await codes('postgres', ['query', { sql: 'SELECT * FROM a' }], ['execute_sql', { sql: 'DELETE FROM a' }]),
  ).toEqual(['allowed', 'not_granted'])
})

test('a coordinator hands on what it may not use itself', async () => {
  const { spawn, writes } = shop()
  const coordinator = await spawn(MAIN, 'lead', 'coordinator')
  expect(await writes(await spawn(coordinator, 'w1', 'worker'), 'src/a.ts')).toBe('allowed')
  expect(await writes(coordinator, 'src/a.ts')).toBe('not_granted')
})

describe('claims', () => {
  async function holder(made, request) {
    await grant(made.workspace, { agent: 'a1', isNew: true, ...request })
    return (call) => decide(made.workspace, { caller: { agent: 'a1' }, ...call })
  }
  const on = (scope, resource) => ({ needs: [{ need: 'resource', scope, resource }] })
  const holds = (...claims) => ({ needs: [{ need: 'claims', claims }] })

  test.each([
    ['coordinator', holds('capability:task_orchestrate', 'capability:memory_admin'), holds('capability:cve_check')],
    ['coordinator', on('admin', 'swarm:1'), on('admin', 'security:1')],
    ['coordinator', on('write', 'tasks:T-9'), on('read', 'table:a')],
    ['general-purpose', on('read', 'mcp:fs/prompts/a'), holds('scope:admin')],
    ['worker', on('write', 'tasks:T-1'), on('write', 'tasks:T-9')],
    ['security-auditor', holds('capability:security_scan', 'capability:cve_check'), holds('scope:admin')],
    ['memory-keeper', holds('capability:memory_admin'), holds('scope:admin')],
  ])('of %s', async (type, allowed, refused) => {
    const ask = await holder(project(), { type, task: 'T-1' })
    expect([(await ask(allowed)).code, (await ask(refused)).code]).toEqual(['allowed', 'not_granted'])
  })

  test.each([
    ['security-architect', { verified: true }, 'allowed'],
    ['security-architect', { verified: false }, 'not_granted'],
    ['security-architect', {}, 'not_granted'],
    ['security-auditor', { verified: true, type: 'security-architect' }, 'not_granted'],
  ])('a %s with %j that scans is %s', async (type, attributes, code) => {
    const made = project()
    await grant(made.workspace, { agent: 'lead', role: 'coordinator', isNew: true })
    const ask = await holder(made, { type, attributes, from: 'lead' })
    expect((await ask({ tool: 'security_scan', input: { verified: true } })).code).toBe(code)
    expect((await ask(on('admin', 'security:cves'))).code).toBe(code)
  })

  test.each([
    ['swarm_init', ['scope:admin', 'capability:swarm_create']],
    ['agent_spawn', ['scope:execute', 'capability:agent_spawn']],
    ['security_scan', ['scope:admin', 'capability:security_scan']],
    ['neural_train', ['scope:write', 'capability:neural_train']],
    ['memory_usage', ['scope:read', 'resource:memory:*']],
    ['memory_usage', ['scope:write', 'resource:memory:*']],
  ])('%s takes all of %j', async (tool, claims) => {
    for (const held of [claims, claims.slice(1), claims.slice(0, 1)]) {
      const made = project()
      made.write('.capchain/policies/r.yaml', JSON.stringify({ role: 'r', claims: held }))
      const ask = await holder(made, { role: 'r' })
      for (const name of [tool, `mcp__claude-flow__${tool}`])
        expect((await ask({ tool: name })).authorized).toBe(held === claims)
      expect((await ask({ tool: `mcp__other__${tool}` })).code).toBe('not_granted')
    }
  })

  test("a worker's own file loads unchanged over the defaults, and holds from the next call", async () => {
    const made = project()
    const ask = await holder(made, { role: 'worker', task: 'T-1' })
    const codes = async () => {
      const calls = [read('a'), write('a'), run('make')].map(([tool, input]) => ({ tool, input }))
      return Promise.all([...calls, on('write', 'memory:a1')].map(async (call) => (await ask(call)).code))
    }
    const claims = 'scope:read, scope:write, capability:file_write, resource:memory:own, resource:tasks:assigned'
    const file = made.write('.capchain/policies/worker.yaml', `role: worker\nclaims: [${claims}]\n`)
    expect(await codes()).toEqual(['allowed', 'allowed', 'not_granted', 'allowed'])
    fs.rmSync(file)
    expect(await codes()).toEqual(['allowed', 'allowed', 'allowed', 'allowed'])
  })

  test('a condition on the clock is tested on each call', async () => {
    const tomorrow = new Date(Date.now() + 86_400_000).toISOString().slice(0, 10)
    const grants = [
      { conditions: [`environment.date <= "${tomorrow}"`, 'resource.name glob "a*"'], allow: ['read m:*'] },
    ]
    const made = project({ policy: { grants } })
    const ask = await holder(made, { type: 'any', ttl: 7 * 86_400 })
    const code = async (name) =>
      (await ask({ needs: [{ ...on('read', name).needs[0], attributes: { 'resource.name': 'a' } }] })).code
    expect([await code('m:ab'), await code('m:b')]).toEqual(['allowed', 'not_granted'])
    made.advance(3 * 86_400)
    expect(await code('m:ab')).toBe('not_granted')
  })
})

test('the policies in the manual are sound', () => {
  const page = fs.readFileSync(path.join(import.meta.dirname, '../docs/policy.md'), 'utf8')
  const examples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text)
  expect(examples.length).toBeGreaterThan(3)
  for (const text of examples) {
    const texts = text.startsWith('version') ? [text] : [DEFAULT_TEXT, text]
    const files = texts.map((each, at) => ({ name: `${at}`, text: each }))
    expect(checkPolicy(files, (rules) => absoluteRules(rules, { root: '/w', home: '/h' }))).toEqual([])
  }
})
