import type { PublicKey, Signer } from '../crypto/keys.js'
import { keysFor, type Trust, trustedKeysOf } from '../crypto/trust.js'
import { CapchainError, invalidInput, malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import { assertRevocable } from '../rules/revoked-claim.js'
import { type Chain, inspect, readLinks } from './chain.js'
import { draftMessage, signDraft } from './draft.js'
import { hex, optional, plain, publicKey } from './fields.js'
import { verifyLink } from './link.js'
import type { RevocationEntry } from './revocation-entry.js'
import { afterPrefix, defineSignedMessage, SIGNER_LABEL } from './signed-message.js'
import { joinToken } from './token-text.js'

const isClaimText = (value: unknown): value is string =>
  typeof value === 'string' && value.length <= 2 * LIMITS.patternCharacters && !/\p{Cc}/u.test(value)

/** With no `link`, the signer revokes its own key. There is no way to name another's. */
export const REVOCATION = defineSignedMessage('revocation', {
  signer: publicKey(SIGNER_LABEL),
  link: optional(hex(-3)),
  claim: optional(plain(-4, isClaimText, 'one short line')),
})
const PREFIX = 'caprevoke1'
export const STATEMENT_CHARACTERS = 2 * LIMITS.tokenCharacters

/** What `signRevocation` is to revoke. */
export type RevocationRequest =
  /** The token's last link, or one claim of it. */
  | { readonly token: string; readonly claim?: string | undefined }
  /** The signer's own key. `token` shows that the key is in use; a root key needs none. */
  | { readonly key: PublicKey; readonly token?: string | undefined }

export interface SignedRevocation {
  readonly entry: RevocationEntry
  readonly signer: PublicKey
  readonly chain: Chain | undefined
  /** The index of the highest link that the signer holds, or -1 if it is the root. */
  readonly rank: number
}

export const isStatement = (text: string): boolean => text.trimStart().startsWith(`${PREFIX}.`)

/**
 * Signs a revocation to send to a guard or a revocation service. It holds no secret, and carries the chain which shows
 * that its signer may make it.
 *
 * @throws {CapchainError} `not_yours` unless the signer is the link's holder, its issuer or an ancestor.
 * @example
 * ```js
 * const statement = await signRevocation(root, { token: holder.token, claim: 'scope:write' })
 * assert.ok(statement.startsWith('caprevoke1.'))
 * ```
 */
export async function signRevocation(signer: Signer, request: RevocationRequest): Promise<string> {
  if ('key' in request && request.key !== signer.publicKey) throw notYours('A key is revoked only by itself')
  if (!('key' in request) && request.token === undefined) throw invalidInput('Name a token or a key to revoke')
  const chain = request.token === undefined ? undefined : inspect(request.token)
  const revoked = 'key' in request ? {} : { link: chain?.leaf.id, claim: request.claim }
  const message = await signDraft(signer, draftMessage(REVOCATION, { signer: signer.publicKey, ...revoked }))
  const text = [PREFIX, ...(chain?.texts ?? []), message].join('.')
  readRevocation(text)
  return text
}

/** Throws unless the signer is the link's issuer, an ancestor or its holder, in a chain from a trusted root. */
export function verifyRevocation(text: string, trust: Trust, now: number): SignedRevocation {
  const statement = readRevocation(text)
  const root = rootOf(statement)
  if (!(now < (keysFor(trustedKeysOf(trust), 'root').get(root) as number))) {
    const suggestion = 'Add its trust.json where the revocation is checked: capchain key trust FILE'
    throw new CapchainError('untrusted_root', `The root key ${root} is not trusted`, suggestion)
  }
  readLinks(statement.chain?.texts ?? [], verifyLink)
  return statement
}

export const rootOf = ({ chain, signer }: SignedRevocation): PublicKey => chain?.root.signer ?? signer

/** Checks the statement's own signature, but not the signatures of its chain. */
export function readRevocation(text: string): SignedRevocation {
  const parts = afterPrefix(text, `${PREFIX}.`, STATEMENT_CHARACTERS, 'A revocation').split('.')
  const { signer, link, claim } = REVOCATION.verify(REVOCATION.envelope.open(parts.pop() as string))
  if (link === undefined && claim !== undefined) throw malformed('A revoked claim needs its link')
  const chain = parts.length > 0 ? inspect(joinToken('token', parts)) : undefined
  const entry = link === undefined ? ({ kind: 'key', target: signer } as const) : entryAt(chain, link, claim)
  return { entry, signer, chain, rank: chain ? rankIn(chain, signer) : -1 }
}

function entryAt(chain: Chain | undefined, link: string, claim: string | undefined): RevocationEntry {
  if (chain?.leaf.id !== link) throw malformed('The chain does not end in the link that is revoked')
  if (claim === undefined) return { kind: 'link', target: link, expires: chain.expires }
  // What a verifier would not take must never reach a list.
  assertRevocable(claim)
  return { kind: 'claim', target: link, claim, expires: chain.expires }
}

function rankIn(chain: Chain, signer: PublicKey): number {
  if (signer === chain.root.signer) return -1
  const rank = chain.links.findIndex(({ holder }) => holder === signer)
  if (rank >= 0) return rank
  throw notYours(`The key ${signer} is not that token's issuer, an ancestor or its holder`)
}

const notYours = (reason: string): CapchainError =>
  new CapchainError('not_yours', reason, 'Ask one who may, or the operator: capchain revoke')
