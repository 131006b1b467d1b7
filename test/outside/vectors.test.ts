// The standards' own vectors. They are other people's files, so they are kept out of the project:
// VECTORS=FOLDER npm run test:vectors
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { setBackend, verifySignature } from '../../packages/core/crypto/ed25519.js'
import { decodeCbor } from '../../packages/core/format/fields.js'
import { LINK } from '../../packages/core/format/link.js'
import { PrivateKey, useBackend } from '../../packages/core/index.js'
import { cbor, hex } from '../support/forge.mjs'

const folder = process.env.VECTORS
if (!folder) throw new Error('Set VECTORS to a folder with the JSON files that this test reads')
const read = (name) => JSON.parse(readFileSync(path.join(folder, name), 'utf8'))

function expectSigning(seed, publicKey, message, signature) {
  const key = new PrivateKey(seed)
  expect(key.publicKey).toBe(publicKey.toString('base64url'))
  expect(Buffer.from(key.sign(message))).toEqual(signature)
  expect(verifySignature(signature, message, publicKey)).toBe(true)
  expect(verifySignature(signature, Buffer.concat([message, hex('00')]), publicKey)).toBe(false)
}

describe.each(['sodium', 'node', 'noble'])('on %s', (backend) => {
  beforeAll(() => useBackend(backend))
  afterAll(() => setBackend(undefined))

  test.each(read('rfc8032-ed25519.json'))('RFC 8032 $name', ({ priv, pub, msg, sig }) => {
    expectSigning(hex(priv), hex(pub), hex(msg), hex(sig))
  })

  test('RFC 8037', () => {
    const { input, signing } = read('rfc8037-jws-ed25519.json')
    const [publicKey, signature] = [input.key.x, signing.sig].map((text) => Buffer.from(text, 'base64url'))
    expectSigning(input.key.d, publicKey, Buffer.from(signing['sig-input']), signature)
    expect(input.key).toMatchObject(new PrivateKey(input.key.d).exportJwk())
  })

  test("the COSE working group's EdDSA example verifies, and is no link", () => {
    const { input, intermediates, output } = read('eddsa-sig-01.json')
    const { d_hex, x_hex } = input.sign0.key
    expectSigning(hex(d_hex), hex(x_hex), hex(intermediates.ToBeSign_hex), hex(output.cbor).subarray(-64))
    expect(() => LINK.envelope.open(hex(output.cbor))).toThrow('That is not a signed link')
  })
})

const MALFORMED = expect.objectContaining({ code: 'malformed' })

test.each(read('rfc8949-appendix_f-not-well-formed.json'))('RFC 8949: $hex is refused ($reason)', (vector) => {
  expect(() => decodeCbor(hex(vector.hex))).toThrow(MALFORMED)
})

/** Whether an example lies outside the subset of docs/format.md, judged by its diagnostic notation and first byte. */
function isOutsideSubset({ diagnostic, hex: bytes }) {
  const hasTagOrIndefiniteOrTextKey = /\(|_|"\s*:/.test(diagnostic)
  const isShortFloatOrLongInteger = /^(?:f9|fa|1b|3b|c2|c3)/.test(bytes)
  return (
    hasTagOrIndefiniteOrTextKey || isShortFloatOrLongInteger || /^(?:null|undefined|NaN|-?Infinity)$/.test(diagnostic)
  )
}

const examples = read('rfc8949-appendix_a.json')

test.each(examples.filter(isOutsideSubset))('RFC 8949: $diagnostic ($hex) is outside the subset', (vector) => {
  expect(() => decodeCbor(hex(vector.hex))).toThrow(MALFORMED)
})

test.each(examples.filter((vector) => !isOutsideSubset(vector)))('RFC 8949: $diagnostic is read', (vector) => {
  const value = decodeCbor(hex(vector.hex))
  expect(cbor(value).toString('hex')).toBe(vector.hex)
  if (value instanceof Uint8Array) expect(`h'${Buffer.from(value).toString('hex')}'`).toBe(vector.diagnostic)
  else if (value instanceof Map)
    expect(`{${[...value].map((entry) => entry.join(': ')).join(', ')}}`).toBe(vector.diagnostic)
  else expect(value).toEqual(JSON.parse(vector.diagnostic))
})
