import fc from 'fast-check'
import { expect, test } from 'vitest'
import { cbor, hex } from '../../../test/support/forge.mjs'
import { decodeCbor } from './fields.js'

test.each([
  ['17', 23],
  ['1818', 24],
  ['18ff', 255],
  ['190100', 256],
  ['19ffff', 65_535],
  ['1a00010000', 65_536],
  ['1affffffff', 2 ** 32 - 1],
  ['fb41f0000000000000', 2 ** 32],
  ['3a7fffffff', -(2 ** 31)],
  ['fbc1f0000000100000', -(2 ** 32) - 1],
  ['82f4f5', [false, true]],
  ['6461efbbbf', 'a\ufeff'],
  ['a40000170020003700', new Map([0, 23, -1, -24].map((key) => [key, 0]))],
  ['a318180020003a0001000000', new Map([24, -1, -65_537].map((key) => [key, 0]))],
  [`${'81'.repeat(8)}00`, [[[[[[[[0]]]]]]]]],
])('admits %s', (bytes, value) => expect(decodeCbor(hex(bytes))).toEqual(value))

test.each([
  ...['', '18', '1901', '41', '8200', 'a100', 'fb00000000000000', '9affffffff'].map((bytes) => [bytes, 'cut short']),
  ...['1817', '1900ff', '1a0000ffff', '5800', '980100'].map((bytes) => [bytes, 'shortest form']),
  ...['1b0000000100000000', '9fff', '5fff', '1c'].map((bytes) => [bytes, 'indefinite']),
  ...['c100', 'd81c80', 'f6', 'f7', 'f93e00', 'fa3fc00000'].map((bytes) => [bytes, 'tags, null']),
  ...['a201000100', 'a202000100', 'a220000100', 'a1616100', 'a23818003700', 'a23a00010000000100', 'a14000'].map(
    (bytes) => [bytes, 'keys must'],
  ),
  ...['7ff8', '7ff0', '8000', '3ff0', 'c1f0'].map((top) => [`fb${top}000000000000`, 'a float must']),
  ...['6180', '61ff', '62c080', '63eda080', '63efbbbf', '8261c361a9'].map((bytes) => [bytes, 'not plain UTF-8']),
  ['3a80000000', 'below -2147483648'],
  ['a13a8000000000', 'below -2147483648'],
  ['a1180100', 'shortest form'],
  ['0000', 'bytes follow'],
  [`${'81'.repeat(9)}00`, 'nested too deeply'],
])('refuses %s', (bytes, message) => {
  expect(() => decodeCbor(hex(bytes))).toThrow(
    expect.objectContaining({ code: 'malformed', message: expect.stringContaining(message) }),
  )
})

test('text and numbers come back as they were written', () => {
  const text = fc.string({ unit: 'binary', size: 'medium' }).filter((each) => each[0] !== '\ufeff')
  const number = fc.oneof(
    fc.integer(),
    fc.double({ noNaN: true, noDefaultInfinity: true }).filter((each) => each % 1 !== 0),
  )
  fc.assert(
    fc.property(fc.array(fc.oneof(text, number)), (values) => void expect(decodeCbor(cbor(values))).toEqual(values)),
  )
})
