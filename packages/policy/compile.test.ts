import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { mapPatterns } from '../core/rules/rule.js'
import { checkPolicy } from './check.js'
import { compilePolicy } from './compile.js'
import { DEFAULT_TEXT } from './default-text.js'
import { hashPolicyFiles, readPolicyFiles } from './files.js'
import { rightsOf } from './rights.js'

const filesOf = (...texts) => texts.map((text, at) => ({ name: at ? `policies/${at}.yaml` : 'policy.yaml', text }))
const anchor = (rules) => mapPatterns(rules, 'file', (p) => [p[0] === '/' ? p : `/w/${p}`])
const check = (...texts) => checkPolicy(filesOf(...texts), anchor)
const HEAD = 'version: 1\nmain: lead\nroles:\n  lead:\n'

describe('a policy that cannot load names the line and the likely intent', () => {
  test.each([
    [`${HEAD}    alow: [read file:**]`, 5, '"allow"'],
    [`${HEAD}    allow:\n      - read file:a\n      - wirte file:b`, 7, '"write"'],
    [`${HEAD}    allow: [exec cmd:ls]`, 5, '"execute"'],
    [`${HEAD}    allow: [read,write file:a]`, 5, 'quotes'],
    [`${HEAD}    allow: [scope:read]`, 5, '"claims"'],
    [`${HEAD}    allow: read file:a`, 5, 'a list'],
    [`${HEAD}    claims: [scope:amdin]`, 5, '"scope:admin"'],
    [`${HEAD}    claims: [capabilty:x]`, 5, '"capability:x"'],
    [`${HEAD}    claims: [read file:a]`, 5, '"allow"'],
    [`${HEAD}    deny:\n      - rule: read file:a\n        exept: [file:b]`, 7, '"except"'],
    [`${HEAD}    allow:\n      - rule: execute tool:a\n        where: { n: { mx: 3 } }`, 7, 'mx'],
    [`${HEAD}    allow:\n      - rule: execute tool:a\n        where: { n: }`, 7, 'oneOf'],
    [`${HEAD}    delegates: [codr]\n  coder: {}`, 5, '"coder"'],
    [`${HEAD}    ttl: soon`, 5, '15m'],
    [`${HEAD}    allow: []\n    allow: []`, 6, 'unique'],
    [`${HEAD}\tallow: []`, 5, 'spaces'],
    [`${HEAD}    match: [*]`, 5, 'quotes'],
    [`${HEAD}mode: observ`, 5, '"observe"'],
    [`${HEAD}skipPrompts: true`, 5, '"skip_prompts"'],
    [`${HEAD}---\ndeny: []`, 5, 'one document'],
    [`${HEAD}tools:\n  t: { requires: [] }`, 6, 'nothing at all'],
    [`${HEAD}tools:\n  t: { accesses: ["execute cmd:{a}"], globs: { include: b } }`, 6, '{path}/**'],
    [`${HEAD}tools:\n  t: { requires: [role:a] }`, 6, 'accesses'],
    [`${HEAD}tools:\n  t: { accesses: ["write file:{a"] }`, 6, '{path}'],
    [`${HEAD}tools:\n  t: { accesses: ["write files:{a}"] }`, 6, '"file:"'],
    [`${HEAD}tools:\n  t: { sql: { argument: q, dialect: postgresql } }`, 6, '"postgres"'],
    [`${HEAD}grants:\n  - conditions: []`, 6, 'at least one'],
    [`${HEAD}grants:\n  - conditions: [agent.type = "a"]`, 6, '=='],
    [`${HEAD}grants:\n  - conditions: [agnet.type == "a"]`, 6, '"agent"'],
    [`${HEAD}grants:\n  - conditions: [agent.a == 1 || true]`, 6, 'one condition'],
    [`${HEAD}grants:\n  - conditions: [agent.a == process.exit(1)]`, 6, 'in quotes'],
    [`${HEAD}attributes:\n  types: { a: { role: b } }`, 6, 'built in'],
    [`${HEAD}attributes:\n  timezone: Mars/Olympus`, 6, 'time zone'],
    ['version: 1\nmain: laed\nroles: { lead: {} }', 2, '"lead"'],
    ['<<: { main: a }\nversion: 1\nmian: a', 3, '"main"'],
    ['version: { toString: 1 }', 1, 'cannot be'],
    ['version: 2', 1, 'cannot be 2'],
    ['roles: {}', 1, '"version" is missing'],
    ['', 1, 'must be a map'],
  ])('%j', (text, line, hint) => {
    const [problem] = check(text)
    expect(problem).toMatchObject({ file: 'policy.yaml', line, severity: 'fatal' })
    expect(`${problem.message} ${problem.suggestion}`).toContain(hint)
    expect(() => compilePolicy(filesOf(text))).toThrow(
      expect.objectContaining({ code: 'invalid_policy', message: expect.stringContaining(`policy.yaml:${line}:`) }),
    )
  })

  test('in any file', () => {
    expect(check(HEAD, 'role: a', '# b\nrole: a', 'condtions: [a]')).toMatchObject([
      { file: 'policies/2.yaml', line: 2, message: expect.stringContaining('also in policies/1.yaml') },
      { file: 'policies/3.yaml', suggestion: 'Did you mean "conditions"?' },
    ])
  })

  test('an alias bomb is refused', () => {
    const levels = [...'bcdefghi'].map((name, at) => `${name}: &${name} [${Array(9).fill(`*${'abcdefgh'[at]}`)}]`)
    expect(check(`a: &a [x]\n${levels.join('\n')}`)[0].message).toContain('alias')
  })
})

describe('policy check finds mistakes that still load', () => {
  const CODER = '\n  coder:\n    allow: [write file:src/**]'
  test.each([
    [`${HEAD}    allow: [read file:**, execute agents:coder]${CODER}`, 7, '"lead", which spawns it, does not hold it'],
    [`${HEAD}    delegates: [coder]\n    deny: [write file:**]${CODER}`, 8, 'is denied it'],
    [`${HEAD}    allow: [read file:a/b]\ndeny: [read file:a/**]`, 5, 'a deny covers all of it'],
    [`${HEAD}    claims: [resource:memory:*]`, 5, 'without a scope'],
    [`${HEAD}    allow: [read files:.env]`, 5, '"files:"'],
    [`${HEAD}    delegates: [a]\n  a: { match: [lead] }`, 6, 'matches it first'],
    [`${HEAD}    delegates: [a]\n  a: { match: [Lead] }`, 6, 'matches it first'],
    [`${HEAD}    allow: [${Array.from({ length: 1025 }, (_, n) => `read a:${n}`)}]`, 4, '1025 patterns'],
    [`${HEAD}grants: [{ conditions: [environment.huor > 9] }]`, 5, 'nothing states'],
    [`${HEAD}grants: [{ conditions: [environment.hour > "9"] }]`, 5, 'another type'],
    [`${HEAD}grants: [{ conditions: [environment.weekday == "monday"] }]`, 5, 'never "monday"'],
  ])('%#', (text, line, message) => {
    expect(check(text)).toMatchObject([{ line, severity: 'error', message: expect.stringContaining(message) }])
    expect(compilePolicy(filesOf(text)).main).toBe('lead')
  })

  test.each([
    DEFAULT_TEXT,
    `${HEAD}    delegates: [coder]${CODER}`,
    'version: 1\ninclude: [roles]\ndeny: [execute cmd:sed]\nroles: { readonly: { allow: [read a:b] } }',
    `${HEAD}    allow: [write file:**, execute agents:*]${CODER}`,
    `${HEAD}    allow: [read file:**]\n    deny: [{ rule: read file:/**, except: [file:src/**] }]`,
    `${HEAD}    allow: [execute cmd:git push, read team:a]\n    deny: [execute cmd:git push -f]`,
  ])('and none in a sound policy: %#', (text) => expect(check(text)).toEqual([]))

  test('a role that nothing spawns is only a warning', () => {
    expect(check(HEAD + CODER)).toMatchObject([{ severity: 'warning' }])
  })
})

test('CRLF, a BOM, comments and other scripts load like a clean file', () => {
  const meaning = (text) => ({ ...compilePolicy(filesOf(text)), hash: '', source: {} })
  expect(meaning(`\uFEFF# 方针 سياسة\n${DEFAULT_TEXT}`.replaceAll('\n', '\r\n'))).toEqual(meaning(DEFAULT_TEXT))
  expect(meaning(DEFAULT_TEXT.replaceAll('\n', '\r'))).toEqual(meaning(DEFAULT_TEXT))
  const rule = `${HEAD}    allow: [read file:résumé/**]`
  expect(meaning(rule.normalize('NFD'))).toEqual(meaning(rule))
})

test.each(['__proto__', 'constructor', 'toString'])('%s is a name like any other, also after storage', (name) => {
  const text = `version: 1\nmain: ${name}
roles: { ${name}: { claims: [capability:${name}], allow: [{ rule: execute tool:a, where: { ${name}: 1 } }] } }
capabilities: { ${name}: [read memory:a] }\ntools: { ${name}: { sensitivity: 1 } }`
  const policy = JSON.parse(JSON.stringify(compilePolicy(filesOf(text))))
  expect(policy.tools).toMatchObject([{ name }])
  expect(rightsOf(policy, { id: 'a', type: name, attributes: {} }).allow).toMatchObject([
    { patterns: [name] },
    { where: [[name, '==', 1]] },
    { kind: 'memory', capability: name },
  ])
})

describe('the files of a policy', () => {
  function workspace(files) {
    const root = mkdtempSync(path.join(tmpdir(), 'capchain-'))
    onTestFinished(() => rmSync(root, { recursive: true }))
    mkdirSync(path.join(root, '.capchain/policies'), { recursive: true })
    for (const [name, text] of Object.entries(files)) writeFileSync(path.join(root, '.capchain', name), text)
    return root
  }

  test('come in a fixed order, without notes or lock files', () => {
    const names = ['policies/b.yml', 'policies/a.yaml', 'policies/.#a.yaml', 'policies/README.md', 'policy.yaml']
    const files = readPolicyFiles(workspace(Object.fromEntries(names.map((name) => [name, '']))))
    expect(files.map(({ name }) => path.basename(name))).toEqual(['policy.yaml', 'a.yaml', 'b.yml'])
  })

  test('are refused when missing or too large', () => {
    const refusal = (text) =>
      expect.objectContaining({ code: 'invalid_policy', suggestion: expect.stringContaining(text) })
    expect(() => readPolicyFiles(workspace({}))).toThrow(refusal('capchain init'))
    expect(() => readPolicyFiles(workspace({ 'policy.yaml': '#'.repeat(2 ** 20 + 1) }))).toThrow(
      refusal('policy check'),
    )
  })

  test('hash differently when text moves between them', () => {
    expect(hashPolicyFiles(filesOf('ab', 'c'))).not.toBe(hashPolicyFiles(filesOf('a', 'bc')))
  })
})
