import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DEFAULT_TEXT } from './default-text.js'
import { dataOf, withData } from './edit.js'

const TEXT = `# top
a: 1 # one
list: # items
  - x # first
  # between
empty:
  # - y
map:
  b: [x]
  # last
`

test.each([
  [{ a: 2 }, TEXT.replace('a: 1', 'a: 2')],
  [{ list: ['x', 'z'] }, TEXT.replace('# first', '# first\n  - z')],
  [{ empty: ['z'] }, TEXT.replace('empty:', 'empty:\n  - z')],
  [{ map: { b: ['x', 'z'], c: 1 } }, TEXT.replace('b: [x]', 'b: [x, z]\n  c: 1')],
  [{ a: undefined }, TEXT.replace('a: 1 # one\n', '')],
])('%j changes only its own lines, with either line ending', (change, expected) => {
  const data = { ...dataOf(TEXT), ...change }
  expect(withData(TEXT, data)).toBe(expected)
  expect(withData(TEXT.replaceAll('\n', '\r\n'), data)).toBe(expected.replaceAll('\n', '\r\n'))
})

test('any data comes back from the edited text', () => {
  const changes = fc.dictionary(fc.constantFrom('mode', 'include', 'deny', 'roles', 'new'), fc.jsonValue())
  const property = fc.property(changes, (change) => {
    const data = JSON.parse(JSON.stringify({ ...dataOf(DEFAULT_TEXT), ...change }))
    expect(dataOf(withData(DEFAULT_TEXT, data))).toEqual(data)
  })
  fc.assert(property, { seed: 1, numRuns: 100 })
})
