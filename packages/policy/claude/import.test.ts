import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { formatRule } from '../../core/rules/rule-text.js'
import { compilePolicy } from '../compile.js'
import { defaultPolicyFiles } from '../default-policy.js'
import { DEFAULT_TEXT } from '../default-text.js'
import { rightsOf } from '../rights.js'
import { importFromClaude } from './import.js'
import { translatePermission } from './permissions.js'

function project(files) {
  const root = mkdtempSync(path.join(tmpdir(), 'capchain-'))
  onTestFinished(() => rmSync(root, { recursive: true }))
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, '.claude', name)), { recursive: true })
    writeFileSync(path.join(root, '.claude', name), text)
  }
  return root
}
const asFiles = (policy) => [policy.text ? policy : { name: 'policy.yaml', text: policy }]
/** Writes the files as `init` does, and returns policy.yaml. */
function defaultPolicy(root) {
  mkdirSync(path.join(root, '.capchain'))
  const files = defaultPolicyFiles(root)
  for (const { name, text } of files) writeFileSync(path.join(root, name), text)
  expect(files.at(-1).text.split('\n').length).toBeLessThanOrEqual(40)
  return { ...files.at(-1), root }
}
function held(text, subject) {
  const { allow, deny } = rightsOf(compilePolicy(asFiles(text)), { id: 'a', attributes: {}, ...subject })
  return { allow: allow.flatMap(formatRule), deny: deny.flatMap(formatRule) }
}

test.each([
  ['allow', 'Bash(npm test:*)', 'execute cmd:npm test'],
  ['allow', 'Bash(git status*)', 'execute cmd:git status*'],
  ['allow', 'Bash(*)', 'execute cmd:*'],
  ['allow', 'Edit(/src/**)', 'write file:./src/**'],
  ['allow', 'Read(//etc/hosts)', 'read file:/etc/hosts'],
  ['allow', 'Edit(NOTES.md)', 'write file:**/NOTES.md'],
  ['allow', 'WebFetch(domain:*.example.com)', 'read url:https://*.example.com'],
  ['allow', 'mcp__db', 'execute tool:mcp__db__*'],
  ['allow', 'Agent(Explore)', 'execute agents:Explore'],
  ['deny', 'Bash(git push)', 'execute cmd:git push'],
  ['deny', 'Read(secrets)', 'read,write file:**/secrets/**'],
  ['deny', 'Read(~/key?.pem)', 'read,write file:~/key*.pem/**'],
  ['deny', 'Write(dist/**)', 'write file:**/dist/**'],
  ['deny', 'Bash(> /etc/*)', 'write file:/etc/*/**'],
  ['deny', 'mcp__*', 'execute tool:mcp__*'],
])('%s %s becomes %s', (effect, permission, rule) => {
  expect(translatePermission(permission, effect)).toEqual({ rules: [rule] })
})

test.each([
  ...['Bash(npm test)', 'Bash(git * main)', 'Bash(a && b *)', 'Bash(X=1 make *)', 'Write(src/**)', 'Edit(a[0-9])'],
  ...['Edit(!a)', 'mcp__*', '*', 'mcp__db__:*', 'mcp__db__q(sql:x)', 'WebFetch(example.com)', 'Bash("a *)', 'Bash('],
])('the allow %s would be wider here, so it is left', (permission) => {
  expect(translatePermission(permission, 'allow')).toEqual({ rules: [], lost: expect.any(String) })
})

describe('settings', () => {
  const permissions = {
    allow: ['Bash(npm test:*)', 'Bash(git *)', 'Bash(make)'],
    ask: ['Bash(rm *)'],
    deny: ['Bash(git * main)', 'Read(*.pem)'],
  }
  const imported = (options = {}, text = DEFAULT_TEXT) =>
    importFromClaude(project({ 'settings.json': `\uFEFF${JSON.stringify({ permissions })}` }), asFiles(text), options)

  test('become the main role, and each rule left behind is listed', () => {
    const { text, omissions } = imported()
    const { allow, deny } = held(text, { role: 'main' })
    expect(allow).toContain('execute cmd:npm test')
    expect(allow.filter((rule) => /cmd:(\*|git|make|rm)$|^write|admin/.test(rule))).toEqual([])
    expect(deny).toContain('read,write file:**/*.pem/**')
    expect(omissions.map(({ rule }) => rule).sort()).toEqual([
      'allow Bash(git *)',
      'allow Bash(make)',
      'ask Bash(rm *)',
      'deny Bash(git * main)',
    ])
  })

  test('leave the rest of the file alone, and change nothing the second time', () => {
    const { text } = imported()
    expect(text).toContain(DEFAULT_TEXT.slice(0, DEFAULT_TEXT.indexOf('  # tester')))
    expect(imported({}, text).text).toBe(text)
  })

  test('can give only their denies', () => {
    const { allow, deny } = held(imported({ keepMain: true }).text, { role: 'main' })
    expect(allow).toContain('execute cmd:*')
    expect(deny).toContain('read,write file:**/*.pem/**')
  })

  test('go into a policy written as JSON', () => {
    const { text } = imported({}, '{"version":1,"main":"lead","roles":{"lead":{}}}')
    expect(held(text, { role: 'lead' }).allow).toContain('execute cmd:npm test')
  })

  const mainWith = (permissions, more = {}) => {
    const root = project({ 'settings.json': JSON.stringify({ permissions }), ...more })
    const { text, omissions } = importFromClaude(root, asFiles(DEFAULT_TEXT))
    return { ...held(text, { role: 'main' }), omissions, root }
  }

  test.each([
    ['Bash(*|sh:*)', ['curl', 'rm', 'shasum']],
    ['Bash(curl * | sh)', ['curl', 'rm', 'shasum']],
    ['Bash(*DROP TABLE*)', ['curl', 'rm', 'sh', 'shasum']],
    ['Bash(rm -rf ~/*)', ['curl', 'rm', 'sh', 'shasum']],
  ])('with the deny %s, which no rule can say, keep the allows that it is not about', (deny, kept) => {
    const programs = ['curl', 'rm', 'sh', 'shasum']
    const { allow, omissions } = mainWith({ allow: programs.map((name) => `Bash(${name}:*)`), deny: [deny] })
    expect(programs.filter((name) => allow.includes(`execute cmd:${name}`))).toEqual(kept)
    expect(omissions.map(({ rule }) => rule)).toContain(`deny ${deny}`)
  })

  test("leave the main agent the host's own plans, memory and output", () => {
    const own = mainWith({ allow: ['Bash(make:*)'] }).allow.filter((rule) => rule.includes('~/.claude/'))
    for (const place of [/write .*plans/, /write .*memory/, /tool-results/])
      expect(own).toContainEqual(expect.stringMatching(place))
  })

  test('in settings.local.json are mentioned, and imported when named', () => {
    const local = { 'settings.local.json': '{"permissions":{"allow":["Bash(just:*)"]}}' }
    const { omissions, root } = mainWith({ allow: ['Bash(make:*)'] }, local)
    const settings = /--settings (.*)/.exec(omissions[0].reason)[1].split(' ')
    const both = importFromClaude(root, asFiles(DEFAULT_TEXT), { settings })
    expect(both.omissions).toEqual([])
    expect(held(both.text, { role: 'main' }).allow).toEqual(
      expect.arrayContaining(['execute cmd:make', 'execute cmd:just']),
    )
  })

  test('that are broken are refused with their line', () => {
    const root = project({ 'settings.json': '{\n"permissions": {\n"deny": "Bash" } }' })
    expect(() => importFromClaude(root, asFiles(DEFAULT_TEXT))).toThrow('settings.json:3: "deny" must be a list')
  })
})

describe("init's roles for a project's agents", () => {
  const rightsFor = (type, frontMatter) =>
    held(defaultPolicy(project({ 'agents/team/a.md': `---\nname: ${type}\n${frontMatter}\n---\nYou help.` })), {
      type,
    })
  const powers = ({ allow }) => ['write file:**', 'execute cmd:*'].filter((rule) => allow.includes(rule))

  test.each([
    ['writer', 'tools: Read, Edit', ['write file:**']],
    ['writer', 'description: Use when: a, b: c\r\ntools:\r\n  - Bash # why\r\n- x\r\nmodel: y', ['execute cmd:*']],
    ['writer', 'tools: [Read, "Bash(git log:*)"]', []],
    ['writer', 'tools: []', []],
    ['writer', 'tools: *', ['write file:**', 'execute cmd:*']],
    ['writer', 'disallowedTools: Write, Edit', ['execute cmd:*']],
    ['writer', 'allowedTools:\n  - "Read"', []],
    ['reviewer', 'tools: Write', ['write file:**']],
    ['coder', 'tools: Read', []],
    ['security-auditor', '', ['write file:**', 'execute cmd:*']],
    ['Explore', 'tools: Bash', ['execute cmd:*']],
    ['main', 'tools: Read', []],
    ['general', 'tools: Read', []],
    ['Code Critic', 'tools: Bash', ['execute cmd:*']],
    ['__proto__', 'tools: Bash', ['execute cmd:*']],
  ])('%s with %j', (type, frontMatter, expected) => {
    const rights = rightsFor(type, frontMatter)
    expect(powers(rights)).toEqual(expected)
    expect(rights.deny).toContain('execute cmd:claude')
  })

  test('keep what the default role of that type holds', () => {
    expect(rightsFor('security-auditor', 'tools: Read').allow).toContain('capability:cve_check')
  })

  test('have every namespace only with a memory tool, and never what a protected tool requires', () => {
    const { allow } = rightsFor('a', 'tools: mcp__claude-flow__memory_usage, mcp__claude-flow__swarm_init')
    expect(allow).toContain('read,write memory:*')
    expect(allow).not.toContain('scope:admin')
    expect(rightsFor('a', 'tools: Read').allow).not.toContain('read,write memory:*')
  })

  const TYPES = ['coder', 'general-purpose', 'fork', 'Explore', 'Plan', 'reviewer', 'tester', 'security-a', 'other']
  test.each(TYPES.flatMap((type) => ['', 'tools: Read, CronCreate'].map((tools) => [type, tools])))(
    'for %s with %j change no other type, and nothing the second time',
    (type, tools) => {
      const root = project({ 'agents/a.md': `---\nname: ${type}\n${tools}\n---` })
      const file = defaultPolicy(root)
      const rights = (policy, other) => {
        const { allow, deny } = held(policy, { type: other })
        return { allow: allow.filter((rule) => !rule.startsWith('execute agents:')), deny }
      }
      for (const other of ['general-purpose', 'coder', 'Plan', 'any'].filter((each) => each !== type)) {
        expect(rights(file, other)).toEqual(rights(DEFAULT_TEXT, other))
      }
      expect(held(file, { type: 'general-purpose' }).allow).toContainEqual(expect.stringMatching(/agents:(coder|\*)$/))
      expect(importFromClaude(root, [file]).text).toBe(file.text)
    },
  )

  test('are not made for notes', () => {
    expect(defaultPolicy(project({ 'agents/README.md': '# Agents' })).text).toBe(DEFAULT_TEXT)
  })
})
