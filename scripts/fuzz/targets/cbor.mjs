// The gate admits one encoding of each value: whatever passes encodes back to the same bytes.
import assert from 'node:assert/strict'
import { decodeCbor } from '../../../dist/lib/core/format/fields.js'
import { cbor, forge, hex } from '../../../test/support/forge.mjs'
import { unlessRefused } from '../expect.mjs'

const values = [
  [0, 24, 256, 65_536, -1, -(2 ** 31), 1.5, true],
  ['\u00e9\u{1f600}', 'x'.repeat(70), hex('00ff')],
  new Map([
    [1, [[]]],
    [-1, false],
  ]),
]
export const seeds = [...values.map(cbor), forge({})[0].payload].map((bytes) => bytes.toString('latin1'))
export const words = '18 19 1a 1b 3a 3a80 40 5f 60 7f 80 81 9f a0 a1 bf c1 d81c d81d f6 f9 fb fb41f0 ff efbbbf eda080'
  .split(' ')
  .map((bytes) => hex(bytes).toString('latin1'))

export function check(input) {
  const bytes = Buffer.from(input, 'latin1')
  const value = unlessRefused('malformed', () => decodeCbor(bytes))
  if (value !== undefined) assert.equal(cbor(value).toString('hex'), bytes.toString('hex'))
  return value !== undefined
}
