import type { PublicKey } from '../../core/crypto/keys.js'
import { parseDuration } from '../../core/duration.js'
import { CapchainError, invalidInput, malformed } from '../../core/errors.js'
import { draftMessage, signDraft } from '../../core/format/draft.js'
import { count, hex, nonce, optional, plain, text } from '../../core/format/fields.js'
import { afterPrefix, defineSignedMessage, isSignedBy } from '../../core/format/signed-message.js'
import type { Holder } from '../../core/mint/holder.js'
import type { Terms } from '../../core/mint/terms.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { isFilledList } from '../../core/values.js'

/**
 * What an agent asks its superior for. The agent writes all of it, so none of it is trusted. By default `ttl` is the
 * longest that the superior allows, and `maxDepth` is 0.
 */
export interface Ask extends Pick<Terms, 'claims' | 'ttl' | 'maxUses' | 'maxDepth'> {
  /** The right to call this tool, with all that it may touch unless `allow` says less. */
  readonly tool?: string | undefined
  /** Rules such as `read table:orders`. Relative paths start from the superior's workspace. */
  readonly allow?: readonly string[] | undefined
  /** Ending this task revokes the token. */
  readonly task?: string | undefined
  /** `task.type` in the policy's conditions. */
  readonly type?: string | undefined
  /** One line, for the audit log and for whoever must approve. */
  readonly purpose?: string | undefined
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

const PREFIX = 'caprequest1.'
const MOST_CHARACTERS = 65_536
export const MOST_RULES = 64

const isTextList = (value: unknown): value is readonly string[] =>
  isFilledList(value) && value.length <= MOST_RULES && value.every((item) => typeof item === 'string')

const REQUEST = defineSignedMessage('request', {
  issuedAt: count(6),
  nonce: nonce(7, 16),
  link: hex(-2),
  tool: optional(text(-3)),
  allow: optional(plain(-4, isTextList, `a list of 1 to ${MOST_RULES} texts`)),
  claims: optional(plain(-5, isTextList, `a list of 1 to ${MOST_RULES} texts`)),
  task: optional(text(-6)),
  type: optional(text(-7)),
  purpose: optional(text(-8)),
  ttl: optional(count(-9)),
  maxUses: optional(count(-10)),
  maxDepth: optional(count(-11)),
  renews: optional(hex(-12)),
})

/** The result holds no secret, and is accepted once. `now` is in seconds. */
export async function signAccessRequest(holder: Holder, ask: Ask, now: number, renews?: string): Promise<string> {
  const { tool, allow, claims, task, type, purpose, ttl, maxUses, maxDepth, ...unknown } = ask
  refuseUnknownKeys(unknown, 'tool, allow, claims, task, type, purpose, ttl, maxUses and maxDepth')
  const seconds = ttl === undefined ? undefined : parseDuration(ttl)
  const draft = draftMessage(REQUEST, { ...ask, ttl: seconds, issuedAt: now, link: holder.id, renews })
  const text = PREFIX + (await signDraft(holder.signer, draft))
  try {
    readRequest(text)
  } catch (error) {
    throw error instanceof CapchainError ? invalidInput(`Cannot ask for this. ${error.message}`) : error
  }
  return text
}

/** Checks the shape alone. The caller looks up the holder of `link`, and checks the signature with `isSignedBy`. */
export function readRequest(text: string): RequestMessage {
  const opened = REQUEST.envelope.open(afterPrefix(text, PREFIX, MOST_CHARACTERS, 'A request'))
  const message = REQUEST.read(opened)
  if (asksForNothing(message) && message.renews !== message.link)
    throw malformed('A request names a tool, rules or claims')
  if (message.ttl === 0 || message.maxUses === 0) throw malformed('A request is for at least one second and one use')
  return { ...message, isSignedBy: (key) => isSignedBy(opened, key) }
}

/** Such a request renews its own link, and is answered with the latest token of that link's grant. */
export const asksForNothing = ({ tool, allow, claims }: Ask): boolean => !tool && !allow && !claims
