import { fromBase64Url, toBase64Url } from '../bytes.js'
import { expandSeed } from '../crypto/ed25519.js'
import type { PublicKey } from '../crypto/keys.js'
import { keysFor, type Trust, trustedKeysOf } from '../crypto/trust.js'
import { LinkError } from '../decision.js'
import { Chain, readLinks } from '../format/chain.js'
import { type Link, verifyLink } from '../format/link.js'
import { badProof, verifyProof } from '../format/proof.js'
import { PREFIXES, splitToken } from '../format/token-text.js'
import { TextCache } from './cache.js'
import { EffectiveRights, revoked } from './effective-rights.js'
import type { Charge } from './ledger.js'
import type { RevocationSource } from './revocations.js'

/** A chain whose every signature was checked, from a trusted root down. Only the authenticator can make one. */
class VerifiedChain extends Chain {
  /** A private member stops the compiler from taking a plain `Chain` for this type. */
  declare protected readonly verified: true
}

export type { VerifiedChain }

/** A caller that has shown that it holds its chain's last key. */
interface Proven {
  readonly rights: EffectiveRights
  /** A presentation's nonce. It must be spent with the call, or the presentation could be replayed. */
  readonly nonce?: Charge | undefined
}

/** What a presentation must have been signed for. */
interface Challenge {
  readonly audience: string | undefined
  readonly request: unknown
  /** Refuses credentials, which must never cross a network. */
  readonly requirePresentation?: boolean | undefined
}

const DEFAULT_CACHE_CHARACTERS = 2_000_000

/** Establishes who is calling. Signatures are cached; trust, expiry and revocation are checked on every call. */
export class Authenticator {
  readonly #roots: ReadonlyMap<PublicKey, number>
  readonly #revocations: RevocationSource
  readonly #links: TextCache<Link>
  /** Kept apart from `#credentials`, because a hit there counts as proof that the caller has the key. */
  readonly #tokens: TextCache<VerifiedChain>
  readonly #credentials: TextCache<VerifiedChain>
  /** By all of a presentation but its proof, which is checked every time. */
  readonly #presenters: TextCache<VerifiedChain>

  constructor(trust: Trust, revocations: RevocationSource, cacheCharacters = DEFAULT_CACHE_CHARACTERS) {
    this.#roots = keysFor(trustedKeysOf(trust), 'root')
    this.#revocations = revocations
    this.#links = new TextCache(cacheCharacters / 2)
    this.#tokens = new TextCache(cacheCharacters / 8, sizeOf)
    this.#credentials = new TextCache((cacheCharacters * 3) / 8)
    this.#presenters = new TextCache(cacheCharacters / 2, sizeOf)
  }

  /** Checks the chain of a token, credential or presentation. This proves nothing about who sent it. */
  verifyChain(text: string, now: number): EffectiveRights {
    const known = this.#tokens.get(text)
    if (known) return this.#rightsOf(known, now)
    const { form, links, tail } = splitToken(text)
    const chain = this.#read(links)
    if (form === 'credential') assertHolds(tail as string, chain)
    this.#tokens.set(text, chain)
    return this.#rightsOf(chain, now)
  }

  prove(text: string, challenge: Challenge, now: number): Proven {
    const known = challenge.requirePresentation ? undefined : this.#credentials.get(text)
    if (known) return { rights: this.#rightsOf(known, now) }
    const [head, proof] = splitProof(text)
    const presenter = this.#presenters.get(head)
    if (presenter) return this.#presented(presenter, proof, challenge, now)
    const { form, links, tail } = splitToken(text)
    if (tail === undefined) {
      throw badProof(
        "A bare token authorises nothing, as a child's token holds it too",
        'Send a credential or a presentation.',
      )
    }
    if (form === 'credential' && challenge.requirePresentation) {
      throw badProof('A credential is a secret and is not accepted here', 'Send a presentation.')
    }
    const chain = this.#read(links)
    if (form === 'presentation') {
      const proven = this.#presented(chain, tail, challenge, now)
      if (head) this.#presenters.set(head, chain)
      return proven
    }
    assertHolds(tail, chain)
    this.#credentials.set(text, chain)
    return { rights: this.#rightsOf(chain, now) }
  }

  /** How many links, tokens and credentials are cached. */
  get cached(): number {
    return this.#links.size + this.#tokens.size + this.#credentials.size
  }

  #presented(chain: VerifiedChain, proof: string, { audience, request }: Challenge, now: number): Proven {
    const nonce = verifyProof(proof, chain, audience, request, now)
    return { rights: this.#rightsOf(chain, now), nonce }
  }

  #read(texts: readonly string[]): VerifiedChain {
    const fresh: [string, Link][] = []
    const links = readLinks(texts, (text, above) => {
      const known = this.#links.get(text)
      if (known) return known
      const link = verifyLink(text, above)
      fresh.push([text, link])
      if (!above && !this.#roots.has(link.signer)) throw untrusted(link)
      return link
    })
    const chain = new VerifiedChain(links, texts)
    // Only now, so that nobody without a valid chain can push others out of the cache.
    for (const [text, link] of fresh) this.#links.set(text, link)
    return chain
  }

  #rightsOf(chain: VerifiedChain, now: number): EffectiveRights {
    const { root } = chain
    if (now < (this.#roots.get(root.signer) as number)) return EffectiveRights.of(chain, this.#revocations, now)
    // Trust in a compromised key ends too, and the refusal must not suggest trusting it again.
    throw this.#revocations.hasKey(root.signer) ? revoked(root, 'The root key') : untrusted(root)
  }
}

/** Packed links are far longer than their text. */
const sizeOf = (key: string, { texts }: VerifiedChain): number =>
  Math.max(
    key.length,
    texts.reduce((sum, text) => sum + text.length, 0),
  )

/** A text up to its last part, and that part. Both are empty unless it is a presentation with a tidy proof. */
function splitProof(text: string): [head: string, proof: string] {
  const cut = typeof text === 'string' && text.startsWith(PREFIXES.presentation) ? text.lastIndexOf('.') + 1 : 0
  const proof = cut > 0 ? text.slice(cut) : ''
  return /^[\w-]{1,2048}$/.test(proof) ? [text.slice(0, cut), proof] : ['', '']
}

function assertHolds(seedText: string, { leaf }: Chain): void {
  const seed = fromBase64Url(seedText)
  if (seed?.length === 32 && toBase64Url(expandSeed(seed).publicKey) === leaf.holder) return
  throw badProof("The credential's key is not the key of its last link")
}

const untrusted = ({ signer, id }: Link): LinkError =>
  new LinkError(
    'untrusted_root',
    `The root key ${signer} is not trusted here`,
    id,
    'Add its trust.json: capchain key trust FILE',
  )
