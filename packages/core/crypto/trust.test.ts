import { expect, test } from 'vitest'
import { testKey } from '../../../test/support/forge.mjs'
import { keysFor, toJwks, trustedKeysOf } from './trust.js'

const [a, b] = ['a', 'b'].map((label) => testKey(label).publicKey)
const jwk = { kty: 'OKP', crv: 'Ed25519', x: a, purpose: 'root' }

test('trust survives being saved as a JWKS', () => {
  const keys = [
    { key: a, purpose: 'root', until: 100 },
    { key: b, purpose: 'audit' },
  ]
  expect(trustedKeysOf(JSON.parse(JSON.stringify(toJwks(keys))))).toEqual(keys)
})

test('a key serves its own purpose, until its earliest end', () => {
  const keys = trustedKeysOf([{ key: a, purpose: 'root', until: 100 }, a, { key: b, purpose: 'publisher' }])
  expect([...keysFor(keys, 'root')]).toEqual([[a, 100]])
  expect([...keysFor(keys, 'publisher')]).toEqual([[b, Number.POSITIVE_INFINITY]])
})

test("other systems' keys in a JWKS verify nothing", () => {
  expect(trustedKeysOf({ keys: [{ kty: 'RSA', purpose: 'root' }, { ...jwk, purpose: undefined }, null] })).toEqual([])
})

test.each([
  [undefined, 'Trust is a list'],
  [a, 'Trust is a list'],
  [[a, 'b'], 'Trusted key 2: That is not an Ed25519 public key'],
  [['A'.repeat(43)], 'small order'],
  [{ keys: [{ ...jwk, purpose: 'roots' }] }, 'its purpose must be'],
  [{ keys: [{ ...jwk, exp: '2027-01-01' }] }, 'its end is not a number'],
  [{ keys: [jwk, { ...jwk, d: b }] }, 'must not hold a private key'],
  [{ capchain_version: 2, keys: [] }, 'has version 2'],
])('refuses bad trust %#', (trust, message) => expect(() => trustedKeysOf(trust)).toThrow(message))
