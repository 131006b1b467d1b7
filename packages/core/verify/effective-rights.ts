import { LinkError } from '../decision.js'
import { formatTime } from '../duration.js'
import type { Chain } from '../format/chain.js'
import type { Link, Person } from '../format/link.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'
import type { Context } from '../rules/claim.js'
import { kindOf } from '../rules/kinds/index.js'
import { LinkRule } from '../rules/link-rule.js'
import { effectOfRevoking } from '../rules/revoked-claim.js'
import { bindVariables, type Rule, SCOPE_BITS, type Scope } from '../rules/rule.js'
import type { CanonicalAccess } from '../rules/target.js'
import type { VerifiedChain } from './authenticator.js'
import { revokedUntil } from './person.js'
import type { RevocationSource } from './revocations.js'

/** What one chain says of one access, and which link and rule said so. */
export interface Evaluation {
  readonly code: 'allowed' | 'not_granted' | 'denied_by_rule' | 'revoked'
  readonly link: Link
  /** The deciding rule or, for `revoked`, the revoked claim. */
  readonly rule?: string | undefined
}

interface RevokedClaim {
  readonly link: Link
  readonly claim: string
  readonly deny: readonly LinkRule[]
  readonly capability: string | undefined
}

/** What a chain says that it allows. The compiler does not accept this where a decision needs `EffectiveRights`. */
export type UnverifiedRights = EffectiveRights<Chain>

/** What a chain allows at one moment: the intersection of its links, less what was revoked. */
export class EffectiveRights<Links extends Chain = VerifiedChain> {
  readonly chain: Links
  readonly #revoked: readonly RevokedClaim[]

  private constructor(chain: Links, revoked: readonly RevokedClaim[]) {
    this.chain = chain
    this.#revoked = revoked
  }

  /** Throws if any link is revoked or out of its time. `now` is in seconds. */
  static of(chain: VerifiedChain, revocations: RevocationSource, now: number): EffectiveRights {
    return EffectiveRights.ofUnverified(chain, revocations, now) as EffectiveRights
  }

  /** For issuing under a chain, or explaining one. Never for deciding whether its holder may do something. */
  static ofUnverified(chain: Chain, revocations: RevocationSource, now: number): UnverifiedRights {
    if (revocations.hasKey(chain.root.signer)) throw revoked(chain.root, 'The root key')
    const { person, notBefore: signedIn } = chain.root
    if (person && signedIn <= (revokedUntil(revocations, person) ?? -1)) {
      throw revoked(chain.root, `The person ${person.subject}`)
    }
    const claims: RevokedClaim[] = []
    for (const link of chain.links) {
      if (revocations.hasLink(link.id)) throw revoked(link, `The token of ${link.agent}`)
      if (revocations.hasKey(link.holder)) throw revoked(link, `The key of ${link.agent}`)
      for (const claim of revocations.claimsAt(link.id) ?? []) {
        const { deny, capability, wholeLink } = effectOfRevoking(claim)
        if (wholeLink) throw revoked(link, `The claim ${claim} of ${link.agent}`)
        const rules = bindVariables(deny, link.agent, link.task).map((rule) => new LinkRule(rule))
        claims.push({ link, claim, deny: rules, capability })
      }
    }
    // Last, so that a revocation which is known is never reported as something that may pass.
    revocations.assertFresh(now)
    for (const link of chain.links) assertInTime(link, now)
    return new EffectiveRights<Chain>(chain, claims)
  }

  get person(): Person | undefined {
    return this.chain.person
  }

  get hasRevokedClaims(): boolean {
    return this.#revoked.length > 0
  }

  /** Every link is asked, so a link built by hand can narrow but never widen. Deny beats allow. */
  evaluate(target: CanonicalAccess): Evaluation {
    const forbidden = this.forbid(target)
    if (forbidden?.code === 'denied_by_rule') return forbidden
    let evaluation: Evaluation | undefined
    // From the leaf up, so that a refusal names the nearest link that lacks the right.
    for (let index = this.chain.links.length - 1; index >= 0; index--) {
      const own = this.#ask(this.chain.links[index] as Link, target)
      if (own.code !== 'allowed') return own
      evaluation ??= own
    }
    return forbidden ?? (evaluation as Evaluation)
  }

  /** The deny or revoked claim that forbids an access, whether or not anything grants it. */
  forbid(target: CanonicalAccess, counts: (rule: Rule) => boolean = always): Evaluation | undefined {
    for (const link of this.chain.links) {
      for (const rule of link.deny) {
        const pattern = rule.denies(target)
        if (pattern >= 0 && counts(rule)) return { code: 'denied_by_rule', link, rule: rule.text(pattern) }
      }
    }
    for (const { link, claim, deny } of this.#revoked) {
      const takes = (rule: LinkRule): boolean =>
        rule.kind === '*' ? (rule.scopes & target.bit) !== 0 : rule.denies(target) >= 0
      if (deny.some((rule) => takes(rule) && counts(rule))) return { code: 'revoked', link, rule: claim }
    }
    return undefined
  }

  /** Every rule that may forbid some resource of this scope and kind, revoked claims included. */
  denies(scope: Scope, kind: string): LinkRule[] {
    const rules = [...this.chain.links, ...this.#revoked].flatMap(({ deny }) => deny)
    return rules.filter((rule) => rule.scopes & SCOPE_BITS[scope] && (rule.kind === kind || rule.kind === '*'))
  }

  /** Whether every link grants every resource of this scope and kind, denies aside. */
  grantsAll(scope: Scope, kind: string): boolean {
    const { everything } = kindOf(kind)
    const isBlanket = (rule: LinkRule): boolean =>
      rule.concerns({ bit: SCOPE_BITS[scope], kind }) &&
      rule.patterns.includes(everything) &&
      !rule.except &&
      !rule.where
    return this.chain.links.every((link) => link.allow.some((rule) => isBlanket(rule) && !this.#takenWith(rule)))
  }

  /** Throws unless the checking side states the same value for each context key, and is each link's audience. */
  assertApplies(context: Context | undefined, audience: string | undefined): void {
    for (const link of this.chain.links) {
      if (link.audience !== undefined && link.audience !== audience) {
        throw new LinkError('wrong_audience', `The token of ${link.agent} is only for ${link.audience}`, link.id)
      }
      for (const [key, value] of link.context ? Object.entries(link.context) : []) {
        if (context && Object.hasOwn(context, key) && context[key] === value) continue
        const reason = `The token of ${link.agent} holds only in the context ${key}:${value}`
        throw new LinkError('wrong_context', reason, link.id, `State that context, as with --context ${key}:${value}.`)
      }
    }
  }

  #ask(link: Link, target: CanonicalAccess): Evaluation {
    let taken: RevokedClaim | undefined
    for (const rule of link.allow) {
      const pattern = rule.allows(target)
      if (pattern < 0) continue
      const revocation = this.#takenWith(rule)
      if (!revocation) return { code: 'allowed', link, rule: rule.text(pattern) }
      taken = revocation
    }
    return taken ? { code: 'revoked', link: taken.link, rule: taken.claim } : { code: 'not_granted', link }
  }

  #takenWith({ capability }: Rule): RevokedClaim | undefined {
    return capability === undefined ? undefined : this.#revoked.find((revoked) => revoked.capability === capability)
  }
}

const always = (): boolean => true

export const revoked = (link: Link, what: string): LinkError =>
  new LinkError('revoked', `${what} was revoked`, link.id, 'Stop, and report this. A revocation is final.')

function assertInTime(link: Link, now: number): void {
  // Written so that a clock which gives NaN refuses.
  if (!(now < link.expires)) {
    const reason = `The token of ${link.agent} expired at ${formatTime(link.expires)}`
    throw new LinkError('expired', reason, link.id, 'Ask its issuer for a new one.')
  }
  if (now + CLOCK_SKEW_SECONDS < link.notBefore) {
    const reason = `The token of ${link.agent} is not valid before ${formatTime(link.notBefore)}`
    throw new LinkError('not_yet_valid', reason, link.id, "Check this machine's clock.")
  }
}
