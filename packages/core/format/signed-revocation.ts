import { fromHex, toBase64Url, toHex } from '../bytes.js'
import { verifySignature } from '../crypto/ed25519.js'
import { type PublicKey, publicKeyBytes, type Signer, signWith } from '../crypto/keys.js'
import { keysFor, type Trust, trustedKeysOf } from '../crypto/trust.js'
import { CapchainError, invalidInput, malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import { RevocationSet } from '../verify/revocations.js'
import { type Chain, inspect, readLinks } from './chain.js'
import { draftMessage } from './draft.js'
import { Envelope } from './envelope.js'
import { Fields } from './fields.js'
import { verifyLink } from './link.js'
import type { RevocationEntry } from './revocation-entry.js'
import { joinToken } from './token-text.js'

const STATEMENT = new Envelope('revocation')
/** With no `link`, the signer revokes its own key. There is no way to name another's. */
const LABELS = { signer: -2, link: -3, claim: -4 } as const
const PREFIX = 'caprevoke1'
const CLAIM_CHARACTERS = 2 * LIMITS.patternCharacters
export const STATEMENT_CHARACTERS = 2 * LIMITS.tokenCharacters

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

/** A revocation that can travel: it carries the chain which shows that its signer may make it. It holds no secret. */
export async function signRevocation(signer: Signer, request: RevocationRequest): Promise<string> {
  if ('key' in request && request.key !== signer.publicKey) throw notYours('A key is revoked only by itself')
  if (!('key' in request) && request.token === undefined) throw invalidInput('Name a token or a key to revoke')
  const chain = request.token === undefined ? undefined : inspect(request.token)
  const { toBeSigned, seal } = draftMessage(STATEMENT, LABELS, {
    signer: publicKeyBytes(signer.publicKey),
    link: 'key' in request || !chain ? undefined : fromHex(chain.leaf.id),
    claim: 'key' in request ? undefined : request.claim,
  })
  const text = [PREFIX, ...(chain?.texts ?? []), seal(await signWith(signer, toBeSigned))].join('.')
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

/** Checks the statement's own signature, and takes its chain at its word. */
export function readRevocation(text: string): SignedRevocation {
  if (typeof text !== 'string' || text.length > STATEMENT_CHARACTERS || !isStatement(text)) {
    throw malformed(`A revocation starts with ${PREFIX}. and is at most ${STATEMENT_CHARACTERS} characters`)
  }
  const parts = text.replace(/\s+/g, '').split('.').slice(1)
  const { payload, signed, signature } = STATEMENT.open(parts.pop() as string)
  const fields = new Fields(payload, LABELS)
  const signerBytes = fields.bytes('signer', 32)
  const link = fields.has('link') ? toHex(fields.bytes('link', 32)) : undefined
  const claim = link && fields.has('claim') ? fields.take('claim', isClaimText, 'one short line') : undefined
  fields.end()
  if (!verifySignature(signature, signed, signerBytes)) {
    throw new CapchainError('bad_signature', "The revocation's signature is wrong")
  }
  const signer = toBase64Url(signerBytes)
  const chain = parts.length > 0 ? inspect(joinToken('token', parts)) : undefined
  const entry = link === undefined ? ({ kind: 'key', target: signer } as const) : entryAt(chain, link, claim)
  return { entry, signer, chain, rank: chain ? rankIn(chain, signer) : -1 }
}

function entryAt(chain: Chain | undefined, link: string, claim: string | undefined): RevocationEntry {
  if (chain?.leaf.id !== link) throw malformed('The chain does not end in the link that is revoked')
  if (claim === undefined) return { kind: 'link', target: link, expires: chain.expires }
  // What a verifier would not take must never reach a list.
  new RevocationSet().addClaim(link, claim)
  return { kind: 'claim', target: link, claim, expires: chain.expires }
}

function rankIn(chain: Chain, signer: PublicKey): number {
  if (signer === chain.root.signer) return -1
  const rank = chain.links.findIndex(({ holder }) => holder === signer)
  if (rank >= 0) return rank
  throw notYours(`The key ${signer} is not that token's issuer, an ancestor or its holder`)
}

const isClaimText = (value: unknown): value is string =>
  typeof value === 'string' && value.length <= CLAIM_CHARACTERS && !/\p{Cc}/u.test(value)

const notYours = (reason: string): CapchainError =>
  new CapchainError('not_yours', reason, 'Ask one who may, or the operator: capchain revoke')
