import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { LinkRule } from '../core/rules/link-rule.js'
import { formatRule, parseRule } from '../core/rules/rule-text.js'
import { canonicalAccess } from '../core/rules/target.js'
import { compactAllows } from './compact.js'
import { compilePolicy } from './compile.js'
import { factsOf } from './facts.js'
import { rightsOf } from './rights.js'
import { roleOfType } from './roles.js'

const policyOf = (data, ...further) =>
  compilePolicy([JSON.stringify({ version: 1, ...data }), ...further].map((text, at) => ({ name: `${at}`, text })))
const rights = (policy, subject) => rightsOf(policy, { id: 'a1', attributes: {}, ...subject })
const texts = (rules) => rules.flatMap(formatRule)

test('the most specific match picks the role, wherever it stands', () => {
  const roles = { any: { match: '*' }, s: { match: 'sec*' }, security: { match: 'security-*' }, 'security-lead': {} }
  for (const order of [roles, Object.fromEntries(Object.entries(roles).toReversed())]) {
    const types = ['security-lead', 'security-x', 'secure', 'other']
    expect(types.map((type) => roleOfType(policyOf({ roles: order }), type))).toEqual([
      'security-lead',
      'security',
      's',
      'any',
    ])
  }
})

test('no role gives no rights, and an unknown role names the known ones', () => {
  const policy = policyOf({ roles: { main: { allow: ['read file:**'] } } })
  expect(rights(policy, { type: 'other' })).toMatchObject({ role: undefined, allow: [], handsOn: [] })
  expect(() => rights(policy, { role: 'x' })).toThrow(expect.objectContaining({ suggestion: 'Its roles are: main.' }))
})

test('handsOn is transitive, ends at cycles, and covers any id or task', () => {
  const roles = {
    main: { delegates: ['a'], allow: ['read url:*'] },
    a: { delegates: ['b'], allow: ['read url:https://example.com', 'write memory:own'] },
    b: { delegates: ['a'], allow: ['read tasks:assigned'] },
  }
  const { allow, handsOn } = rights(policyOf({ roles }), { role: 'main' })
  expect(texts(allow)).toEqual(['read url:*', 'execute agents:a'])
  expect(texts(handsOn)).toEqual(['write memory:*', 'execute agents:b', 'read tasks:*'])
})

test('delegating the fallback does not let an agent spawn the other roles', () => {
  const roles = { main: { delegates: ['any'] }, any: { match: '*' }, admin: {} }
  expect(texts(rights(policyOf({ roles }), { role: 'main' }).allow)).toEqual([
    'execute agents:* except agents:main, agents:admin',
  ])
})

test('a type that another role takes is excepted, whatever case that role writes it in', () => {
  const roles = { main: { delegates: ['scan'] }, scan: { match: 'sec-*' }, admin: { match: 'Sec-Admin' } }
  expect(texts(rights(policyOf({ roles }), { role: 'main' }).allow)).toEqual([
    'execute agents:sec-* except agents:Sec-Admin',
  ])
})

test('a pattern of delegates never takes in the main role', () => {
  expect(rights(policyOf({ roles: { main: {}, a: { delegates: '*' } } }), { role: 'a' }).delegates).toEqual(['a'])
})

test("a role's own file replaces its grants, keeps its base and adds to its denies", () => {
  const roles = { base: { allow: ['read a:1'] }, w: { extends: 'base', allow: ['write a:*'], deny: ['read a:2'] } }
  const { allow, deny } = rights(policyOf({ roles }, 'role: w\nclaims: [scope:read]\ndeny: [read a:3]'), { role: 'w' })
  expect(texts(allow)).toEqual(['scope:read', 'read a:1'])
  expect(texts(deny)).toEqual(['read a:2', 'read a:3'])
})

describe('conditions', () => {
  const gets = (condition, subject, more = {}) =>
    rights(policyOf({ grants: [{ conditions: [condition], claims: ['scope:admin'] }], ...more }), subject).allow
      .length > 0

  test.each([
    ['agent.verified == true', { attributes: { verified: true } }, true],
    ['agent.verified == true', { attributes: { verified: 'true' } }, false],
    ['agent.verified != false', {}, false],
    ['agent.level>=3', { attributes: { 'agent.level': 3 } }, true],
    ['agent.level < 3', { attributes: { level: 3 } }, false],
    [`agent.team in ['a', "it's"]`, { attributes: { team: "it's" } }, true],
    ['task.id glob "T-*"', { task: 'T-7' }, true],
    ['task.risk <= 2', { attributes: { 'task.risk': 1 } }, true],
    ['agent.type == "admin"', { attributes: { type: 'admin' } }, false],
    ['task.id == "T"', { attributes: { 'task.id': 'T' } }, false],
    ['agent.constructor != "x"', {}, false],
  ])('%s for %j is %s', (condition, subject, expected) => expect(gets(condition, subject)).toBe(expected))

  test('the policy states attributes for a type, and the grantor has the last word', () => {
    const more = { attributes: { types: { 'sec-a': { ok: true }, 'sec-*': { ok: false } } } }
    expect(gets('agent.ok == true', { type: 'sec-a' }, more)).toBe(true)
    expect(gets('agent.ok == true', { type: 'sec-b' }, more)).toBe(false)
    expect(gets('agent.ok == true', { type: 'sec-a', attributes: { ok: false } }, more)).toBe(false)
  })

  test("on the environment stay in the rules, a capability's too, whatever the subject says", () => {
    const grants = [{ conditions: ['environment.hour < 17'], claims: ['capability:c'] }]
    const policy = policyOf({ grants, capabilities: { c: ['write a:b'] } })
    expect(texts(rights(policy, { attributes: { 'environment.hour': 1 } }).allow)).toEqual([
      'capability:c where environment.hour < 17',
      'write a:b where environment.hour < 17',
    ])
  })
})

test('facts come from the clock and the policy', () => {
  const attributes = {
    timezone: 'Asia/Tokyo',
    environment: { stage: 'dev' },
    resources: { 'table:pay*': { tier: 3 }, 'table:*': { tier: 1 } },
  }
  const policy = policyOf({ attributes, tools: { query: { sensitivity: 2 } } })
  expect(factsOf(policy, 'table:Payroll', Date.UTC(2030, 0, 6, 15, 30))).toMatchObject({
    'resource.kind': 'table',
    'resource.tier': 3,
    'environment.stage': 'dev',
    'environment.date': '2030-01-07',
    'environment.weekday': 'mon',
    'environment.time': '00:30',
    'environment.hour': 0,
  })
  expect(factsOf(policy, 'tool:mcp__db__query', 0)['resource.sensitivity']).toBe(2)
})

test('compacting changes no answer, whichever capability is revoked', () => {
  const rule = fc
    .tuple(
      fc.constantFrom('read', 'write', 'read,write'),
      fc.constantFrom('*', 'a*', 'a', 'b'),
      fc.constantFrom(undefined, ['m:a']),
      fc.constantFrom(undefined, 'c', 'd'),
    )
    .map(([scopes, name, except, capability]) => ({
      ...parseRule({ rule: `${scopes} m:${name}`, except }),
      capability,
    }))
  const answers = (rules) =>
    ['read', 'write'].flatMap((scope) =>
      ['m:a', 'm:ab', 'm:b', 'm:z'].flatMap((resource) =>
        ['none', 'c', 'd'].map((revoked) =>
          rules.some(
            (each) =>
              each.capability !== revoked && new LinkRule(each).allows(canonicalAccess({ scope, resource })) >= 0,
          ),
        ),
      ),
    )
  fc.assert(
    fc.property(fc.array(rule), fc.array(rule), (rules, beside) => {
      expect(answers([...beside, ...compactAllows(rules, beside)])).toEqual(answers([...beside, ...rules]))
    }),
  )
})
