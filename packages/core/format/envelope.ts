import { fromBase64Url, holdsAt, joinBytes } from '../bytes.js'
import { malformed } from '../errors.js'
import { headLength, readArgument } from './cbor-gate.js'

const ascii = (text: string): number[] => Array.from(text, (character) => character.charCodeAt(0))

/** The head of a 64-byte string, which ends every envelope with its signature. */
const SIGNATURE_HEAD = Uint8Array.of(0x58, 0x40)
const TRAILER_LENGTH = 66

/** The version that is written. Version 1 is only read. */
export const FORMAT_VERSION = 2
/** Each version's algorithm, in CBOR: -8 (EdDSA), and -19 (Ed25519, RFC 9864). */
const ALGORITHMS = { 1: 0x27, 2: 0x32 }
export type Version = keyof typeof ALGORITHMS

export interface Content {
  readonly version: Version
  readonly payload: Uint8Array
  /** The Sig_structure of RFC 9052: what is signed, and hashed for the id. */
  readonly signed: Uint8Array
}

export interface Opened extends Content {
  readonly signature: Uint8Array
}

/** The bytes before the payload: in the message, and in what is signed. */
function openingsOf(typ: string, version: Version): { sent: Uint8Array; signed: Uint8Array } {
  const header = [0xa2, 0x01, ALGORITHMS[version], 0x10, 0x60 + typ.length, ...ascii(typ)] // {1: alg, 16: typ}
  const wrapped = [0x40 + header.length, ...header]
  return {
    sent: Uint8Array.of(0xd2, 0x84, ...wrapped, 0xa0), // 18([header, {}, …
    signed: Uint8Array.of(0x84, 0x6a, ...ascii('Signature1'), ...wrapped, 0x40), // ["Signature1", header, h'', …
  }
}

/**
 * A COSE_Sign1 (RFC 9052) of one type. The type is signed, so a link never passes as a proof or a list.
 * Everything around the payload is constant, and is compared and not parsed.
 */
export class Envelope {
  readonly type: string
  readonly #openings: Record<Version, ReturnType<typeof openingsOf>>

  /** `type` is at most 14 ASCII characters, which keeps every head here to one byte. */
  constructor(type: string) {
    this.type = type
    this.#openings = { 1: openingsOf(`cap/${type}`, 1), 2: openingsOf(`cap/${type}`, 2) }
  }

  /** `body` is the payload as a CBOR byte string, with its head. */
  toBeSigned(body: Uint8Array): Uint8Array {
    return joinBytes(this.#openings[FORMAT_VERSION].signed, body)
  }

  seal(body: Uint8Array, signature: Uint8Array): Uint8Array {
    return joinBytes(this.#openings[FORMAT_VERSION].sent, body, SIGNATURE_HEAD, signature)
  }

  /** Checks the shape alone. The caller knows which key must have signed. */
  open(message: Uint8Array | string): Opened {
    const bytes = typeof message === 'string' ? fromBase64Url(message) : message
    if (!bytes) throw malformed(`The ${this.type} is not base64url`)
    const version = holdsAt(bytes, this.#openings[2].sent) ? 2 : 1
    const { sent, signed } = this.#openings[version]
    const start = sent.length
    const end = bytes.length - TRAILER_LENGTH
    if (end <= start || !holdsAt(bytes, sent)) throw malformed(`That is not a signed ${this.type}`)
    const length = readArgument(bytes, start)
    const isByteString = (bytes[start] as number) >> 5 === 2
    if (!isByteString || start + headLength(length) + length !== end || !holdsAt(bytes, SIGNATURE_HEAD, end)) {
      throw malformed(`The ${this.type} is cut short or has bytes added`)
    }
    return {
      version,
      payload: bytes.subarray(end - length, end),
      signed: joinBytes(signed, bytes.subarray(start, end)),
      signature: bytes.subarray(end + SIGNATURE_HEAD.length),
    }
  }
}
