import { decodeBase64Url, toBase64Url } from '#platform'

export { fromHex, joinBytes, randomBytes, sha256Hex, toBase64Url, toHex } from '#platform'

/** Only the one spelling that `toBase64Url` writes: no padding, no stray characters, no spare bits set. */
export function fromBase64Url(text: string): Uint8Array | undefined {
  try {
    const bytes = decodeBase64Url(text)
    return toBase64Url(bytes) === text ? bytes : undefined
  } catch {
    return undefined
  }
}

/** Whether `bytes` holds `part` at `offset`. Not for secrets. */
export function holdsAt(bytes: Uint8Array, part: Uint8Array, offset = 0): boolean {
  for (let index = 0; index < part.length; index++) if (bytes[offset + index] !== part[index]) return false
  return true
}
