import fs from 'node:fs'
import { describe, expect, test } from 'vitest'
import { project } from '../../test/support/project.js'
import { sha256Hex } from '../core/bytes.js'
import { checkPolicy } from './check.js'
import { compilePolicy } from './compile.js'
import { DEFAULT_TEXT } from './default-text.js'
import { dataOf } from './edit.js'
import { parseSuites, TESTS_FILE } from './expectations.js'
import { readPolicyFiles } from './files.js'
import { PRESET_VERSIONS } from './presets/index.js'

const MAIN = {}
const run = (command) => ['Bash', { command }]
const compile = (text) => compilePolicy([{ name: 'policy.yaml', text }])

test('the default policy fits on a screen, and each of its examples works once uncommented', async () => {
  expect(DEFAULT_TEXT.split('\n').length).toBeLessThanOrEqual(40)
  const { call, spawn, reads, writes } = project({ policy: DEFAULT_TEXT.replace(/^ {2}# /gm, '  ') })
  expect(await reads(MAIN, 'secrets/a')).toBe('denied_by_rule')
  expect(await call(MAIN, ...run('terraform destroy'))).toBe('denied_by_rule')
  expect([await reads(MAIN, '.env.test'), await writes(MAIN, '.env.test'), await reads(MAIN, '.env.prod')]).toEqual([
    'allowed',
    'denied_by_rule',
    'denied_by_rule',
  ])
  expect(await call(await spawn(MAIN, 'a1', 'tester'), ...run('make e2e && npm test'))).toBe('allowed')
  expect(await writes(await spawn(MAIN, 'a2', 'docs-writer'), 'docs/a.md')).toBe('allowed')
})

test.each([...PRESET_VERSIONS.at(-1).keys()])('the preset %s loads alone', (name) => {
  expect(compile(`version: 1\ninclude: [${name}]`).hash).not.toBe(compile('version: 1').hash)
})

// A policy names its version so that a release cannot change its rights. Once a version is released, add the next one
// instead of updating its line here.
test('the versions of the presets mean what they did', () => {
  const digests = PRESET_VERSIONS.map((presets) =>
    sha256Hex(JSON.stringify([...presets].map(([name, text]) => [name, dataOf(text)]))),
  )
  expect(digests).toMatchInlineSnapshot(`
    [
      "adc854571023a7415c3ce542f56d38b1a382201ee1200b57fe95478171d99a4e",
    ]
  `)
})

test.each([
  ['include: [secret]', /policy.yaml:2: There is no preset "secret"/],
  ['include: [team.yaml]', /policy.yaml:2: Cannot include team.yaml/],
  ['presets_version: 99', /policy.yaml:2: .* not 99/],
])('%s does not load', (line, message) => expect(() => compile(`version: 1\n${line}`)).toThrow(message))

test('a role can replace an included one, or take a type from it', async () => {
  const roles = { coder: { replace: true, allow: ['read file:**'] }, planner: { match: ['Plan'] } }
  const { spawn, reads, writes } = project({ policy: { include: ['roles'], roles } })
  expect(await writes(await spawn(MAIN, 'a1', 'coder'), 'a')).toBe('not_granted')
  expect(await reads(await spawn(MAIN, 'a2', 'Plan'), 'a')).toBe('not_granted')
  expect(await reads(await spawn(MAIN, 'a3', 'Explore'), 'a')).toBe('allowed')
})

describe.each([
  ['an include', ({ setPolicy }, file) => setPolicy({ include: [file] })],
  ['a link in policies/', ({ link }, file) => link('.capchain/policies/a.yaml', file)],
  [
    'a linked policy.yaml',
    ({ link, root }, file) => [fs.rmSync(`${root}/.capchain/policy.yaml`), link('.capchain/policy.yaml', file)],
  ],
])('%s shows nothing of a file that is no policy', (_, plant) => {
  test.each(['hunter2: x', 'version: hunter2\nservices: {}', 'a: !hunter2 b', 'a: *hunter2', 'hunter2'])(
    '%j',
    (text) => {
      const made = project()
      plant(made, made.write(`${made.home}/private.yaml`, text))
      const problems = JSON.stringify(checkPolicy(readPolicyFiles(made.root), (rules) => rules))
      expect(problems).toContain('fatal')
      expect(problems).not.toContain('hunter2')
    },
  )
})

test('linked tests show nothing of a file that holds none', () => {
  const { link, write, root } = project()
  link(TESTS_FILE, write('private.yaml', 'hunter2: x'))
  expect(() => parseSuites({ name: `${root}/${TESTS_FILE}`, text: 'hunter2: x' })).toThrow(/is not shown/)
})

describe('an included file', () => {
  function shop() {
    const made = project({ policy: { include: ['roles', '../team/a.yaml'] } })
    made.write('team/a.yaml', 'include: [b.yaml, a.yaml, ../.capchain/policy.yaml, roles]')
    return { ...made, file: made.write('team/b.yaml', 'deny: [read file:one]') }
  }

  test('holds from the next call after an edit, and refuses everything once it is gone', async () => {
    const { reads, write, file, spawn, setPolicy } = shop()
    const agent = await spawn(MAIN, 'a1', 'coder')
    expect([await reads(agent, 'one'), await reads(agent, 'two')]).toEqual(['denied_by_rule', 'allowed'])
    write(file, 'deny: [read file:two]')
    expect([await reads(agent, 'one'), await reads(agent, 'two')]).toEqual(['allowed', 'denied_by_rule'])
    fs.rmSync(file)
    expect(await reads(agent, 'one')).toBe('invalid_policy')
    setPolicy({ include: ['roles'] })
    expect(await reads(agent, 'two')).toBe('allowed')
  })

  test('is protected, with its folder and what it leads to, and the main agent can ask', async () => {
    const { writes, file, spawn, call, write, link, hook } = shop()
    fs.rmSync(file)
    link(file, write('elsewhere.yaml', 'deny: []'))
    const coder = await spawn(MAIN, 'a1', 'coder')
    for (const name of ['team/a.yaml', file, 'elsewhere.yaml']) expect(await writes(coder, name)).toBe('protected')
    for (const line of ['mv team old', 'rm -r team']) expect(await call(coder, ...run(line))).toBe('protected')
    expect(await writes(coder, 'team/notes.md')).toBe('allowed')
    const edit = { tool_name: 'Write', tool_input: { file_path: file, content: '' } }
    expect((await hook(edit, { autoDeny: false })).code).toBe('ask')
  })

  test.each([
    ['deny: [read file:a]\ndeni: []', 'b.yaml:2: "deni"'],
    ['deny: []\nother: []', 'b.yaml:2: A key is not known'],
    [Buffer.from('\uFEFFdeny: []', 'utf16le'), 'b.yaml:1: it is not UTF-8'],
  ])('with a mistake is named with its line: %#', async (text, message) => {
    const { write, file, workspace } = shop()
    write(file, text)
    await expect(workspace.policy()).rejects.toThrow(message)
  })
})
