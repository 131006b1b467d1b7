import canonicalize from 'canonicalize'
import { sha256Hex, toHex } from '../bytes.js'
import { verifySignature } from '../crypto/ed25519.js'
import { publicKeyBytes } from '../crypto/keys.js'
import { CapchainError, invalidInput, messageOf } from '../errors.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'
import type { Charge } from '../verify/ledger.js'
import type { Chain } from './chain.js'
import { Envelope } from './envelope.js'
import { Fields } from './fields.js'

export const PROOF = new Envelope('proof')
export const PROOF_LABELS = { audience: 3, issuedAt: 6, nonce: 7, link: -2, request: -3 } as const
export const PROOF_NONCE_BYTES = 16
const PROOF_LIFE_SECONDS = 60

/** SHA-256 of the JSON Canonicalization Scheme (RFC 8785), in hex, so the order of keys does not matter. */
export function hashRequest(request: unknown): string {
  try {
    return sha256Hex(canonicalize(request) as string)
  } catch (error) {
    throw invalidInput(`A request must be plain JSON: ${messageOf(error)}`)
  }
}

export const badProof = (reason: string, suggestion?: string): CapchainError =>
  new CapchainError('bad_proof', reason, suggestion)

/** Checks that the chain's holder signed this request for this audience just now. Returns the nonce, to be spent. */
export function verifyProof(
  text: string,
  chain: Chain,
  audience: string | undefined,
  request: unknown,
  now: number,
): Charge {
  const { payload, signed, signature } = PROOF.open(text)
  const { id, holder, agent } = chain.leaf
  if (!verifySignature(signature, signed, publicKeyBytes(holder)))
    throw badProof("The proof is not by the token's holder")
  const fields = new Fields(payload, PROOF_LABELS)
  const issuedAt = fields.count('issuedAt')
  const nonce = toHex(fields.bytes('nonce', PROOF_NONCE_BYTES))
  const [to, link, digest] = [fields.text('audience'), fields.bytes('link', 32), fields.bytes('request', 32)]
  fields.end()
  if (toHex(link) !== id) throw badProof('The proof is for another token')
  if (to !== audience) throw badProof(`The proof is for the audience ${to}, and this is ${audience ?? 'none'}`)
  if (toHex(digest) !== hashRequest(request)) throw badProof('The proof is for another request')
  const expires = issuedAt + PROOF_LIFE_SECONDS
  if (!(now < expires) || now + CLOCK_SKEW_SECONDS < issuedAt) {
    throw badProof(
      `A proof lives ${PROOF_LIFE_SECONDS} s, and this one is out of its time`,
      'Sign a new one; check both clocks.',
    )
  }
  return { kind: 'nonce', account: `${id}:${nonce}`, limit: 1, expires, agent }
}
