import fc from 'fast-check'
import { expect, test } from 'vitest'
import { kindOf } from '../../core/rules/kinds/index.js'
import { patternsMayOverlap, surelyCovers } from './patterns.js'

const joined = (parts, glue, start = '') =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 }).map((list) => start + list.join(glue))
const urls = (...lists) => fc.tuple(...lists.map((list) => fc.constantFrom(...list))).map((parts) => parts.join(''))
const HOSTS = ['a.org', 'b.a.org', 'localhost', '127.0.0.1']

test.each([
  ['file', joined(['a', 'A', 'b', '*', '**', 'a*', '*b'], '/', '/'), joined(['a', 'A', 'b', 'ab'], '/', '/')],
  ['memory', joined(['a', 'b', '*'], ''), joined(['a', 'b', 'ab'], '')],
  ['cmd', joined(['git', './git', 'push', '-f', '*', 'p*'], ' '), joined(['git', './git', 'push', '-f', 'p/..'], ' ')],
  [
    'table',
    urls(['', 'public.', 's.', '*.'], ['t', 'T', '*', 't*']),
    urls(['', 'public.', 's.'], ['t', 'T', 'tt', '*']),
  ],
  [
    'url',
    urls(['https://', 'http://', '*://'], [...HOSTS, '*', '*.a.org'], ['', ':*', ':81'], ['', '/a', '/*', '/a/**']),
    urls(['https://', 'http://'], HOSTS, ['', ':81'], ['/', '/a', '/a/b', '/b']),
  ],
])('comparing %s patterns never errs on the generous side', (kind, texts, names) => {
  const { patternOf, matcher } = kindOf(kind)
  const patterns = texts.map((text) => patternOf(text))
  const sampled = [...new Set(fc.sample(names, 400))]
  const seen = { covered: 0, apart: 0 }
  const property = fc.property(patterns, patterns, (one, other) => {
    const given = sampled.filter(matcher(other, 'narrow'))
    if (surelyCovers(kind, one, other) && ++seen.covered) expect(given.filter(matcher(one, 'narrow'))).toEqual(given)
    if (!patternsMayOverlap(kind, one, other) && ++seen.apart) expect(given.filter(matcher(one, 'broad'))).toEqual([])
  })
  fc.assert(property, { numRuns: 3000 })
  expect(Math.min(seen.covered, seen.apart)).toBeGreaterThan(30)
})
