// Writing is kept apart from reading, so that a process which only verifies does not load the encoder.
import { Encoder } from 'cbor-x/encode'
import { toBase64Url } from '../bytes.js'
import { type Signer, signWith } from '../crypto/keys.js'
import { type Content, FORMAT_VERSION } from './envelope.js'
import { type FieldTable, type MessageType, PRIVATE_CLAIM, VERSION_LABEL } from './signed-message.js'

/** A message that lacks only its signature, so that one piece of code serves signers that wait and those that do not. */
export interface Draft<Result> {
  readonly toBeSigned: Uint8Array
  seal(signature: Uint8Array): Result
}

const encoder = new Encoder({ useRecords: false, mapsAsObjects: false, tagUint8Array: false, variableMapSize: true })

type Inputs<Of extends FieldTable> = { readonly [Name in keyof Of]?: Parameters<Of[Name]['write']>[0] }

/** Absent values and empty lists are left out. The sealed message is in base64url. */
export function draftMessage<Of extends FieldTable>(
  { envelope, fields }: MessageType<Of>,
  values: NoInfer<Inputs<Of>>,
): Draft<string> & { readonly content: Content } {
  const claims = new Map<number, unknown>()
  const own = new Map<number, unknown>().set(VERSION_LABEL, FORMAT_VERSION)
  for (const { name, label, write } of fields) {
    const value = write(values[name] as never)
    if (value === undefined || (Array.isArray(value) && value.length === 0)) continue
    if (label < 0) own.set(label, value)
    else claims.set(label, value)
  }
  const payload: Uint8Array = encoder.encode(claims.set(PRIVATE_CLAIM, own))
  const body: Uint8Array = encoder.encode(payload)
  const signed = envelope.toBeSigned(body)
  return {
    content: { version: FORMAT_VERSION, payload, signed },
    toBeSigned: signed,
    seal: (signature) => toBase64Url(envelope.seal(body, signature)),
  }
}

export const signDraft = async <Result>(signer: Signer, { toBeSigned, seal }: Draft<Result>): Promise<Result> =>
  seal(await signWith(signer, toBeSigned))
