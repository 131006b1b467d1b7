import fc from 'fast-check'
import { expect, test } from 'vitest'
import { naiveName, naivePath } from '../../test/support/naive-glob.mjs'
import { escapeGlob, globFromText, globToText, isGlob, nameMatcher, pathMatcher } from './glob.js'
import { file } from './rules/kinds/file.js'

const textOf = (parts, minLength = 1) =>
  fc.array(fc.constantFrom(...parts), { minLength, maxLength: 4 }).map((each) => each.join(''))
const pathOf = (segment) => fc.array(segment, { maxLength: 5 }).map((segments) => `/${segments.join('/')}`)
const glob = textOf(['a', 'a', 'b', '*', '*', '*', '\\*', '\\\\'])
const name = textOf(['a', 'a', 'a', 'b', '*', '\\'])
const pathGlob = pathOf(fc.oneof(glob, fc.constantFrom('**', '**', '*', 'a')))

test.each([
  ['names', nameMatcher, naiveName, glob, name],
  ['paths', pathMatcher, naivePath, pathGlob, pathOf(fc.oneof(name, fc.constant('a')))],
])('matching %s agrees with a naive reference', (_, matcher, naive, patterns, names) => {
  let matches = 0
  const property = fc.property(patterns, names, (pattern, each) => {
    if (naive(pattern, each)) matches++
    return matcher(pattern)(each) === naive(pattern, each)
  })
  fc.assert(property, { numRuns: 20_000 })
  expect(matches).toBeGreaterThan(1000)
})

test('escaped text matches only itself, and typed text survives storing', () => {
  fc.assert(
    fc.property(name, name, (text, other) => {
      expect(nameMatcher(escapeGlob(text))(other)).toBe(text === other)
      expect(nameMatcher(escapeGlob(text))(text)).toBe(true)
      expect(globToText(globFromText(text))).toBe(text)
      expect([escapeGlob(text), globFromText(text)].map(isGlob)).toEqual([true, true])
    }),
  )
})

test('a backslash escapes only a star or a backslash', () => {
  expect(['a\\', '\\a', '\\\\\\', 'a\\/b', '\\\\\\*'].map(isGlob)).toEqual([false, false, false, false, true])
})

test("a pattern's sample is a path that it matches", () => {
  fc.assert(
    fc.property(
      pathGlob,
      (pattern) => file.isCanonical(file.sample(pattern)) && naivePath(pattern, file.sample(pattern)),
    ),
  )
})

test('the worst patterns within the limits finish, where backtracking would not in a lifetime', () => {
  expect(nameMatcher(`${'*a'.repeat(510)}*b*`)('a'.repeat(8192))).toBe(false)
  expect(pathMatcher(`${'/**/a'.repeat(200)}/b`)(`/b${'/a'.repeat(4000)}/b/c`)).toBe(false)
  expect(pathMatcher(`/**${'/*'.repeat(500)}/b`)(`/b${'/a'.repeat(4000)}`)).toBe(false)
  expect(pathMatcher(`${'/**/a'.repeat(200)}/b`)(`${'/a'.repeat(4000)}/b`)).toBe(true)
})
