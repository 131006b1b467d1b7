import { generateKey, PrivateKey, type Signer } from '../crypto/keys.js'
import { type Clock, toSeconds } from '../duration.js'
import { invalidInput } from '../errors.js'
import { type Chain, inspect } from '../format/chain.js'
import { draftMessage, signDraft } from '../format/draft.js'
import { hashRequest, PROOF } from '../format/proof.js'
import { joinToken, splitToken } from '../format/token-text.js'
import { joinContexts } from '../rules/claim.js'
import { isLabelText } from '../values.js'
import { EffectiveRights, type UnverifiedRights } from '../verify/effective-rights.js'
import { RevocationSet } from '../verify/revocations.js'
import { draftLink, firstLacking, lacks } from './mint.js'
import { type LinkTerms, linkTermsOf, type RootTerms, type Terms } from './terms.js'

/** Options of `issue` and `Holder.from`. Tokens delegated from the holder use its clock too. */
export interface HolderOptions {
  readonly clock?: Clock | undefined
}

const NOTHING_REVOKED = new RevocationSet()

/**
 * A token, with the key that lets its agent use it and delegate from it. Logging one shows no secret.
 *
 * @example
 * ```js
 * const { credential } = await issue(root, { agent: 'lead', allow: ['read memory:*'] })
 * const lead = Holder.from(credential) // as the agent's own process would
 * assert.equal(lead.agent, 'lead')
 * ```
 */
export class Holder {
  /** The last link's id: what to revoke. */
  readonly id: string
  readonly agent: string
  readonly #chain: Chain
  readonly #signer: Signer | undefined
  readonly #clock: Clock

  constructor(chain: Chain, signer: Signer | undefined, { clock = Date.now }: HolderOptions = {}) {
    if (signer && signer.publicKey !== chain.leaf.holder) throw invalidInput("That key is not the token's holder key")
    this.id = chain.leaf.id
    this.agent = chain.leaf.agent
    this.#chain = chain
    this.#signer = signer
    this.#clock = clock
  }

  /**
   * Loads a credential, or a token with the key that it was minted for. It checks no signature.
   *
   * @throws {CapchainError} `invalid_input` if there is no key, or it is not the token's.
   * @example
   * ```js
   * const key = generateKey()
   * const { token } = await holder.delegate({ agent: 'remote', holder: key.publicKey })
   * assert.equal(Holder.from(token, { key }).agent, 'remote')
   * ```
   */
  static from(text: string, options: HolderOptions & { readonly key?: Signer | undefined } = {}): Holder {
    const { form, tail } = splitToken(text)
    const signer = options.key ?? (form === 'credential' ? new PrivateKey(tail as string) : undefined)
    if (!signer) throw invalidInput('A bare token has no key', 'Pass a credential, or the token with { key }.')
    return new Holder(inspect(text), signer, options)
  }

  get chain(): Chain {
    return this.#chain
  }

  /** Public: it authorises nothing by itself. */
  get token(): string {
    return this.#chain.token
  }

  /** Secret: the token and its key in one string. Keep it inside one trust boundary. */
  get credential(): string {
    const signer = this.signer
    if (signer instanceof PrivateKey) return joinToken('credential', this.#chain.texts, signer.exportSeed())
    throw invalidInput(`The key of ${this.agent} cannot be exported`, 'Use present().')
  }

  /** The holder's key. Throws if the token was minted for a public key alone. */
  get signer(): Signer {
    if (this.#signer) return this.#signer
    throw invalidInput(`${this.agent} keeps its own key`, 'Send it the token; it calls Holder.from(token, { key }).')
  }

  /** The earliest expiry of any link. */
  get expires(): Date {
    return new Date(this.#chain.expires * 1000)
  }

  /**
   * Mints a narrower token for a sub-agent. It never allows more than this one, nor lasts longer.
   *
   * @throws {CapchainError} `not_granted` for a rule that this holder plainly lacks; `too_deep` if it may not delegate.
   * @example
   * ```js
   * const reader = await holder.delegate({ agent: 'reader', allow: ['read memory:notes'], ttl: '10m' })
   * assert.equal(verifier.check(reader.credential, { scope: 'read', resource: 'memory:notes' }).code, 'allowed')
   * assert.equal(verifier.check(reader.credential, { scope: 'read', resource: 'memory:plans' }).code, 'not_granted')
   * ```
   */
  async delegate(terms: Terms): Promise<Holder> {
    return mint(this.signer, this.#chain, terms, this.#clock)
  }

  /**
   * Signs one request for one audience. The result may cross a network, lives 60 seconds and is accepted once.
   *
   * @example
   * ```js
   * const files = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), audience: 'files' })
   * const request = { scope: 'read', resource: 'memory:notes' }
   * const presentation = await holder.present({ audience: 'files', request })
   * assert.equal(files.check(presentation, request).code, 'allowed')
   * assert.equal(files.check(presentation, request).code, 'replayed')
   * ```
   */
  async present({ audience, request }: { readonly audience: string; readonly request: unknown }): Promise<string> {
    if (!isLabelText(audience)) throw invalidInput('A presentation needs an audience: the name of its verifier')
    const proof = { audience, issuedAt: toSeconds(this.#clock()), link: this.id, request: hashRequest(request) }
    return joinToken('presentation', this.#chain.texts, await signDraft(this.signer, draftMessage(PROOF, proof)))
  }
}

/**
 * Mints the first link of a chain, signed by a root key.
 *
 * @throws {CapchainError} `invalid_input` for a term that is unknown or of the wrong type.
 * @example
 * ```js
 * const root = generateKey()
 * const lead = await issue(root, { agent: 'lead', allow: ['read,write file:/srv/app/**'], ttl: '8h' })
 * assert.ok(lead.token.startsWith('cap1.'))
 * ```
 */
export function issue(root: Signer, terms: RootTerms, { clock = Date.now }: HolderOptions = {}): Promise<Holder> {
  return mint(root, undefined, terms, clock)
}

async function mint(signer: Signer, parent: Chain | undefined, terms: RootTerms, clock: Clock): Promise<Holder> {
  const { holder = generateKey() } = terms
  const now = toSeconds(clock())
  const linkTerms = linkTermsOf(terms, typeof holder === 'string' ? holder : holder?.publicKey, now)
  if (linkTerms.holder === signer.publicKey || parent?.links.some((link) => link.signer === linkTerms.holder)) {
    throw invalidInput('The holder needs a key of its own: with a key from above, it could use the wider token')
  }
  if (parent) assertUsableUnder(EffectiveRights.ofUnverified(parent, NOTHING_REVOKED, now), linkTerms)
  const chain = await signDraft(signer, draftLink(parent, signer.publicKey, linkTerms))
  return new Holder(chain, typeof holder === 'string' ? undefined : holder, { clock })
}

/** Fails early on terms that could never be used. Safety does not depend on it: the verifier asks every link. */
function assertUsableUnder(parent: UnverifiedRights, { allow, context, audience }: LinkTerms): void {
  const { leaf, links } = parent.chain
  const lacking = firstLacking(parent, allow)
  if (lacking) throw lacks(leaf.agent, lacking)
  if (context) joinContexts(...links.map((link) => link.context), context)
  const bound = audience && links.find((link) => (link.audience ?? audience) !== audience)
  if (bound) throw invalidInput(`The token of ${bound.agent} is only for ${bound.audience}`)
}
