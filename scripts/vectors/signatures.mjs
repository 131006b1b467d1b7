// The signatures on which Ed25519 libraries disagree.
import { createHash } from 'node:crypto'
import { Point } from '@noble/ed25519'
import { hex, testKey } from '../../test/support/forge.mjs'

const { n: L, p: P } = Point.CURVE()
const toNumber = (bytes) => BigInt(`0x${Buffer.from(bytes).reverse().toString('hex')}`)
const toBytes = (number) => hex(number.toString(16).padStart(64, '0')).reverse()
const scalar = (...parts) => toNumber(createHash('sha512').update(Buffer.concat(parts)).digest()) % L

const ORDER_8 = Point.fromBytes(hex('c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a'))
const torsion = (multiple) =>
  Array(multiple)
    .fill(ORDER_8)
    .reduce((sum, point) => sum.add(point), Point.ZERO)
const [a, r] = [scalar(Buffer.from('a')), scalar(Buffer.from('r'))]
const [A, R] = [Point.BASE.multiply(a), Point.BASE.multiply(r)]

/** Signs as if `key` were [secret]B and `point` were [nonce]B, over the first message whose k mod 8 is `residue`. */
function craft(name, valid, { key = A.toBytes(), secret = a, point = R.toBytes(), nonce = r, residue = 0n, add = 0n }) {
  for (let count = 0; ; count++) {
    const message = Buffer.from(`message ${count}`)
    const k = scalar(point, key, message)
    if (k % 8n !== residue) continue
    const signature = Buffer.concat([point, toBytes(((nonce + k * secret) % L) + add)])
    const [keyHex, messageHex, signatureHex] = [key, message, signature].map((part) =>
      Buffer.from(part).toString('hex'),
    )
    return { name, key: keyHex, message: messageHex, signature: signatureHex, valid }
  }
}

const SIGN_BIT = 1n << 255n
const mixed = A.add(ORDER_8).toBytes()

export const signatures = [
  craft('an ordinary signature', true, {}),
  craft('another key', false, { key: testKey('root').bytes }),
  craft('S + L', false, { add: L }),
  craft('S + 8L', false, { add: 8n * L }),
  ...[0, 1, 2, 3, 4, 5, 6, 7].map((multiple) =>
    craft(`a key of small order, number ${multiple}`, false, { key: torsion(multiple).toBytes(), secret: 0n }),
  ),
  craft('the identity as a key, with y + p', false, { key: toBytes(P + 1n), secret: 0n }),
  craft('the identity as a key, with the sign bit', false, { key: toBytes(SIGN_BIT + 1n), secret: 0n }),
  craft('a key of order 4, with y = p', false, { key: toBytes(P), secret: 0n }),
  craft('a key of order 2, with the sign bit', false, { key: toBytes(SIGN_BIT + P - 1n), secret: 0n }),
  craft('a key that is not on the curve', false, { key: toBytes(2n) }),
  craft('R is the identity', false, { point: Point.ZERO.toBytes(), nonce: 0n }),
  craft('R is the identity, with y + p', false, { point: toBytes(P + 1n), nonce: 0n }),
  craft('R is not on the curve', false, { point: toBytes(2n) }),
  craft('R has order 8, and the equation holds', false, {
    key: mixed,
    point: ORDER_8.toBytes(),
    nonce: 0n,
    residue: 7n,
  }),
  craft('a key of mixed order, and the equation holds', true, { key: mixed }),
  craft('a key and R of mixed order, and the equation holds', true, {
    key: mixed,
    point: R.add(ORDER_8).toBytes(),
    residue: 7n,
  }),
  ...[1, 2, 4].flatMap((multiple) => [
    craft(`a key of mixed order: holds only when cofactored (${multiple})`, false, {
      key: mixed,
      residue: BigInt(multiple),
    }),
    craft(`R of mixed order: holds only when cofactored (${multiple})`, false, {
      point: R.add(torsion(multiple)).toBytes(),
    }),
  ]),
]
