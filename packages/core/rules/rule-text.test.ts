import { describe, expect, test } from 'vitest'
import { thrownBy } from '../../../test/support/verifier.js'
import { formatDuration, parseDuration } from '../duration.js'
import { parseClaim, rightsOfClaims } from './claim.js'
import { bindVariables } from './rule.js'
import { formatRule, parseRule } from './rule-text.js'

const invalid = (text) => ({ code: 'invalid_input', message: expect.stringContaining(text) })

describe('rules', () => {
  test.each([
    ['read,write file:src/**', 3, 'file', 'src/**'],
    ['  admin , read\tfile:/my files/[id] ', 9, 'file', '/my files/[id]'],
    ['read file:./src//a/./b', 1, 'file', 'src/a/b'],
    ['read file:docs/', 1, 'file', 'docs/**'],
    ['read file:docs/**/', 1, 'file', 'docs/**'],
    ['read file:./', 1, 'file', '**'],
    ['read file:~/a', 1, 'file', '~/a'],
    ['read file:./~a/~', 1, 'file', '~a/~'],
    ['read file:.', 1, 'file', '.'],
    ['read file:/', 1, 'file', '/'],
    ['read file:../../a', 1, 'file', '../../a'],
    ['read file:..', 1, 'file', '..'],
    ['read file:c:\\Users\\me\\**', 1, 'file', '/C:/Users/me/**'],
    ['read file:/a\\b:/c', 1, 'file', '/a\\\\b:/c'],
    ['read file:/cafe\u0301', 1, 'file', '/caf\u00e9'],
    ['execute tool:mcp__**', 4, 'tool', 'mcp__*'],
    ['write memory:a:b', 2, 'memory', 'a:b'],
  ])('%s', (text, scopes, kind, pattern) => {
    expect(parseRule(text)).toEqual({ scopes, kind, patterns: [pattern] })
    expect(parseRule(formatRule(parseRule(text))[0])).toEqual(parseRule(text))
  })

  test('the long form', () => {
    const where = { to: 'me', urgent: false, n: { min: 1, max: 2.5 }, unit: { oneOf: ['kg', 3] } }
    expect(formatRule(parseRule({ rule: 'execute tool:*', except: ['tool:a', 'tool:b*'], where }))).toEqual([
      'execute tool:* except tool:a, tool:b* where to == "me" and urgent == false and n >= 1 and n <= 2.5 and unit in ["kg",3]',
    ])
    expect(parseRule({ rule: 'read tool:a', except: [] }).except).toBeUndefined()
  })

  const limited = (where) => ({ rule: 'execute tool:a', where })
  test.each([
    ['file:src/**', 'needs scopes'],
    ['read', 'needs scopes'],
    ['Read file:a', '"Read" is not a scope'],
    ['hold tool:a', '"hold" is not a scope'],
    ['read src/**', 'lower-case kind'],
    ['read scope:admin', 'a claim, not a resource'],
    ['read file:', 'a name must follow'],
    ['read file: a', 'a name must follow'],
    ['read file:a\nb', 'control character'],
    ['read file:\ud800', 'half of a character'],
    ['read file:src/**.ts', 'whole part of the path'],
    ['read file:a/../b', '".." may only start'],
    ['read file:/../b', '".." may only start'],
    [`read file:${'a'.repeat(1025)}`, 'over 1024'],
    [`read tool:${'\\'.repeat(513)}`, 'over 1024'],
    ...['./~/a', './C:/a', '\u212a:/a', './ a', '/a /.'].map((path) => [`read file:${path}`, 'as another path']),
    [null, 'is not a rule'],
    [{ rule: 'read file:a', exept: [] }, '"exept" is not known'],
    [{ rule: 'read file:a', except: 'file:b' }, 'must be a list'],
    [{ rule: 'read file:a', except: ['tool:b'] }, 'not a file: resource'],
    ...[{}, null, ['n'], 'n'].map((where) => [limited(where), 'at least one argument']),
    ...[{}, null, undefined, Number.NaN, { oneOf: [] }, { oneOf: [{}] }, { max: '5' }, { min: 1, max: Number.NaN }].map(
      (n) => [limited({ n }), '"n" needs'],
    ),
    [limited({ n: { maximum: 5 } }), '"maximum" is not known'],
    [limited({ n: { min: 2, max: 1 } }), 'min above its max'],
  ])('refuses bad rule %#', (input, message) => {
    expect(thrownBy(() => parseRule(input))).toMatchObject(invalid(message))
  })

  test("memory:own and tasks:assigned become the agent's own, and never a wildcard", () => {
    const rules = ['read memory:own', 'read memory:owner', 'read tasks:assigned', 'read tasks:a', 'read tool:own'].map(
      parseRule,
    )
    const patterns = (agent, task) => bindVariables(rules, agent, task).map((rule) => rule.patterns.join())
    expect(patterns('*', 'T*')).toEqual(['\\*', 'owner', 'T\\*', 'a', 'own'])
    expect(patterns('me', undefined)).toEqual(['me', 'owner', 'a', 'own'])
  })
})

describe('claims', () => {
  test('a flat list is its scopes on its resources, and plain names', () => {
    const rights = rightsOfClaims([
      'role:worker',
      'scope:read',
      'scope:admin',
      'resource:memory:*',
      'capability:spawn',
      'context:swarm:a:1',
    ])
    expect(rights.allow.flatMap(formatRule)).toEqual([
      'scope:read',
      'scope:admin',
      'read,admin memory:*',
      'capability:spawn',
    ])
    expect(rights).toMatchObject({ roles: ['worker'], context: { swarm: 'a:1' } })
  })

  test('resources with no scope give nothing', () => {
    expect(rightsOfClaims(['resource:memory:*', 'capability:read']).allow.flatMap(formatRule)).toEqual([
      'capability:read',
    ])
  })

  test.each([
    '',
    'admin',
    'scope:*',
    'capability:*',
    'capability:a b',
    'capability:\u001b',
    'role:',
    'context:a',
    'context:a:',
    'tool:a',
    'resource:a',
  ])('refuses %j', (text) => expect(thrownBy(() => parseClaim(text)).code).toBe('invalid_input'))
})

describe('durations', () => {
  test.each([
    [90, 90],
    ['90', 90],
    [' 15m ', 900],
    ['1h30m', 5400],
    ['1d 2h 3m 4s', 93_784],
    ['3650d', 315_360_000],
  ])('%j is %d s', (text, seconds) => expect(parseDuration(text)).toBe(seconds))

  test.each([0, -1, 1.5, Number.NaN, '', '0s', '1.5h', '1w', '5ms', '30m1h', '3651d', null])('refuses %j', (text) => {
    expect(thrownBy(() => parseDuration(text))).toMatchObject(invalid('not a duration'))
  })

  test('are shown in their two largest units', () => {
    expect([-5, 42, 60, 3900, 93_784].map(formatDuration)).toEqual(['0s', '42s', '1m', '1h 5m', '1d 2h'])
  })
})
