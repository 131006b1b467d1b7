import type { Trust } from '../crypto/trust.js'
import { type Decision, refusalOf } from '../decision.js'
import { type Clock, toSeconds } from '../duration.js'
import { CapchainError, invalidInput, malformed } from '../errors.js'
import { accessOfHttp, type HttpRequest } from '../format/http-request.js'
import type { Context } from '../rules/claim.js'
import type { Attributes } from '../rules/condition.js'
import type { Access, Scope } from '../rules/rule.js'
import { refuseUnknownKeys } from '../rules/rule-text.js'
import { canonicalAccess, claimAccess } from '../rules/target.js'
import { Authenticator } from './authenticator.js'
import { decisionOf } from './explain.js'
import { type AsyncLedger, budgetsOf, type Charge, type Ledger, MemoryLedger, usedUp } from './ledger.js'
import { RevocationIndex, type RevocationSource, type Revocations } from './revocations.js'

/** Options of `new Verifier`. An unknown one is an error, so that a misspelling cannot turn a check off. */
export interface VerifierOptions {
  /** The root keys that a chain may start from. */
  readonly trust: Trust
  /** Required, so that it cannot be forgotten. */
  readonly revocations: Revocations
  /** This verifier's name. Presentations, and links with an audience, must name it. */
  readonly audience?: string | undefined
  /** Set this wherever callers come over a network. */
  readonly requirePresentation?: boolean | undefined
  /** Counts uses. Without one, a token with a budget is refused, and nonces are kept in this process. */
  readonly ledger?: Ledger | AsyncLedger | undefined
  readonly clock?: Clock | undefined
  /** Called before each decision is returned. If it throws, the call is refused. */
  readonly onDecision?: ((decision: Decision, request: AccessRequest) => void) | undefined
  /** Bounds the cache, by the characters of the tokens in it. */
  readonly cacheCharacters?: number | undefined
}

/** What is asked for: one access, one claim or one HTTP request. A presentation is signed over it. */
export type AccessRequest =
  | { readonly scope: Scope; readonly resource: string; readonly attributes?: Attributes | undefined }
  | { readonly claim: string }
  | HttpRequest

/** What the checking side knows of a call. It must never come from the caller. */
export interface Circumstances {
  readonly context?: Context | undefined
  /** `resource.*` and `environment.*` attributes, for rules with such conditions. */
  readonly facts?: Attributes | undefined
}

const OPTIONS = 'trust, revocations, audience, requirePresentation, ledger, clock, onDecision and cacheCharacters'

/** A decision that stands unless the ledger names a charge that is used up. */
interface Pending {
  readonly decision: Decision
  readonly spent: Charge | undefined | Promise<Charge | undefined>
}

/**
 * Decides offline, from public keys alone. It does no I/O and never throws for a bad token.
 *
 * @example
 * ```js
 * const root = generateKey()
 * const verifier = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet() })
 * const { credential } = await issue(root, { agent: 'coder', allow: ['write file:/srv/app/**'] })
 * assert.equal(verifier.check(credential, { scope: 'write', resource: 'file:/srv/app/a.ts' }).code, 'allowed')
 * assert.equal(verifier.check(credential, { scope: 'write', resource: 'file:/etc/passwd' }).code, 'not_granted')
 * ```
 */
export class Verifier {
  readonly #options: VerifierOptions
  readonly #authenticator: Authenticator
  readonly #ledger: Ledger | AsyncLedger

  constructor(options: VerifierOptions) {
    const { trust, revocations, ledger, cacheCharacters, ...rest } = options ?? {}
    const { audience, requirePresentation, clock, onDecision, ...unknown } = rest
    refuseUnknownKeys(unknown, OPTIONS)
    this.#options = options
    this.#authenticator = new Authenticator(trust, sourceOf(revocations), cacheCharacters)
    this.#ledger = ledger ?? new MemoryLedger()
  }

  /**
   * May the holder of this credential or presentation do this? An allowed call spends budgets and nonces.
   *
   * @param proof A credential or a presentation. A bare token is refused.
   * @example
   * ```js
   * const { credential } = await issue(root, { agent: 'worker', claims: ['capability:deploy', 'context:stage:test'] })
   * const request = { claim: 'capability:deploy' }
   * assert.equal(verifier.check(credential, request, { context: { stage: 'test' } }).code, 'allowed')
   * assert.equal(verifier.check(credential, request, { context: { stage: 'live' } }).code, 'wrong_context')
   * ```
   */
  check(proof: string, request: AccessRequest, circumstances?: Circumstances): Decision {
    const decision = orRefusal(() => {
      const { decision, spent } = this.#decide(proof, request, circumstances)
      assertSynchronous(spent, "The ledger's spend()", 'Use checkAsync().')
      return unlessSpent(decision, spent as Charge | undefined)
    })
    return this.#report(decision, request)
  }

  /**
   * As `check`, with a ledger that may answer later.
   *
   * @example
   * ```js
   * const counts = new MemoryLedger() // stands for a shared database
   * const ledger = { spend: async (charges, now) => counts.spend(charges, now) }
   * const shared = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), ledger })
   * const { credential } = await issue(root, { agent: 'trial', allow: ['read memory:*'], maxUses: 1 })
   * assert.equal((await shared.checkAsync(credential, { scope: 'read', resource: 'memory:notes' })).code, 'allowed')
   * ```
   */
  async checkAsync(proof: string, request: AccessRequest, circumstances?: Circumstances): Promise<Decision> {
    try {
      const { decision, spent } = this.#decide(proof, request, circumstances)
      return this.#report(unlessSpent(decision, await spent), request)
    } catch (error) {
      return this.#report(refusalOf(error), request)
    }
  }

  /**
   * Is this chain signed, trusted, in its time and not revoked? That says nothing of who sent it, so `authorized` here
   * means only that the chain is valid.
   *
   * @example
   * ```js
   * assert.equal(verifier.verify(holder.token).code, 'allowed')
   * assert.equal(verifier.check(holder.token, { scope: 'read', resource: 'memory:notes' }).code, 'bad_proof')
   * ```
   */
  verify(token: string): Decision {
    return orRefusal(() => {
      const { leaf, person } = this.#authenticator.verifyChain(token, this.#now()).chain
      return {
        authorized: true,
        code: 'allowed',
        reason: 'The chain is valid',
        agent: leaf.agent,
        person,
        link: leaf.id,
      }
    })
  }

  #decide(proof: string, request: AccessRequest, circumstances: Circumstances | undefined): Pending {
    const { audience, requirePresentation } = this.#options
    const now = this.#now()
    const { rights, nonce } = this.#authenticator.prove(proof, { audience, request, requirePresentation }, now)
    rights.assertApplies(circumstances?.context, audience)
    const access = accessOf(request, circumstances?.facts)
    const evaluation = rights.evaluate(canonicalAccess(access))
    const decision = decisionOf(evaluation, access, rights)
    return { decision, spent: decision.authorized ? this.#spend(budgetsOf(rights.chain), nonce, now) : undefined }
  }

  #spend(budgets: Charge[], nonce: Charge | undefined, now: number): Pending['spent'] {
    if (budgets.length === 0 && !nonce) return undefined
    if (budgets.length > 0 && !this.#options.ledger) {
      throw new CapchainError(
        'no_ledger',
        'The token has a budget, and this verifier cannot count uses',
        'Give it a ledger.',
      )
    }
    return this.#ledger.spend(nonce ? [nonce, ...budgets] : budgets, now)
  }

  #report(decision: Decision, request: AccessRequest): Decision {
    const { onDecision } = this.#options
    if (!onDecision) return decision
    return orRefusal(() => {
      onDecision(decision, request)
      return decision
    })
  }

  #now(): number {
    return toSeconds((this.#options.clock ?? Date.now)())
  }
}

function unlessSpent(decision: Decision, spent: Charge | undefined): Decision {
  if (spent) throw usedUp(spent)
  return decision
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
    assertFresh: (now) =>
      assertSynchronous(revocations.assertFresh?.(now), 'assertFresh()', 'Make that method synchronous.'),
  }
}

function assertSynchronous(result: unknown, method: string, remedy: string): void {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') return
  // The call is refused already, so a later rejection must not end the process.
  Promise.resolve(result).catch(() => {})
  throw invalidInput(`${method} returned a promise, and this check cannot wait`, remedy)
}

/** Only the known fields are taken, as the caller may have written the request. */
export function accessOf(request: AccessRequest, facts?: Attributes): Access {
  const given = typeof request === 'object' && request !== null ? request : {}
  if ('claim' in given === 'resource' in given) {
    if ('url' in given && !('claim' in given)) return { ...accessOfHttp(request as HttpRequest), facts }
    throw malformed('A request is one of { scope, resource }, { claim } and { method, url }')
  }
  const { scope, resource, attributes } = 'claim' in request ? claimAccess(request.claim) : (request as Access)
  return { scope, resource, attributes, facts }
}

function orRefusal(decide: () => Decision): Decision {
  try {
    return decide()
  } catch (error) {
    return refusalOf(error)
  }
}
