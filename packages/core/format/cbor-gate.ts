import { malformed } from '../errors.js'

// cbor-x accepts many spellings of one value and builds objects from tags. Any delegate can sign a link,
// so only this subset of RFC 8949 reaches it, in which each value has exactly one encoding.

const MAX_NESTING = 8
const [UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP] = [0, 1, 2, 3, 4, 5]
const [FALSE, TRUE, FLOAT64] = [0xf4, 0xf5, 0xfb]

/** Throws `malformed` unless `bytes` is exactly one value of the subset. */
export function admitCbor(bytes: Uint8Array): void {
  if (skipValue(bytes, 0, 0) !== bytes.length) throw malformed('CBOR: bytes follow the value')
}

/** Returns the offset after the value that starts at `at`. */
function skipValue(bytes: Uint8Array, at: number, nesting: number): number {
  const initial = bytes[at]
  if (initial === undefined) throw malformed('CBOR: cut short')
  if (initial === FALSE || initial === TRUE) return at + 1
  if (initial === FLOAT64) return skipFloat(bytes, at + 1)
  const major = initial >> 5
  if (major > MAP) throw malformed('CBOR: tags, null and short floats are not allowed')
  const argument = readArgument(bytes, at)
  let next = at + headLength(argument)
  // cbor-x would read it as a positive number.
  if (major === NEGATIVE && argument >= 2 ** 31) throw malformed('CBOR: an integer is below -2147483648')
  if (major === UNSIGNED || major === NEGATIVE) return next
  if (argument > bytes.length - next) throw malformed('CBOR: cut short')
  if (major === TEXT) admitText(bytes, next, next + argument)
  if (major === TEXT || major === BYTES) return next + argument
  if (nesting === MAX_NESTING) throw malformed('CBOR: nested too deeply')
  for (let index = 0, lastKey = -1; index < argument; index++) {
    if (major !== ARRAY) {
      const sign = (bytes[next] ?? 0xff) >> 5
      // In the order of their bytes: 0 and up, then -1 and down.
      const key = sign > NEGATIVE ? -1 : sign * 2 ** 32 + readArgument(bytes, next)
      if (key <= lastKey) throw malformed('CBOR: keys must be integers, and ascend')
      lastKey = key
      next = skipValue(bytes, next, nesting)
    }
    next = skipValue(bytes, next, nesting + 1)
  }
  return next
}

/** The length or value in the head at `at`: definite, at most 32 bits, and in its shortest form. */
export function readArgument(bytes: Uint8Array, at: number): number {
  const info = (bytes[at] as number) & 0x1f
  if (info < 24) return info
  if (info > 26) throw malformed('CBOR: indefinite lengths and 64-bit integers are not allowed')
  const size = 1 << (info - 24)
  if (at + size >= bytes.length) throw malformed('CBOR: cut short')
  let argument = 0
  for (let index = 1; index <= size; index++) argument = argument * 256 + (bytes[at + index] as number)
  if (headLength(argument) !== 1 + size) throw malformed('CBOR: a number is not in its shortest form')
  return argument
}

export const headLength = (argument: number): number =>
  argument < 24 ? 1 : argument < 256 ? 2 : argument < 65_536 ? 3 : 5

function skipFloat(bytes: Uint8Array, at: number): number {
  if (at + 8 > bytes.length) throw malformed('CBOR: cut short')
  const value = new DataView(bytes.buffer, bytes.byteOffset + at, 8).getFloat64(0)
  if (!Number.isFinite(value) || fitsInteger(value)) throw malformed('CBOR: a float must be finite and fit no integer')
  return at + 8
}

const fitsInteger = (value: number): boolean => Number.isInteger(value) && value >= -(2 ** 32) && value < 2 ** 32

function admitText(bytes: Uint8Array, start: number, end: number): void {
  let bits = 0
  for (let at = start; at < end; at++) bits |= bytes[at] as number
  if (bits < 0x80) return
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes.subarray(start, end))
    // Decoders disagree on whether a leading byte order mark is part of the text.
    if (!text.startsWith('\uFEFF')) return
  } catch {}
  throw malformed('CBOR: text is not plain UTF-8')
}
