import { Encoder } from 'cbor-x/encode'
import { toBase64Url } from '../bytes.js'
import type { Envelope } from './envelope.js'
import { FORMAT_VERSION, VERSION_LABEL } from './fields.js'

/** A message that lacks only its signature, so that one piece of code serves signers that wait and those that do not. */
export interface Draft<Result> {
  readonly toBeSigned: Uint8Array
  seal(signature: Uint8Array): Result
}

const encoder = new Encoder({ useRecords: false, mapsAsObjects: false, tagUint8Array: false, variableMapSize: true })

/** In encoded order: 0 to 23, then -1 to -24. */
const rank = (label: number): number => (label < 0 ? 23 - label : label)

/** Writes what `Fields` reads. Absent values and empty lists are left out. The result is in base64url. */
export function draftMessage<Name extends string>(
  envelope: Envelope,
  labels: Readonly<Record<Name, number>>,
  values: Readonly<Record<Name, unknown>>,
): Draft<string> & { readonly payload: Uint8Array } {
  const entries: [number, unknown][] = [[VERSION_LABEL, FORMAT_VERSION]]
  for (const name in labels) {
    const value = values[name]
    if (value !== undefined && !(Array.isArray(value) && value.length === 0)) entries.push([labels[name], value])
  }
  const payload: Uint8Array = encoder.encode(new Map(entries.sort(([a], [b]) => rank(a) - rank(b))))
  const body: Uint8Array = encoder.encode(payload)
  return {
    payload,
    toBeSigned: envelope.toBeSigned(body),
    seal: (signature) => toBase64Url(envelope.seal(body, signature)),
  }
}
