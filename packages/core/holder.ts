import { Authority } from './authority.js'
import { fromHex, randomBytes } from './bytes.js'
import { type Chain, inspect } from './chain.js'
import { type Context, joinContexts, rightsOfClaims } from './claim.js'
import { type Draft, draftMessage } from './draft.js'
import { type Clock, type Duration, parseDuration, toSeconds } from './duration.js'
import { invalidInput } from './errors.js'
import { isLabelText } from './fields.js'
import { generateKey, PrivateKey, type PublicKey, type Signer, signWith } from './keys.js'
import { draftLink, firstLacking, lacks, personalise } from './mint.js'
import { hashRequest, PROOF, PROOF_LABELS, PROOF_NONCE_BYTES } from './proof.js'
import { RevocationSet } from './revocations.js'
import { formatRule, parseRule, type RuleInput, refuseUnknownKeys } from './rule-text.js'
import { joinToken, splitToken } from './token-text.js'

/** What a new token gives, and to whom. What is not allowed here is refused. */
export interface Terms {
  readonly agent: string
  readonly allow?: readonly RuleInput[] | undefined
  readonly deny?: readonly RuleInput[] | undefined
  /** A flat list such as `scope:read`, `resource:memory:*`, `capability:agent_spawn`. */
  readonly claims?: readonly string[] | undefined
  /** One hour by default, and never past the parent's expiry. */
  readonly ttl?: Duration | undefined
  readonly role?: string | undefined
  readonly task?: string | undefined
  readonly context?: Context | undefined
  /** The only verifier that accepts the token. */
  readonly audience?: string | undefined
  /** Allowed calls, shared with everything below. */
  readonly maxUses?: number | undefined
  /** How many levels of delegation may follow. */
  readonly maxDepth?: number | undefined
  /** The new holder's own key, or just its public half. By default a new key is made. */
  readonly holder?: PublicKey | Signer | undefined
}

export interface HolderOptions {
  readonly clock?: Clock | undefined
}

export const DEFAULT_TTL = '1h'
const NOTHING_REVOKED = new RevocationSet()

/** A token, with the key that lets its agent use it and delegate from it. Logging one shows no secret. */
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

  /** From a credential, or from a token and the key that it was minted for. */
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

  get signer(): Signer {
    if (this.#signer) return this.#signer
    throw invalidInput(`${this.agent} keeps its own key`, 'Send it the token; it calls Holder.from(token, { key }).')
  }

  get expires(): Date {
    return new Date(this.#chain.expires * 1000)
  }

  /** Mints a narrower token for a sub-agent. Throws if it names a rule that this holder plainly lacks. */
  async delegate(terms: Terms): Promise<Holder> {
    return mint(this.signer, this.#chain, terms, this.#clock)
  }

  /** Signs one request for one audience. The result may cross a network, and is accepted once. */
  async present({ audience, request }: { readonly audience: string; readonly request: unknown }): Promise<string> {
    const draft = draftPresentation(this.#chain, audience, request, toSeconds(this.#clock()))
    return draft.seal(await signWith(this.signer, draft.toBeSigned))
  }
}

/** Mints the first link of a chain, signed by a root key. */
export function issue(root: Signer, terms: Terms, { clock = Date.now }: HolderOptions = {}): Promise<Holder> {
  return mint(root, undefined, terms, clock)
}

async function mint(signer: Signer, parent: Chain | undefined, terms: Terms, clock: Clock): Promise<Holder> {
  const { agent, allow = [], deny = [], claims = [], ttl = DEFAULT_TTL, holder = generateKey(), ...rest } = terms
  const { role, task, context, audience, maxUses, maxDepth, ...unknown } = rest
  refuseUnknownKeys(
    unknown,
    'agent, allow, deny, claims, ttl, role, task, context, audience, maxUses, maxDepth, holder',
  )
  if (![allow, deny, claims].every(Array.isArray)) throw invalidInput('"allow", "deny" and "claims" are lists')
  if (!isLabelText(agent)) throw invalidInput('"agent" must be text of 1 to 256 characters, on one line')
  const claimed = rightsOfClaims(claims)
  const allowed = personalise([...allow.map(parseRule), ...claimed.allow], agent, task)
  const denied = personalise(deny.map(parseRule), agent, task)
  for (const rule of [...allowed, ...denied]) {
    if (rule.kind !== 'file' || [...rule.patterns, ...(rule.except ?? [])].every((path) => path[0] === '/')) continue
    throw invalidInput(
      `"${formatRule(rule)}" has a relative path`,
      'Outside a workspace, write it like file:/srv/app/**.',
    )
  }
  const now = toSeconds(clock())
  const lacking = parent && firstLacking(Authority.of(parent, NOTHING_REVOKED, now), allowed)
  if (lacking) throw lacks(parent.leaf.agent, lacking)
  const draft = draftLink(parent, signer.publicKey, {
    agent,
    holder: typeof holder === 'string' ? holder : holder.publicKey,
    allow: allowed,
    deny: denied,
    notBefore: now,
    expires: now + parseDuration(ttl),
    role: role ?? claimed.roles[0],
    task,
    audience,
    context: context || claims.length > 0 ? joinContexts(context, claimed.context) : undefined,
    maxDepth,
    maxUses,
  })
  const chain = draft.seal(await signWith(signer, draft.toBeSigned))
  return new Holder(chain, typeof holder === 'string' ? undefined : holder, { clock })
}

function draftPresentation(chain: Chain, audience: string, request: unknown, now: number): Draft<string> {
  if (!isLabelText(audience)) throw invalidInput('A presentation needs an audience: the name of its verifier')
  const { toBeSigned, seal } = draftMessage(PROOF, PROOF_LABELS, {
    audience,
    issuedAt: now,
    nonce: randomBytes(PROOF_NONCE_BYTES),
    link: fromHex(chain.leaf.id),
    request: fromHex(hashRequest(request)),
  })
  return { toBeSigned, seal: (signature) => joinToken('presentation', chain.texts, seal(signature)) }
}
