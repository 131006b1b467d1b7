import fc from 'fast-check'
import { expect, test } from 'vitest'
import { JsonLimiter, parseJson } from './json-limiter.js'

test('an object is closed by its last character and no earlier, wherever it is cut', () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\{}[]a\n') })
  fc.assert(
    fc.property(fc.dictionary(text, fc.oneof(text, fc.jsonValue())), fc.integer({ min: 1, max: 9 }), (value, size) => {
      const json = JSON.stringify(value)
      const gauge = new JsonLimiter()
      for (let at = 0; at < json.length; at += size) {
        expect(gauge.isClosed).toBe(false)
        gauge.add(json.slice(at, at + size))
      }
      expect(gauge.isClosed).toBe(true)
    }),
  )
})

test.each([
  ['depth', 1000, (count) => '['.repeat(count) + ']'.repeat(count)],
  ['count of lists and objects', 1_000_000, (count) => `[${'{},'.repeat(count - 1)}0]`],
])('the greatest %s is %i', (_, limit, jsonOf) => {
  expect(Array.isArray(parseJson(jsonOf(limit)))).toBe(true)
  expect(() => parseJson(jsonOf(limit + 1))).toThrow(expect.objectContaining({ code: 'malformed' }))
})

test('brackets in a string do not count', () => {
  const text = '\\"['.repeat(2000)
  expect(parseJson(JSON.stringify(text))).toBe(text)
})
