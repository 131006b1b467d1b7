import { fromHex, randomBytes, toHex } from '../../core/bytes.js'
import { verifySignature } from '../../core/crypto/ed25519.js'
import { type PublicKey, publicKeyBytes, signWith } from '../../core/crypto/keys.js'
import { type Duration, parseDuration } from '../../core/duration.js'
import { CapchainError, invalidInput, malformed } from '../../core/errors.js'
import { draftMessage } from '../../core/format/draft.js'
import { Envelope } from '../../core/format/envelope.js'
import { Fields } from '../../core/format/fields.js'
import type { Holder } from '../../core/mint/holder.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'

/** What an agent asks its superior for. All of it is the agent's own word. */
export interface Ask {
  /** The right to call this tool, with all that it may touch unless `allow` says less. */
  readonly tool?: string | undefined
  /** Rules such as `read table:orders`. Relative paths start from the superior's workspace. */
  readonly allow?: readonly string[] | undefined
  readonly claims?: readonly string[] | undefined
  /** Ending this task revokes the token. */
  readonly task?: string | undefined
  /** `task.type` in the policy's conditions. */
  readonly type?: string | undefined
  /** One line, for the audit log and for whoever must approve. */
  readonly purpose?: string | undefined
  /** By default, as long as the superior gives. */
  readonly ttl?: Duration | undefined
  readonly maxUses?: number | undefined
  /** How many levels it wants to hand the token down. By default none. */
  readonly maxDepth?: number | undefined
}

export interface RequestMessage extends Ask {
  readonly ttl?: number | undefined
  /** The id of the last link of the token that the agent works under. */
  readonly link: string
  /** The id of a token that this one is to replace. */
  readonly renews?: string | undefined
  readonly issuedAt: number
  readonly nonce: string
  isSignedBy(key: PublicKey): boolean
}

const REQUEST = new Envelope('request')
const LABELS = {
  issuedAt: 6,
  nonce: 7,
  link: -2,
  tool: -3,
  allow: -4,
  claims: -5,
  task: -6,
  type: -7,
  purpose: -8,
  ttl: -9,
  maxUses: -10,
  maxDepth: -11,
  renews: -12,
} as const
const PREFIX = 'caprequest1.'
const NONCE_BYTES = 16
const MOST_CHARACTERS = 65_536
export const MOST_RULES = 64

/** The result holds no secret, and is accepted once. `now` is in seconds. */
export async function signAccessRequest(holder: Holder, ask: Ask, now: number, renews?: string): Promise<string> {
  const { tool, allow, claims, task, type, purpose, ttl, maxUses, maxDepth, ...unknown } = ask
  refuseUnknownKeys(unknown, 'tool, allow, claims, task, type, purpose, ttl, maxUses and maxDepth')
  const { toBeSigned, seal } = draftMessage(REQUEST, LABELS, {
    ...{ tool, allow, claims, task, type, purpose, maxUses, maxDepth },
    issuedAt: now,
    nonce: randomBytes(NONCE_BYTES),
    link: fromHex(holder.id),
    ttl: ttl === undefined ? undefined : parseDuration(ttl),
    renews: renews && fromHex(renews),
  })
  const text = PREFIX + seal(await signWith(holder.signer, toBeSigned))
  try {
    readRequest(text)
  } catch (error) {
    throw error instanceof CapchainError ? invalidInput(`Cannot ask for this. ${error.message}`) : error
  }
  return text
}

/** Checks the shape alone. The store knows whose key must have signed. */
export function readRequest(text: string): RequestMessage {
  const compact = typeof text === 'string' && text.length <= MOST_CHARACTERS ? text.replace(/\s+/g, '') : ''
  if (!compact.startsWith(PREFIX)) {
    throw malformed(`A request starts with ${PREFIX} and is at most ${MOST_CHARACTERS} characters`)
  }
  const { payload, signed, signature } = REQUEST.open(compact.slice(PREFIX.length))
  const fields = new Fields(payload, LABELS)
  type Name = keyof typeof LABELS
  const line = (name: Name): string | undefined => (fields.has(name) ? fields.text(name) : undefined)
  const count = (name: Name): number | undefined => (fields.has(name) ? fields.count(name) : undefined)
  const texts = (name: Name): string[] | undefined =>
    fields.has(name) ? fields.take(name, isTextList, `a list of 1 to ${MOST_RULES} texts`) : undefined
  const message: RequestMessage = {
    issuedAt: fields.count('issuedAt'),
    nonce: toHex(fields.bytes('nonce', NONCE_BYTES)),
    link: toHex(fields.bytes('link', 32)),
    tool: line('tool'),
    allow: texts('allow'),
    claims: texts('claims'),
    task: line('task'),
    type: line('type'),
    purpose: line('purpose'),
    ttl: count('ttl'),
    maxUses: count('maxUses'),
    maxDepth: count('maxDepth'),
    renews: fields.has('renews') ? toHex(fields.bytes('renews', 32)) : undefined,
    isSignedBy: (key) => verifySignature(signature, signed, publicKeyBytes(key)),
  }
  fields.end()
  if (!message.tool && !message.allow && !message.claims) throw malformed('A request names a tool, rules or claims')
  if (message.ttl === 0 || message.maxUses === 0) throw malformed('A request is for at least one second and one use')
  return message
}

const isTextList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.length > 0 && value.length <= MOST_RULES && value.every((v) => typeof v === 'string')
