import { sha256Hex, toBase64Url } from '../bytes.js'
import { isWeakPoint } from '../crypto/ed25519.js'
import type { PublicKey } from '../crypto/keys.js'
import { malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import type { Context } from '../rules/claim.js'
import { type LinkRule, packRule, unpackRule } from '../rules/link-rule.js'
import { isFilledList, isLabelText } from '../values.js'
import { type Content, FORMAT_VERSION, type Version } from './envelope.js'
import { bytesIn, count, hex, list, nonce, optional, publicKey, text } from './fields.js'
import { defineSignedMessage, SIGNER_LABEL } from './signed-message.js'

/** Whom a chain acts for: the `iss` and `sub` of their OpenID Connect token. Only the two together name a person. */
export interface Person {
  readonly issuer: string
  readonly subject: string
}

export function isPerson(value: unknown): value is Person {
  const { issuer, subject, ...unknown } = (value ?? {}) as Partial<Person>
  return isLabelText(issuer) && isLabelText(subject) && Object.keys(unknown).length === 0
}

/** One signed step of delegation. `agent`, `role` and `task` are labels chosen by its issuer, and give no rights. */
export interface Link {
  /** SHA-256 of the signed content, in hex. */
  readonly id: string
  /** The id of the link before. A root link has none. */
  readonly parent: string | undefined
  readonly signer: PublicKey
  readonly holder: PublicKey
  readonly agent: string
  readonly role: string | undefined
  readonly task: string | undefined
  readonly audience: string | undefined
  readonly allow: readonly LinkRule[]
  readonly deny: readonly LinkRule[]
  readonly context: Context | undefined
  /** Seconds since 1970, as is `expires`. */
  readonly notBefore: number
  readonly expires: number
  /** How many links may follow this one. */
  readonly maxDepth: number
  readonly maxUses: number | undefined
  /** In hex. The links of one holder that name one account count their uses together, so a renewal refills nothing. */
  readonly account: string | undefined
  /** Only a root link may have one. It holds for the whole chain. */
  readonly person: Person | undefined
}

const NONCE_BYTES = { 1: 12, 2: 8 }
export const ACCOUNT_BYTES = 12

export const LINK = defineSignedMessage('link', {
  agent: text(2),
  audience: optional(text(3)),
  expires: count(4),
  notBefore: count(5),
  // It only makes the id unique, so it is not kept.
  nonce: {
    ...nonce(7, NONCE_BYTES[FORMAT_VERSION]),
    read: (packed: unknown, name: string, version: Version) => void bytesIn(packed, name, NONCE_BYTES[version]),
  },
  // Below the root it is left out, as the parent's id fixes the parent's holder.
  signer: optional(publicKey(SIGNER_LABEL)),
  holder: { ...publicKey(-3), read: readHolder },
  parent: optional(hex(-4)),
  maxDepth: count(-5),
  allow: list(-6, unpackRule, packRule),
  deny: list(-7, unpackRule, packRule),
  role: optional(text(-8)),
  task: optional(text(-9)),
  context: optional({ label: -10, read: readContext, write: writeContext }),
  maxUses: optional(count(-11)),
  account: optional(hex(-12, ACCOUNT_BYTES)),
  person: optional({ label: -13, read: readPerson, write: ({ issuer, subject }: Person) => [issuer, subject] }),
})

/** Reads the link that follows `above`, without checking its signature: for showing it, never for deciding. */
export const decodeLink = (text: string, above: Link | undefined): Link => readLink(LINK.envelope.open(text), above)

/** Reads a link and checks that its signer signed it. The chain checks that this key may sign. */
export function verifyLink(text: string, above: Link | undefined): Link {
  const opened = LINK.envelope.open(text)
  const link = readLink(opened, above)
  LINK.assertSignedBy(opened, link.signer)
  return link
}

export function readLink(content: Content, above: Link | undefined): Link {
  const fields: Omit<Link, 'id' | 'signer'> & { id?: string; signer: PublicKey | undefined } = LINK.read(content)
  const isVersion1 = content.version === 1
  if (isVersion1 && fields.person) throw malformed('A link of version 1 cannot name a person')
  if ((fields.signer !== undefined) !== (isVersion1 || fields.parent === undefined)) {
    throw malformed('Only a root link, or one of version 1, names its signer; and it must')
  }
  // Before the signature is checked, since only its own parent tells who signed a link.
  if (fields.parent !== above?.id) throw malformed(`It does not follow from ${above ? 'the one before' : 'a root'}`)
  if (fields.account !== undefined && fields.maxUses === undefined) throw malformed('An account needs "maxUses"')
  if (fields.person && fields.parent !== undefined) throw malformed('Only a root link may name a person')
  if (countPatterns(fields.allow) + countPatterns(fields.deny) > LIMITS.patterns) {
    throw malformed(`A link holds at most ${LIMITS.patterns} patterns`)
  }
  // Set in place: copying the fields would add a tenth to the cost of reading a link.
  fields.id = sha256Hex(content.signed)
  fields.signer ??= above?.holder
  return fields as Link
}

function readHolder(packed: unknown, name: string): PublicKey {
  const key = bytesIn(packed, name, 32)
  if (isWeakPoint(key)) throw malformed('The holder key has small order, so anyone could sign for it')
  return toBase64Url(key)
}

/** Frozen, since decisions hand it out of the cache. */
function readPerson(pair: unknown): Person {
  const [issuer, subject] = Array.isArray(pair) && pair.length === 2 ? pair : []
  if (isLabelText(issuer) && isLabelText(subject)) return Object.freeze({ issuer, subject })
  throw malformed('A person is an issuer and a subject, each text of 1 to 256 characters, on one line')
}

const countPatterns = (rules: readonly LinkRule[]): number =>
  rules.reduce((sum, rule) => sum + rule.patterns.length + (rule.except?.length ?? 0), 0)

/** `[key, value]` pairs in ascending order of key. */
function writeContext(context: Context): unknown {
  return Object.entries(context).sort(([a], [b]) => (a < b ? -1 : 1))
}

function readContext(pairs: unknown): Context {
  if (!isFilledList(pairs)) throw malformed('The field "context" must be a list that is not empty')
  let lastKey = ''
  for (const pair of pairs) {
    if (!Array.isArray(pair) || pair.length !== 2 || !pair.every(isLabelText) || (pair[0] as string) <= lastKey) {
      throw malformed('The context must be pairs of short text, in order of key')
    }
    lastKey = pair[0] as string
  }
  return Object.fromEntries(pairs as [string, string][])
}
