import { createPrivateKey, createPublicKey, hash, randomFillSync, sign, verify } from 'node:crypto'
import type { Backend, BackendName } from './backend.js'
import { loadSodium } from './sodium.js'

const asBuffer = (bytes: Uint8Array): Buffer => (bytes instanceof Buffer ? bytes : Buffer.from(bytes))

export const toBase64Url = (bytes: Uint8Array): string => asBuffer(bytes).toString('base64url')
export const toHex = (bytes: Uint8Array): string => asBuffer(bytes).toString('hex')
export const fromHex = (text: string): Uint8Array => Buffer.from(text, 'hex')
export const sha256Hex = (data: Uint8Array | string): string => hash('sha256', data, 'hex')
export const joinBytes = (...parts: Uint8Array[]): Uint8Array => Buffer.concat(parts)

/** Lenient: `fromBase64Url` in `bytes.ts` refuses the spellings that this lets through. */
export const decodeBase64Url = (text: string): Uint8Array => Buffer.from(text, 'base64url')

/** Loaded on first use, as a hook never needs it. */
const zlib = () => process.getBuiltinModule('node:zlib')

export const deflate = (bytes: Uint8Array, dictionary: Uint8Array): Uint8Array =>
  zlib().deflateRawSync(bytes, { level: 9, dictionary })
/** Throws if the result would be over `mostBytes`. */
export const inflate = (bytes: Uint8Array, dictionary: Uint8Array, mostBytes: number): Uint8Array =>
  zlib().inflateRawSync(bytes, { dictionary, maxOutputLength: mostBytes })

let unused = new Uint8Array(0)

/** A call to the system's generator costs the same for 12 bytes as for 1024, so the rest is kept for the next key. */
export function randomBytes(length: number): Uint8Array {
  if (unused.length < length) unused = randomFillSync(new Uint8Array(Math.max(length, 1024)))
  const bytes = unused.slice(0, length)
  unused = unused.fill(0, 0, length).subarray(length)
  return bytes
}

const PKCS8_HEADER = '302e020100300506032b657004220420'

export const nodeBackend: Backend = {
  name: 'node',
  verify(signature, message, publicKey) {
    // A JWK imports ten times faster than DER.
    const key = { kty: 'OKP', crv: 'Ed25519', x: toBase64Url(publicKey) }
    return verify(null, message, { key, format: 'jwk' }, signature)
  },
  expand(seed) {
    // Not the faster JWK: that needs the public half, which is not known yet, and Node 26 checks it.
    const key = createPrivateKey({ key: Buffer.concat([fromHex(PKCS8_HEADER), seed]), format: 'der', type: 'pkcs8' })
    return {
      publicKey: decodeBase64Url(createPublicKey(key).export({ format: 'jwk' }).x as string),
      sign: (message) => sign(null, message, key),
    }
  },
}

export const fastestBackend = (): Backend => loadSodium() ?? nodeBackend

export const nativeBackend = (name: BackendName): Backend | undefined =>
  name === 'node' ? nodeBackend : name === 'sodium' ? loadSodium() : undefined
