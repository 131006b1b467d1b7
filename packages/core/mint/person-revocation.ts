// A statement revokes a link. For a person, the root makes a link to itself that stands for their sign-ins, and revokes that.
import { type Signer, signWith } from '../crypto/keys.js'
import { type Clock, toSeconds } from '../duration.js'
import { CapchainError } from '../errors.js'
import type { Person } from '../format/link.js'
import type { RevocationEntry } from '../format/revocation-entry.js'
import { type SignedRevocation, signRevocation } from '../format/signed-revocation.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'
import { cutoffOf, entryForPerson, personEntry } from '../verify/person.js'
import { draftLink } from './mint.js'

const STAND_IN = /^person:([0-9a-f]{64})$/

/**
 * Signs the revocation of every token that acts for a person, whichever root issued it. Send it to a guard or a
 * revocation service that trusts this root. A later sign-in is not revoked.
 *
 * @example
 * ```js
 * const statement = await signPersonRevocation(root, { issuer: 'https://id.example.com', subject: '248289761001' })
 * assert.ok(statement.startsWith('caprevoke'))
 * ```
 */
export async function signPersonRevocation(
  root: Signer,
  person: Person,
  { clock = Date.now }: { readonly clock?: Clock | undefined } = {},
): Promise<string> {
  return signPersonEntry(root, entryForPerson(person, toSeconds(clock())))
}

export async function signPersonEntry(root: Signer, entry: RevocationEntry): Promise<string> {
  const [key, time] = [root.publicKey, cutoffOf(entry) as number]
  const terms = { agent: `person:${entry.target}`, holder: key, allow: [], deny: [], maxDepth: 0 }
  const draft = draftLink(undefined, key, { ...terms, notBefore: time, expires: time })
  return signRevocation(root, { token: draft.seal(await signWith(root, draft.toBeSigned)).token })
}

/** The statement with the person's entry, if its link stands for one. Its signatures must have been checked. */
export function withPersonEntry(statement: SignedRevocation, now: number): SignedRevocation {
  const { chain, entry } = statement
  if (entry.kind !== 'link' || chain?.links.length !== 1) return statement
  const { agent, holder, signer, notBefore } = chain.root
  const id = holder === signer ? STAND_IN.exec(agent)?.[1] : undefined
  if (id === undefined) return statement
  if (notBefore <= now + 2 * CLOCK_SKEW_SECONDS) return { ...statement, entry: personEntry(id, notBefore) }
  throw new CapchainError('not_yet_valid', 'That would revoke sign-ins that are still to come', 'Check both clocks.')
}
