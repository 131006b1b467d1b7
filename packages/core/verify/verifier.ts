import type { Trust } from '../crypto/trust.js'
import { type Decision, refusalOf } from '../decision.js'
import { type Clock, toSeconds } from '../duration.js'
import { CapchainError, invalidInput, malformed } from '../errors.js'
import type { Context } from '../rules/claim.js'
import type { Attributes } from '../rules/condition.js'
import type { Access, Scope } from '../rules/rule.js'
import { refuseUnknownKeys } from '../rules/rule-text.js'
import { canonicalAccess, claimAccess } from '../rules/target.js'
import { Authenticator } from './authenticator.js'
import { decisionOf } from './explain.js'
import { budgetsOf, type Charge, type Ledger, MemoryLedger, usedUp } from './ledger.js'
import { RevocationIndex, type RevocationSource, type Revocations } from './revocations.js'

export interface VerifierOptions {
  readonly trust: Trust
  /** Required, so that it cannot be forgotten. */
  readonly revocations: Revocations
  /** This verifier's name. Presentations, and links with an audience, must name it. */
  readonly audience?: string | undefined
  /** Set this wherever callers come over a network. */
  readonly requirePresentation?: boolean | undefined
  /** Counts uses. Without one, a token with a budget is refused, and nonces are kept in this process. */
  readonly ledger?: Ledger | undefined
  readonly clock?: Clock | undefined
  /** Called before each decision is returned. If it throws, the call is refused. */
  readonly onDecision?: ((decision: Decision, request: AccessRequest) => void) | undefined
  /** Bounds the cache, by the characters of the tokens in it. */
  readonly cacheCharacters?: number | undefined
}

/** One access, or one plain name. This is what a presentation is signed over. */
export type AccessRequest =
  | { readonly scope: Scope; readonly resource: string; readonly attributes?: Attributes | undefined }
  | { readonly claim: string }

/** What the checking side knows of a call. It must never come from the caller. */
export interface Circumstances {
  readonly context?: Context | undefined
  /** `resource.*` and `environment.*` attributes, for rules with such conditions. */
  readonly facts?: Attributes | undefined
}

/** Decides offline, from public keys alone. It does no I/O and never throws for a bad token. */
export class Verifier {
  readonly #options: VerifierOptions
  readonly #authenticator: Authenticator
  readonly #ledger: Ledger

  constructor(options: VerifierOptions) {
    const {
      trust,
      revocations,
      audience,
      requirePresentation,
      ledger,
      clock,
      onDecision,
      cacheCharacters,
      ...unknown
    } = options ?? {}
    refuseUnknownKeys(
      unknown,
      'trust, revocations, audience, requirePresentation, ledger, clock, onDecision, cacheCharacters',
    )
    this.#options = options
    this.#authenticator = new Authenticator(trust, sourceOf(revocations), cacheCharacters)
    this.#ledger = ledger ?? new MemoryLedger()
  }

  /** May the holder of this credential or presentation do this? An allowed call spends budgets and nonces. */
  check(proof: string, request: AccessRequest, circumstances?: Circumstances): Decision {
    const decision = orRefusal(() => this.#decide(proof, request, circumstances))
    const { onDecision } = this.#options
    if (!onDecision) return decision
    return orRefusal(() => {
      onDecision(decision, request)
      return decision
    })
  }

  /** Is this chain signed, trusted, in its time and not revoked? That says nothing of who sent it. */
  verify(token: string): Decision {
    return orRefusal(() => {
      const { agent, id } = this.#authenticator.verifyChain(token, this.#now()).chain.leaf
      return { authorized: true, code: 'allowed', reason: 'The chain is valid', agent, link: id }
    })
  }

  #decide(proof: string, request: AccessRequest, circumstances: Circumstances | undefined): Decision {
    const { audience, requirePresentation } = this.#options
    const now = this.#now()
    const { rights, nonce } = this.#authenticator.prove(proof, { audience, request, requirePresentation }, now)
    rights.assertApplies(circumstances?.context, audience)
    const access = accessOf(request, circumstances?.facts)
    const evaluation = rights.evaluate(canonicalAccess(access))
    if (evaluation.code === 'allowed') this.#spend(budgetsOf(rights.chain), nonce, now)
    return decisionOf(evaluation, access, rights)
  }

  #spend(budgets: Charge[], nonce: Charge | undefined, now: number): void {
    if (budgets.length === 0 && !nonce) return
    if (budgets.length > 0 && !this.#options.ledger) {
      throw new CapchainError(
        'no_ledger',
        'The token has a budget, and this verifier cannot count uses',
        'Give it a ledger.',
      )
    }
    const spent = this.#ledger.spend(nonce ? [nonce, ...budgets] : budgets, now)
    assertSynchronous(spent, "The ledger's spend()")
    if (spent) throw usedUp(spent)
  }

  #now(): number {
    return toSeconds((this.#options.clock ?? Date.now)())
  }
}

/** A program's own object may leave out `assertFresh`. */
function sourceOf(revocations: Revocations): RevocationSource {
  if (typeof revocations?.hasLink !== 'function') {
    throw invalidInput('A verifier needs revocations', 'Pass new RevocationSet() if there are none yet.')
  }
  if (revocations instanceof RevocationIndex) return revocations
  return {
    hasLink: (id) => revocations.hasLink(id),
    hasKey: (key) => revocations.hasKey(key),
    claimsAt: (id) => revocations.claimsAt(id),
    assertFresh: (now) => assertSynchronous(revocations.assertFresh?.(now), 'assertFresh()'),
  }
}

function assertSynchronous(result: unknown, method: string): void {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') return
  // The call is refused already, so a later rejection must not end the process.
  Promise.resolve(result).catch(() => {})
  throw invalidInput(`${method} returned a promise, and a verifier cannot wait`, 'Make that method synchronous.')
}

/** Only the known fields are taken, as the caller may have written the request. */
function accessOf(request: AccessRequest, facts: Attributes | undefined): Access {
  if (typeof request !== 'object' || request === null || 'claim' in request === 'resource' in request) {
    throw malformed('A request is either { scope, resource } or { claim }')
  }
  const { scope, resource, attributes } = 'claim' in request ? claimAccess(request.claim) : request
  return { scope, resource, attributes, facts }
}

function orRefusal(decide: () => Decision): Decision {
  try {
    return decide()
  } catch (error) {
    return refusalOf(error)
  }
}
