import { fastestBackend } from '#platform'
import { fromHex } from '../bytes.js'
import type { Backend, KeyPair } from '../platform/backend.js'

let chosen: Backend | undefined

export function currentBackend(): Backend {
  chosen ??= fastestBackend()
  return chosen
}

/** `undefined` goes back to the fastest one that is installed. */
export function setBackend(backend: Backend | undefined): void {
  chosen = backend
}

/** The y coordinates of the eight points of small order, little-endian: 0, 1, p - 1 and two of order 8. */
const SMALL_ORDER = [
  '0000000000000000000000000000000000000000000000000000000000000000',
  '0100000000000000000000000000000000000000000000000000000000000000',
  'ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f',
  '26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05',
  'c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a',
].map((hex) => fromHex(hex))

/**
 * Whether the first 32 bytes are a point of small order, or spell a y of p or more.
 * Anyone can sign for such a key, and each library refuses a different subset of them.
 */
export function isWeakPoint(bytes: Uint8Array): boolean {
  const top = (bytes[31] as number) & 0x7f
  if (top === 0x7f && (bytes[0] as number) >= 0xed && bytes.subarray(1, 31).every((byte) => byte === 0xff)) return true
  for (const y of SMALL_ORDER) {
    if (y[31] === top && y.every((byte, index) => index === 31 || byte === bytes[index])) return true
  }
  return false
}

export function verifySignature(signature: Uint8Array, message: Uint8Array, publicKey: Uint8Array): boolean {
  if (signature.length !== 64 || publicKey.length !== 32) return false
  if (isWeakPoint(publicKey) || isWeakPoint(signature)) return false
  return currentBackend().verify(signature, message, publicKey)
}

export const expandSeed = (seed: Uint8Array): KeyPair => currentBackend().expand(seed)
