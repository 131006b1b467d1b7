import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseExactly, stringifyExactly } from './json.js'

test('what JavaScript wrote is read as JSON.parse reads it', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ':', ',', '12345678901234567890', 'e999', '-') })
  const values = fc.array(fc.oneof(fc.jsonValue(), text, fc.double({ noNaN: true, noDefaultInfinity: true })))
  fc.assert(
    fc.property(values, (value) => {
      const json = JSON.stringify(value)
      expect(parseExactly(json)).toEqual(JSON.parse(json))
      expect(stringifyExactly(parseExactly(json))).toBe(json)
    }),
  )
})

test('no whole number changes on the way', () => {
  fc.assert(
    fc.property(fc.bigInt({ min: -(10n ** 20n), max: 10n ** 20n }), (number) => {
      const json = `{"a":["\\"",${number}]}`
      expect(stringifyExactly(parseExactly(json))).toBe(json)
    }),
  )
})

test.each(['9007199254740993', '1e400', '-1E-400', '0.1234567890123456789012', '10.00000000000000000001'])(
  '%s is kept, and is no number to a rule',
  (number) => {
    const value = parseExactly(`[ ${number}]`)
    expect(typeof value[0]).toBe('object')
    expect(stringifyExactly(value)).toBe(`[${number}]`)
  },
)
