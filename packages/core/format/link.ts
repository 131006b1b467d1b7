import { sha256Hex, toBase64Url, toHex } from '../bytes.js'
import { isWeakPoint, verifySignature } from '../crypto/ed25519.js'
import type { PublicKey } from '../crypto/keys.js'
import { CapchainError, malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import type { Context } from '../rules/claim.js'
import { type LinkRule, unpackRule } from '../rules/link-rule.js'
import { Envelope } from './envelope.js'
import { Fields, isLabelText } from './fields.js'

/** One signed step of delegation. Its names and role are its issuer's word: they label, and confer nothing. */
export interface Link {
  /** SHA-256 of the signed content, in hex. */
  readonly id: string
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
}

export const LINK = new Envelope('link')
export const NONCE_BYTES = 12
export const ACCOUNT_BYTES = 12

/** The positive labels are CWT's (RFC 8392). */
export const LINK_LABELS = {
  agent: 2,
  audience: 3,
  expires: 4,
  notBefore: 5,
  nonce: 7,
  signer: -2,
  holder: -3,
  parent: -4,
  maxDepth: -5,
  allow: -6,
  deny: -7,
  role: -8,
  task: -9,
  context: -10,
  maxUses: -11,
  account: -12,
} as const

/** Reads a link without checking its signature: for showing it, never for deciding. */
export function decodeLink(text: string): Link {
  const { payload, signed } = LINK.open(text)
  return readLink(payload, signed).link
}

/** Reads a link and checks that the key which it names signed it. Whether that key may sign is the chain's affair. */
export function verifyLink(text: string): Link {
  const { payload, signed, signature } = LINK.open(text)
  const { link, signer } = readLink(payload, signed)
  if (!verifySignature(signature, signed, signer)) throw new CapchainError('bad_signature', 'The signature is wrong')
  return link
}

export function readLink(payload: Uint8Array, signed: Uint8Array): { link: Link; signer: Uint8Array } {
  const fields = new Fields(payload, LINK_LABELS)
  const signer = fields.bytes('signer', 32)
  const holder = fields.bytes('holder', 32)
  if (isWeakPoint(holder)) throw malformed('The holder key has small order, so anyone could sign for it')
  fields.bytes('nonce', NONCE_BYTES)
  const link: Link = {
    id: sha256Hex(signed),
    parent: fields.has('parent') ? toHex(fields.bytes('parent', 32)) : undefined,
    signer: toBase64Url(signer),
    holder: toBase64Url(holder),
    agent: fields.text('agent'),
    role: fields.has('role') ? fields.text('role') : undefined,
    task: fields.has('task') ? fields.text('task') : undefined,
    audience: fields.has('audience') ? fields.text('audience') : undefined,
    allow: fields.list('allow').map(unpackRule),
    deny: fields.list('deny').map(unpackRule),
    context: fields.has('context') ? readContext(fields.list('context')) : undefined,
    notBefore: fields.count('notBefore'),
    expires: fields.count('expires'),
    maxDepth: fields.count('maxDepth'),
    maxUses: fields.has('maxUses') ? fields.count('maxUses') : undefined,
    account: fields.has('account') ? toHex(fields.bytes('account', ACCOUNT_BYTES)) : undefined,
  }
  fields.end()
  if (link.account !== undefined && link.maxUses === undefined) throw malformed('An account needs "maxUses"')
  if (countPatterns(link.allow) + countPatterns(link.deny) > LIMITS.patterns) {
    throw malformed(`A link holds at most ${LIMITS.patterns} patterns`)
  }
  return { link, signer }
}

const countPatterns = (rules: readonly LinkRule[]): number =>
  rules.reduce((sum, rule) => sum + rule.patterns.length + (rule.except?.length ?? 0), 0)

/** `[key, value]` pairs in ascending order of key. */
function readContext(pairs: unknown[]): Context {
  let lastKey = ''
  for (const pair of pairs) {
    if (!Array.isArray(pair) || pair.length !== 2 || !pair.every(isLabelText) || (pair[0] as string) <= lastKey) {
      throw malformed('The context must be pairs of short text, in order of key')
    }
    lastKey = pair[0] as string
  }
  return Object.fromEntries(pairs as [string, string][])
}
