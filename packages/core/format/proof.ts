import canonicalize from 'canonicalize'
import { sha256Hex } from '../bytes.js'
import { CapchainError, invalidInput, messageOf } from '../errors.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'
import type { Charge } from '../verify/ledger.js'
import type { Chain } from './chain.js'
import { count, hex, nonce, text } from './fields.js'
import { defineSignedMessage, isSignedBy } from './signed-message.js'

export const PROOF = defineSignedMessage('proof', {
  audience: text(3),
  issuedAt: count(6),
  nonce: nonce(7, 16),
  link: hex(-2),
  request: hex(-3),
})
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
  const opened = PROOF.envelope.open(text)
  const { id, holder, agent } = chain.leaf
  if (!isSignedBy(opened, holder)) throw badProof("The proof is not by the token's holder")
  const { audience: to, issuedAt, nonce, link, request: digest } = PROOF.read(opened)
  if (link !== id) throw badProof('The proof is for another token')
  if (to !== audience) throw badProof(`The proof is for the audience ${to}, and this is ${audience ?? 'none'}`)
  if (digest !== hashRequest(request)) throw badProof('The proof is for another request')
  const expires = issuedAt + PROOF_LIFE_SECONDS
  if (!(now < expires) || now + CLOCK_SKEW_SECONDS < issuedAt) {
    throw badProof(
      `A proof lives ${PROOF_LIFE_SECONDS} s, and this one is out of its time`,
      'Sign a new one; check both clocks.',
    )
  }
  return { kind: 'nonce', account: `${id}:${nonce}`, limit: 1, expires, agent }
}
