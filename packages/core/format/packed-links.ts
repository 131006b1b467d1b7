// The links of a chain repeat each other's rules, so together they compress to little more than the first one.
import { deflate, inflate } from '#platform'
import { fromBase64Url, joinBytes, toBase64Url } from '../bytes.js'
import { malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import { packingDictionary } from './packing-dictionary.js'

const VERSION = 1
const MOST_BYTES = (LIMITS.tokenCharacters * 3) / 4

let made: Uint8Array | undefined
const dictionary = (): Uint8Array => (made ??= packingDictionary())

/** A link starts with the byte d2, and this with a version below 4. */
export const isPacked = (part: string): boolean => part.startsWith('A')

/** The version, and then DEFLATE (RFC 1951) of each link's length in two bytes and the link. */
export function packLinks(links: readonly string[]): string {
  const framed = links.flatMap((link) => {
    const bytes = fromBase64Url(link) as Uint8Array
    return [Uint8Array.of(bytes.length >> 8, bytes.length & 255), bytes]
  })
  return toBase64Url(joinBytes(Uint8Array.of(VERSION), deflate(joinBytes(...framed), dictionary())))
}

export function unpackLinks(part: string): string[] {
  const bytes = inflated(part)
  const links: string[] = []
  for (let at = 0; at < bytes.length && links.length <= LIMITS.links; ) {
    const end = at + 2 + (((bytes[at] as number) << 8) | (bytes[at + 1] as number))
    if (at + 2 > bytes.length || end > bytes.length) throw malformed('A packed link is cut short')
    links.push(toBase64Url(bytes.subarray(at + 2, end)))
    at = end
  }
  return links
}

function inflated(part: string): Uint8Array {
  const packed = fromBase64Url(part)
  if (packed?.[0] !== VERSION) throw malformed('The links are not base64url, or were packed by a newer capchain')
  try {
    return inflate(packed.subarray(1), dictionary(), MOST_BYTES)
  } catch {
    throw malformed(`The packed links are damaged, or hold over ${MOST_BYTES} bytes`)
  }
}
