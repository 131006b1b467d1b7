import { type PublicKey, publicKeyBytes } from '../crypto/keys.js'
import { toSeconds } from '../duration.js'
import { invalidInput } from '../errors.js'
import type { Person } from '../format/link.js'
import type { RevocationEntry } from '../format/revocation-entry.js'
import { assertRevocable } from '../rules/revoked-claim.js'
import { entryForPerson } from './person.js'

/** What the verifier asks on every call. The answers are local: a decision never waits on the network. */
export interface Revocations {
  hasLink(id: string): boolean
  hasKey(key: PublicKey): boolean
  /** The claims, or rules, that were revoked at this link. It is also asked with the id of a chain's person. */
  claimsAt(id: string): readonly string[] | undefined
  /** Throws `stale_revocations` if the answers are too old to rely on at `now` (seconds). */
  assertFresh?(now: number): void
}

/** What capchain's own code reads revocations from, so that none of it can leave out the check for freshness. */
export type RevocationSource = Required<Revocations>

export const isLinkId = (text: string): boolean => /^[0-9a-f]{64}$/.test(text)

/** A `Set` is the faster, and a `LinkTable` the smaller. */
interface LinkIds {
  has(id: string): boolean
  add(id: string, expires: number | undefined, forgetUntil: number): unknown
}

/** Revocations in memory. A subclass says how it is filled, and when it is too old. */
export abstract class RevocationIndex implements RevocationSource {
  readonly #links: LinkIds
  readonly #keys = new Set<PublicKey>()
  readonly #claims = new Map<string, { readonly claims: readonly string[]; readonly expires: number }>()
  #sweepClaimsAt = 1024

  constructor(links: LinkIds) {
    this.#links = links
  }

  abstract assertFresh(now: number): void

  hasLink(id: string): boolean {
    return this.#links.has(id)
  }

  hasKey(key: PublicKey): boolean {
    return this.#keys.has(key)
  }

  claimsAt(id: string): readonly string[] | undefined {
    return this.#claims.get(id)?.claims
  }

  /** Adds a well-formed entry. To make room, it may drop the entries whose links expired by `forgetUntil`. */
  protected apply({ kind, target, claim, expires }: RevocationEntry, forgetUntil = 0): this {
    if (kind === 'key') this.#keys.add(target)
    else if (kind === 'claim') this.#addClaim(target, claim as string, expires ?? Number.POSITIVE_INFINITY, forgetUntil)
    else this.#links.add(target, expires, forgetUntil)
    return this
  }

  #addClaim(link: string, claim: string, expires: number, forgetUntil: number): void {
    const known = this.#claims.get(link) ?? { claims: [], expires }
    const claims = known.claims.includes(claim) ? known.claims : [...known.claims, claim]
    this.#claims.set(link, { claims, expires: Math.max(expires, known.expires) })
    if (this.#claims.size < this.#sweepClaimsAt) return
    for (const [id, held] of this.#claims) if (held.expires <= forgetUntil) this.#claims.delete(id)
    this.#sweepClaimsAt = Math.max(1024, 2 * this.#claims.size)
  }
}

/**
 * Revocations that the program adds by hand. Nothing can be taken out again.
 *
 * @example
 * ```js
 * const revocations = new RevocationSet()
 * const verifier = new Verifier({ trust: [root.publicKey], revocations })
 * const below = await holder.delegate({ agent: 'below' })
 * revocations.add(holder.id)
 * assert.equal(verifier.verify(below.token).code, 'revoked')
 * ```
 */
export class RevocationSet extends RevocationIndex {
  constructor() {
    super(new Set<string>())
  }

  /** Revokes a link, and so everything below it. */
  add(id: string): this {
    return this.apply({ kind: 'link', target: checkedId(id) })
  }

  /** Takes one claim from a link and from everything below it, and leaves the others. */
  addClaim(id: string, claim: string): this {
    assertRevocable(claim)
    return this.apply({ kind: 'claim', target: checkedId(id), claim })
  }

  /** Revokes every link that this key signed or holds. */
  addKey(key: PublicKey): this {
    publicKeyBytes(key)
    return this.apply({ kind: 'key', target: key })
  }

  /** Revokes every chain that acts for a person, from a sign-in up to 30 s after `time`. */
  addPerson(person: Person, time = new Date()): this {
    if (!(time instanceof Date && time.getTime() >= 0)) throw invalidInput('"time" must be a Date')
    return this.apply(entryForPerson(person, toSeconds(time.getTime())))
  }

  /** It follows no list, so it is never out of date. */
  assertFresh(_now: number): void {}
}

/** A mistyped id would revoke nothing, silently. */
function checkedId(id: string): string {
  if (typeof id === 'string' && isLinkId(id)) return id
  throw invalidInput('A link id is 64 lower-case hex digits', 'Pass holder.id, or inspect(token).leaf.id.')
}
