import { Decoder } from 'cbor-x/decode'
import { malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import { admitCbor } from './cbor-gate.js'

/** The label that holds the format version, in every signed payload. */
export const VERSION_LABEL = -1
export const FORMAT_VERSION = 1

const decoder = new Decoder({ useRecords: false, mapsAsObjects: false })

export function decodeCbor(bytes: Uint8Array): unknown {
  admitCbor(bytes)
  return decoder.decode(bytes)
}

/** Tried first, since a Unicode class is slow to compile in a short process. */
const PLAIN_ASCII = /^[ -~]*$/

export const isLabelText = (value: unknown): value is string =>
  typeof value === 'string' &&
  value !== '' &&
  value.length <= LIMITS.labelCharacters &&
  (PLAIN_ASCII.test(value) || !/[\p{Cc}\p{Cs}]/u.test(value))

/** Reads a signed payload: a CBOR map whose every field must be known, and of the right type. */
export class Fields<Name extends string> {
  readonly #values: Map<number, unknown>
  readonly #labels: Readonly<Record<Name, number>>
  #read = 1

  constructor(payload: Uint8Array, labels: Readonly<Record<Name, number>>) {
    const values = decodeCbor(payload)
    if (!(values instanceof Map)) throw malformed('The payload is not a map')
    if (values.get(VERSION_LABEL) !== FORMAT_VERSION) throw malformed('The format version is unknown; upgrade capchain')
    this.#values = values
    this.#labels = labels
  }

  has(name: Name): boolean {
    return this.#values.has(this.#labels[name])
  }

  /** Read each field once: `end` counts on it. */
  take<Value>(name: Name, isValid: (value: unknown) => value is Value, expected: string): Value {
    const value = this.#values.get(this.#labels[name])
    if (!isValid(value)) throw malformed(`The field "${name}" must be ${expected}`)
    this.#read++
    return value
  }

  text(name: Name): string {
    return this.take(name, isLabelText, 'text of 1 to 256 characters, on one line')
  }

  count(name: Name): number {
    return this.take(name, isCount, 'a whole number from 0 to 4294967295')
  }

  bytes(name: Name, length: number): Uint8Array {
    const bytes = this.take(name, isBytes, 'bytes')
    if (bytes.length !== length) throw malformed(`The field "${name}" must be ${length} bytes`)
    return bytes
  }

  /** An empty list is left out, so that there is one encoding. */
  list(name: Name): unknown[] {
    return this.has(name) ? this.take(name, isFilledList, 'a list that is not empty') : []
  }

  end(): void {
    if (this.#read !== this.#values.size) throw malformed('The payload has an unknown field')
  }
}

export const isCount = (value: unknown): value is number => typeof value === 'number' && value >>> 0 === value
const isBytes = (value: unknown): value is Uint8Array => value instanceof Uint8Array
export const isFilledList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0
