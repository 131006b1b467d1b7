import { fromBase64Url } from '../bytes.js'
import { verifySignature } from '../crypto/ed25519.js'
import type { PublicKey } from '../crypto/keys.js'
import { CapchainError, malformed } from '../errors.js'
import { type Content, Envelope, type Opened } from './envelope.js'
import { decodeCbor, type Field } from './fields.js'

/**
 * Positive labels are CWT's (RFC 8392), and negative ones are ours. CWT reserves those for standards, so from version 2
 * they stand in a map of their own, under this label from its range for private use.
 */
export const PRIVATE_CLAIM = -65_537
/** The label that holds the format version, in every signed payload. */
export const VERSION_LABEL = -1
/** The label of the signing key, in the messages that name it. */
export const SIGNER_LABEL = -2

export type FieldTable = Readonly<Record<string, Field<unknown, never>>>
type Values<Of extends FieldTable> = { readonly [Name in keyof Of]: ReturnType<Of[Name]['read']> }

/** One type of signed message: a COSE_Sign1 whose payload is a CBOR map of known fields. */
export class MessageType<Of extends FieldTable> {
  readonly envelope: Envelope
  readonly fields: readonly (FieldTable[string] & { readonly name: string })[]

  /** `fields` are in the order of their encoding: the positive labels going up, then the negative ones going down. */
  constructor(type: string, fields: Of) {
    this.envelope = new Envelope(type)
    this.fields = Object.entries(fields).map(([name, { label, read, write }]) => ({ name, label, read, write }))
  }

  /** Checks that every field is known and of the right type. It does not look at any signature. */
  read({ version, payload }: Content): Values<Of> {
    const claims = decodeCbor(payload)
    if (!(claims instanceof Map)) throw malformed('The payload is not a map')
    const own = version === 1 ? claims : claims.get(PRIVATE_CLAIM)
    if (!(own instanceof Map) || own.get(VERSION_LABEL) !== version) {
      throw malformed('The format version is unknown; upgrade capchain')
    }
    const values: Record<string, unknown> = {}
    // Every entry but the version, and the claim that holds it.
    let unread = own === claims ? claims.size - 1 : claims.size + own.size - 2
    for (const { name, label, read } of this.fields) {
      const value = (label < 0 ? own : claims).get(label)
      if (value !== undefined) unread--
      values[name] = read(value, name, version)
    }
    if (unread !== 0) throw malformed('The payload has an unknown field')
    return values as Values<Of>
  }

  /** For a message that names its signer: checks that key's signature. Whether the key may sign is for the caller. */
  verify(opened: Opened): Values<Of> {
    const values = this.read(opened)
    const signer = this.fields.find(({ label }) => label === SIGNER_LABEL)?.name as string
    this.assertSignedBy(opened, values[signer] as PublicKey)
    return values
  }

  assertSignedBy(opened: Opened, key: PublicKey): void {
    if (!isSignedBy(opened, key))
      throw new CapchainError('bad_signature', `The ${this.envelope.type}'s signature is wrong`)
  }
}

export const defineSignedMessage = <Of extends FieldTable>(type: string, fields: Of): MessageType<Of> =>
  new MessageType(type, fields)

export const isSignedBy = ({ signature, signed }: Opened, key: PublicKey): boolean =>
  verifySignature(signature, signed, fromBase64Url(key) ?? new Uint8Array())

/** What follows the prefix in a text that may have been wrapped or pasted. `what` is such as "A request". */
export function afterPrefix(text: string, prefix: string, maxCharacters: number, what: string): string {
  const compact = typeof text === 'string' && text.length <= maxCharacters ? text.replace(/\s+/g, '') : ''
  if (compact.startsWith(prefix)) return compact.slice(prefix.length)
  throw malformed(`${what} starts with ${prefix} and is at most ${maxCharacters} characters`)
}
