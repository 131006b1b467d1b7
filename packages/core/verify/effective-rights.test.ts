import { describe, expect, test } from 'vitest'
import { forge, NOW, READ, tokenOf, WRITE } from '../../../test/support/forge.mjs'
import { inspect } from '../format/chain.js'
import { testCondition } from '../rules/condition.js'
import { canonicalAccess } from '../rules/target.js'
import { EffectiveRights } from './effective-rights.js'
import { RevocationSet } from './revocations.js'

const file = (pattern, ...rest) => [READ, 'file', [pattern], ...rest]

function authorityOf(links, claim?) {
  const chain = forge(...links)
  const revocations = claim ? new RevocationSet().addClaim(chain[0].id, claim) : new RevocationSet()
  return EffectiveRights.ofUnverified(inspect(tokenOf(chain)), revocations, NOW)
}

function evaluate(link, path, { aliases, equivalents, ignoreCase } = {}) {
  const named = (paths) => paths?.map((each) => `file:${each}`)
  const access = {
    scope: 'read',
    resource: `file:${path}`,
    aliases: named(aliases),
    equivalents: named(equivalents),
    ignoreCase,
  }
  return authorityOf([link]).evaluate(canonicalAccess(access)).code
}

describe('a file with several names', () => {
  const link = { allow: [file('/src/**', ['/src/gen/**'])], deny: [file('/**/.env*', ['/**/.env.example'])] }

  test.each([
    ['/etc/passwd', { aliases: ['/src/link'] }, 'not_granted'],
    ['/src/a', { aliases: ['/tmp/link'] }, 'allowed'],
    ['/src/a', { aliases: ['/src/gen/link'] }, 'not_granted'],
    ['/src/a', { aliases: ['/src/.env'] }, 'denied_by_rule'],
    ['/src/.env', { aliases: ['/src/.env.example'] }, 'denied_by_rule'],
    ['/src/a', { aliases: ['/src/.env.example'] }, 'allowed'],
    ['/src/.env.example', { aliases: ['/src/.env'] }, 'allowed'],
    ['/tree/src/a', { equivalents: ['/src/a'] }, 'allowed'],
    ['/tree/src/gen/a', { equivalents: ['/src/gen/a'] }, 'not_granted'],
    ['/src/a', { equivalents: ['/.env'] }, 'denied_by_rule'],
  ])('%s with %j: %s', (path, names, code) => expect(evaluate(link, path, names)).toBe(code))

  test('every name must be canonical, and of one kind', () => {
    expect(() => evaluate(link, '/src/a', { aliases: ['/src/../a'] })).toThrow('not canonical')
    expect(() => canonicalAccess({ scope: 'read', resource: 'file:/a', equivalents: ['tool:/a'] })).toThrow(
      'of one kind',
    )
  })
})

describe('on a disk that ignores case', () => {
  test.each([
    ['/.env', '/.ENV'],
    ['/.SSH/**', '/.\u017fsh/id'],
    ['/key', '/\u212aey'],
    ['/stra\u00dfe', '/STRA\u1e9eE'],
    ['/ΟΔΟΣ*', '/ΟΔΟΣΑ'],
    ['/*Σ', '/ΟΔΟΣ'],
    ['/E\u0301', '/\u00e9'],
  ])('a deny on %s holds for %s', (pattern, path) => {
    expect(evaluate({ allow: [file('/**')], deny: [file(pattern)] }, path, { ignoreCase: true })).toBe('denied_by_rule')
    expect(evaluate({ allow: [file('/**', [pattern])] }, path, { ignoreCase: true })).toBe('not_granted')
  })

  test('nothing that gives access is widened', () => {
    expect(evaluate({ allow: [file('/src')] }, '/SRC', { ignoreCase: true })).toBe('not_granted')
    expect(evaluate({ allow: [file('/**')], deny: [file('/*', ['/a'])] }, '/A', { ignoreCase: true })).toBe(
      'denied_by_rule',
    )
  })

  test('one rule answers for both kinds of disk', () => {
    const rights = authorityOf([{ allow: [file('/**')], deny: [file('/a')] }])
    const codes = [true, false, true].map(
      (ignoreCase) => rights.evaluate(canonicalAccess({ scope: 'read', resource: 'file:/A', ignoreCase })).code,
    )
    expect(codes).toEqual(['denied_by_rule', 'allowed', 'denied_by_rule'])
  })
})

test.each([
  [[file('/**')], true],
  [[file('/a'), [READ | WRITE, 'file', ['/a', '/**']]], true],
  [[file('/a/**')], false],
  [[[WRITE, 'file', ['/**']]], false],
  [[file('/**', ['/a'])], false],
  [[file('/**', [], [['n', '==', 1]])], false],
  [[file('/**', [], [], 'gone')], false],
])('%j grants every file: %s', (allow, expected) => {
  expect(authorityOf([{ allow }, { allow: [file('/**')] }], 'capability:gone').grantsAll('read', 'file')).toBe(expected)
})

test('the denies of a scope and kind include revoked claims, and a caller may pass some over', () => {
  const deny = [file('/a'), [WRITE, 'file', ['/b']], [READ, 'tool', ['c']]]
  const rights = authorityOf([{ deny }, { deny: [file('/d')] }], 'scope:read')
  expect(rights.denies('read', 'file').map(({ patterns }) => patterns[0])).toEqual(['/a', '/d', '*'])
  const target = canonicalAccess({ scope: 'read', resource: 'file:/a' })
  const codes = [() => true, ({ kind }) => kind === '*', () => false].map(
    (counts) => rights.forbid(target, counts)?.code,
  )
  expect(codes).toEqual(['denied_by_rule', 'revoked', undefined])
})

test.each([
  ['==', 5, [false, true, false]],
  ['!=', 5, [true, false, true]],
  ['<', 5, [true, false, false]],
  ['<=', 5, [true, true, false]],
  ['>', 5, [false, false, true]],
  ['>=', 5, [false, true, true]],
  ['in', [4, 'x', 6], [true, false, true]],
])('the condition n %s %j', (operator, value, results) => {
  expect([4, 5, 6].map((n) => testCondition(['n', operator, value], { n }))).toEqual(results)
  const unknowns = [undefined, {}, { n: null }, { n: [5] }, { n: true }, { n: Number.NaN }, Object.create({ n: 5 })]
  for (const attributes of unknowns) expect(testCondition(['n', operator, value], attributes)).toBeUndefined()
})

test('a glob condition', () => {
  expect(['a\\x', 'ax', 7].map((n) => testCondition(['n', 'glob', 'a\\*'], { n }))).toEqual([true, false, undefined])
})
