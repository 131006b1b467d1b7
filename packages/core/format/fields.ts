import { Decoder } from 'cbor-x/decode'
import { fromHex, randomBytes, toBase64Url, toHex } from '../bytes.js'
import { type PublicKey, publicKeyBytes } from '../crypto/keys.js'
import { malformed } from '../errors.js'
import { isCount, isFilledList, isLabelText } from '../values.js'
import { admitCbor } from './cbor-gate.js'
import type { Version } from './envelope.js'

const decoder = new Decoder({ useRecords: false, mapsAsObjects: false })

export function decodeCbor(bytes: Uint8Array): unknown {
  admitCbor(bytes)
  return decoder.decode(bytes)
}

/** One entry of a signed payload. An absent entry is read, and written, as `undefined`. */
export interface Field<Value, Input = Value> {
  readonly label: number
  /** Throws `malformed`, naming the field. */
  read(packed: unknown, name: string, version: Version): Value
  write(value: Input): unknown
}

function mustBe(name: string, expected: string): never {
  throw malformed(`The field "${name}" must be ${expected}`)
}

export const bytesIn = (packed: unknown, name: string, length: number): Uint8Array =>
  packed instanceof Uint8Array && packed.length === length ? packed : mustBe(name, `${length} bytes`)

/** A value that CBOR holds as it is. */
export const plain = <Value>(
  label: number,
  isValid: (value: unknown) => value is Value,
  expected: string,
): Field<Value> => ({
  label,
  read: (packed, name) => (isValid(packed) ? packed : mustBe(name, expected)),
  write: (value) => value,
})

export const text = (label: number): Field<string> =>
  plain(label, isLabelText, 'text of 1 to 256 characters, on one line')
export const count = (label: number): Field<number> => plain(label, isCount, 'a whole number from 0 to 4294967295')

/** Bytes, which the code handles as hex. By default as many as in a SHA-256 hash. */
export const hex = (label: number, length = 32): Field<string> => ({
  label,
  read: (packed, name) => toHex(bytesIn(packed, name, length)),
  write: fromHex,
})

export const nonce = (label: number, length: number): Field<string, undefined> => ({
  ...hex(label, length),
  write: () => randomBytes(length),
})

export const publicKey = (label: number): Field<PublicKey> => ({
  label,
  read: (packed, name) => toBase64Url(bytesIn(packed, name, 32)),
  write: publicKeyBytes,
})

export const optional = <Value, Input>({
  label,
  read,
  write,
}: Field<Value, Input>): Field<Value | undefined, Input | undefined> => ({
  label,
  read: (packed, name, version) => (packed === undefined ? undefined : read(packed, name, version)),
  write: (value) => (value === undefined ? undefined : write(value)),
})

/** An empty list is left out, so that there is one encoding. */
export const list = <Item, Input>(
  label: number,
  unpack: (packed: unknown) => Item,
  pack: (item: Input) => unknown,
): Field<Item[], readonly Input[]> => ({
  label,
  read: (packed, name) =>
    packed === undefined ? [] : isFilledList(packed) ? packed.map(unpack) : mustBe(name, 'a list that is not empty'),
  write: (items) => items.map(pack),
})
