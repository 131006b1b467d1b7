import { expect, test } from 'vitest'
import { UNNAMED } from '../../glob.js'
import { file } from './file.js'

test.each([
  ['the root', '/', true],
  ['a relative path', 'srv/a', false],
  ['a last slash', '/srv/', false],
  ['a last dot', '/srv/.', false],
  ['a last way up', '/srv/..', false],
  ['the longest path', `/${'a'.repeat(8191)}`, true],
  ['one character more', `/${'a'.repeat(8192)}`, false],
  ['the deepest path', '/a'.repeat(256), true],
  ['one segment more', '/a'.repeat(257), false],
])('whether a name is canonical: %s', (_, name, expected) => {
  expect(file.isCanonical(name)).toBe(expected)
})

test.each(['src/**', '/srv/../a', '/srv/a\\b'])('a link cannot hold %s', (pattern) => {
  expect(file.isPattern(pattern)).toBe(false)
})

test.each([
  ['/srv/', '/srv/**'],
  ['/srv/app/**/', '/srv/app/**'],
  ['/srv/**/app/', '/srv/**/app/**'],
])('the folder %s is stored as %s', (text, pattern) => {
  expect(file.patternOf(text)).toBe(pattern)
})

test.each([
  ['/srv/**', '/srv/?/?'],
  ['/srv/**/*.ts', '/srv/?/?/?.ts'],
])('the sample of %s is too deep for one star', (pattern, sample) => {
  expect(file.sample(pattern)).toBe(sample.replaceAll('?', UNNAMED))
})
