import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js'
import { deflateSync, inflateSync } from 'fflate'
import { base64url } from 'jose'
import type { Backend } from './backend.js'
import { nobleBackend } from './noble.js'

export {
  bytesToHex as toHex,
  concatBytes as joinBytes,
  hexToBytes as fromHex,
  randomBytes,
} from '@noble/hashes/utils.js'

export const toBase64Url = (bytes: Uint8Array): string => base64url.encode(bytes)
export const decodeBase64Url = (text: string): Uint8Array => base64url.decode(text)

export const sha256Hex = (data: Uint8Array | string): string =>
  bytesToHex(sha256(typeof data === 'string' ? utf8ToBytes(data) : data))

export const deflate = (bytes: Uint8Array, dictionary: Uint8Array): Uint8Array =>
  deflateSync(bytes, { level: 9, dictionary })

export function inflate(bytes: Uint8Array, dictionary: Uint8Array, mostBytes: number): Uint8Array {
  const inflated = inflateSync(bytes, { dictionary, out: new Uint8Array(mostBytes + 1) })
  if (inflated.length > mostBytes) throw new RangeError('Too long')
  return inflated
}

export const fastestBackend = (): Backend => nobleBackend
export const nativeBackend = (): Backend | undefined => undefined
