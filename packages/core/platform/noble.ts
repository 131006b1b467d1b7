import { getPublicKey, hashes, Point, sign } from '@noble/ed25519'
import { sha512 } from '@noble/hashes/sha2.js'
import { bytesToHex, concatBytes } from '@noble/hashes/utils.js'
import type { Backend } from './backend.js'

const littleEndian = (bytes: Uint8Array): bigint => BigInt(`0x${bytesToHex(Uint8Array.from(bytes).reverse())}`)

export const nobleBackend: Backend = {
  name: 'noble',

  // noble's own verify multiplies by the cofactor, and so accepts signatures that OpenSSL and libsodium refuse.
  verify(signature, message, publicKey) {
    const order = Point.CURVE().n
    const r = signature.subarray(0, 32)
    const s = littleEndian(signature.subarray(32))
    const k = littleEndian(sha512(concatBytes(r, publicKey, message))) % order
    if (s >= order) return false
    try {
      // R = [S]B - [k]A
      const expected = Point.BASE.multiplyUnsafe(s).subtract(Point.fromBytes(publicKey).multiplyUnsafe(k))
      return bytesToHex(expected.toBytes()) === bytesToHex(r)
    } catch {
      return false
    }
  },

  expand(seed) {
    hashes.sha512 ??= sha512
    return { publicKey: getPublicKey(seed), sign: (message) => sign(message, seed) }
  },
}
