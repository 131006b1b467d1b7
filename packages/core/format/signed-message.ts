import { verifySignature } from '../crypto/ed25519.js'
import { type PublicKey, publicKeyBytes } from '../crypto/keys.js'
import { CapchainError, malformed } from '../errors.js'
import { Envelope, type Opened } from './envelope.js'
import { decodeCbor, type Field } from './fields.js'

/** The label that holds the format version, in every signed payload. */
export const VERSION_LABEL = -1
export const FORMAT_VERSION = 1
/** The label of the signing key, in the messages that name it. */
export const SIGNER_LABEL = -2

export type FieldTable = Readonly<Record<string, Field<unknown, never>>>
type Values<Of extends FieldTable> = { readonly [Name in keyof Of]: ReturnType<Of[Name]['read']> }

/** One type of signed message: a COSE_Sign1 whose payload is a CBOR map of known fields. */
export class MessageType<Of extends FieldTable> {
  readonly envelope: Envelope
  readonly fields: readonly (FieldTable[string] & { readonly name: string })[]

  constructor(type: string, fields: Of) {
    this.envelope = new Envelope(type)
    this.fields = Object.entries(fields).map(([name, { label, read, write }]) => ({ name, label, read, write }))
  }

  /** Checks that every field is known and of the right type. It does not look at any signature. */
  read(payload: Uint8Array): Values<Of> {
    return this.#valuesIn(decodePayload(payload))
  }

  /** For a message that names its signer: checks that key's signature. Whether the key may sign is for the caller. */
  verify(opened: Opened): Values<Of> {
    const payload = decodePayload(opened.payload)
    const values = this.#valuesIn(payload)
    if (verifySignature(opened.signature, opened.signed, payload.get(SIGNER_LABEL) as Uint8Array)) return values
    throw new CapchainError('bad_signature', `The ${this.envelope.type}'s signature is wrong`)
  }

  #valuesIn(payload: Map<number, unknown>): Values<Of> {
    const values: Record<string, unknown> = {}
    let known = 1
    for (const { name, label, read } of this.fields) {
      const value = payload.get(label)
      if (value !== undefined) known++
      values[name] = read(value, name)
    }
    if (known !== payload.size) throw malformed('The payload has an unknown field')
    return values as Values<Of>
  }
}

export const defineSignedMessage = <Of extends FieldTable>(type: string, fields: Of): MessageType<Of> =>
  new MessageType(type, fields)

/** For a message that does not name its signer. */
export const isSignedBy = ({ signature, signed }: Opened, key: PublicKey): boolean =>
  verifySignature(signature, signed, publicKeyBytes(key))

/** What follows the prefix in a text that may have been wrapped or pasted. `what` is such as "A request". */
export function afterPrefix(text: string, prefix: string, maxCharacters: number, what: string): string {
  const compact = typeof text === 'string' && text.length <= maxCharacters ? text.replace(/\s+/g, '') : ''
  if (compact.startsWith(prefix)) return compact.slice(prefix.length)
  throw malformed(`${what} starts with ${prefix} and is at most ${maxCharacters} characters`)
}

function decodePayload(bytes: Uint8Array): Map<number, unknown> {
  const payload = decodeCbor(bytes)
  if (!(payload instanceof Map)) throw malformed('The payload is not a map')
  if (payload.get(VERSION_LABEL) !== FORMAT_VERSION) throw malformed('The format version is unknown; upgrade capchain')
  return payload
}
