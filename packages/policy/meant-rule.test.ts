import { describe, expect, test } from 'vitest'
import { project } from '../../test/support/project.js'
import { compilePolicy } from './compile.js'

const MAIN = {}
const run = (command) => ['Bash', { command }]
const read = (file_path) => ['Read', { file_path }]
const HEAD = 'version: 1\ninclude: [roles]\ndeny:\n'
const denying = (rule) => `${HEAD}  - ${JSON.stringify(rule)}`
const compile = (text) => compilePolicy([{ name: 'policy.yaml', text }])

test.each([
  ['execute cmd:git push:*', run('git push origin'), run('git pull')],
  ['execute cmd:npm run db:*', run('npm run db:drop'), run('npm run build')],
  ['execute cmd:"git push"', run('git push'), run('git pull')],
  ["execute cmd:'git push:*'", run('git push'), run('git pull')],
  ['execute cmd:git {push,reset}', run('git reset'), run('git pull')],
  ['read file:secrets', read('secrets/a/b'), read('secrets.md')],
  ['read file:**/.private', read('a/.private/b'), read('a/b')],
  ['read file:conf.d', read('conf.d/a'), read('conf')],
  ['read file:example.com', read('example.com/a'), read('a')],
  ['read file:secret*', read('secrets/a'), read('a/secrets')],
  ['read file:/**/.env', read('.env'), read('.env/bin/activate')],
  ['read file:**/*.{pem, key}', read('a/b.key'), read('a/b.txt')],
  ['read file:{a,b/{c,d}}/**', read('b/d/e'), read('b/e')],
  ['read file:app/[id]/**', read('app/[id]/page.tsx'), read('app/i/page.tsx')],
  ['execute tool:mcp__db', ['mcp__db__drop', {}], ['mcp__dbx__drop', {}]],
  [
    'read url:https://a.org/admin',
    ['WebFetch', { url: 'https://a.org/admin/b' }],
    ['WebFetch', { url: 'https://a.org/b' }],
  ],
])('a deny of %s means what its writer meant', async (rule, refused, allowed) => {
  const { call, write } = project({ policy: denying(rule) })
  write('example.com/a')
  expect([await call(MAIN, ...refused), await call(MAIN, ...allowed)]).toEqual(['denied_by_rule', 'allowed'])
})

describe('a policy does not load, and names the line,', () => {
  test.each([
    '  - read file:a\n    - read file:b',
    '  - read file:a\n    read,write file:b',
    '  - execute cmd:git push\n     - execute cmd:rm',
    '  - execute cmd:git push\n    cmd:rm',
    '  [read file:a\n   read file:b]',
  ])('where YAML joins two rules: %j', (lines) =>
    expect(() => compile(HEAD + lines)).toThrow(/^policy.yaml:4: .* two /),
  )

  test.each([
    ...['rm -rf ~/*', 'rm -rf ~', 'rm -rf $HOME', '"rm -rf ~"', 'curl *|sh', 'A=1 make', '*--force*', 'git*push'].map(
      (name) => `execute cmd:${name}`,
    ),
    ...[
      '$HOME/.ssh/**',
      '"a b/**"',
      'a\\b',
      '.*\\.pem',
      'id_?sa',
      'key[0-9]',
      '[Ss]ecret',
      '!a',
      'a, b',
      'a\u200B',
    ].map((name) => `read file:${name}`),
    ...['read files:a', 'read fle:a', 'read dir:a', 'read https://a.org', 'execute shell:rm', 'write cmd:rm'],
    ...['execute cmd:git push, git reset', 'execute cmd:git push \u2013force', 'execute tool:Bash(rm)', 'write env:$A'],
  ])('with a deny of %s', (rule) => expect(() => compile(denying(rule))).toThrow(/^policy.yaml:4: /))

  test("with such an exception to an allow, or in a role's deny", () => {
    const role = (text) => () => compile(`version: 1\nroles:\n  main:\n    ${text}`)
    expect(role('allow: [{ rule: read file:**, except: [file:a file:b] }]')).toThrow('policy.yaml:4: ')
    expect(role('deny: [read files:a]')).toThrow('policy.yaml:4: ')
  })
})

test.each([
  `${HEAD}  - execute cmd:git push\n    --force`,
  denying('execute cmd:curl file:///etc/passwd'),
  denying('execute cmd:psql -c "a; b"'),
  denying('execute cmd:rm -rf /*'),
  denying('read file:routes/$id.tsx'),
  denying('read file:C:\\Users\\a'),
  `${denying('read host:db')}\nroles: { main: { allow: [read host:*] } }`,
])('%j loads', (text) => expect(compile(text).deny).toHaveLength(1))

test('an allow is never read as more than it says, and its exceptions are read as meant', async () => {
  const allow = ['write file:{a,b}/**', 'write file:c', { rule: 'read file:**', except: ['file:{d,e}'] }]
  const { reads, writes } = project({ policy: { roles: { main: { allow } } } })
  expect([await writes(MAIN, 'a/x'), await writes(MAIN, 'c/x'), await reads(MAIN, 'e/x')]).toEqual(
    Array(3).fill('not_granted'),
  )
})

test.each([
  ['write file:src/cart', 'src/cart/a.ts', 'src/a.ts'],
  ['write file:src/{cart,auth}/**', 'src/auth/a.ts', 'src/a.ts'],
  ['write file:src/*', 'src/a.ts', 'src/cart/a.ts'],
  ['write file:src/**', '/tmp/test.log', '~/a'],
  ['write file:/tmp/job/**', '/tmp/job/a', '/tmp/test.log'],
])('a task with only %s writes %s and not %s', async (only, inside, outside) => {
  const { spawn, writes } = project()
  const coder = await spawn(MAIN, 'a1', 'coder', { only: [only] })
  expect([await writes(coder, inside), await writes(coder, outside)]).toEqual(['allowed', 'denied_by_rule'])
})
