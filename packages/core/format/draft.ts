// Writing is kept apart from reading, so that a process which only verifies does not load the encoder.
import { Encoder } from 'cbor-x/encode'
import { toBase64Url } from '../bytes.js'
import { type Signer, signWith } from '../crypto/keys.js'
import { type FieldTable, FORMAT_VERSION, type MessageType, VERSION_LABEL } from './signed-message.js'

/** A message that lacks only its signature, so that one piece of code serves signers that wait and those that do not. */
export interface Draft<Result> {
  readonly toBeSigned: Uint8Array
  seal(signature: Uint8Array): Result
}

const encoder = new Encoder({ useRecords: false, mapsAsObjects: false, tagUint8Array: false, variableMapSize: true })

/** In encoded order: 0 to 23, then -1 to -24. */
const rank = (label: number): number => (label < 0 ? 23 - label : label)

type Inputs<Of extends FieldTable> = { readonly [Name in keyof Of]?: Parameters<Of[Name]['write']>[0] }

/** Absent values and empty lists are left out. The sealed message is in base64url. */
export function draftMessage<Of extends FieldTable>(
  { envelope, fields }: MessageType<Of>,
  values: NoInfer<Inputs<Of>>,
): Draft<string> & { readonly payload: Uint8Array } {
  const entries: [number, unknown][] = [[VERSION_LABEL, FORMAT_VERSION]]
  for (const { name, label, write } of fields) {
    const value = write(values[name] as never)
    if (value !== undefined && !(Array.isArray(value) && value.length === 0)) entries.push([label, value])
  }
  const payload: Uint8Array = encoder.encode(new Map(entries.sort(([a], [b]) => rank(a) - rank(b))))
  const body: Uint8Array = encoder.encode(payload)
  return {
    payload,
    toBeSigned: envelope.toBeSigned(body),
    seal: (signature) => toBase64Url(envelope.seal(body, signature)),
  }
}

export const signDraft = async <Result>(signer: Signer, { toBeSigned, seal }: Draft<Result>): Promise<Result> =>
  seal(await signWith(signer, toBeSigned))
