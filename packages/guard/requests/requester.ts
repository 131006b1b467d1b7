import { errorOf } from '../../core/decision.js'
import { type Clock, type Duration, parseDuration, toSeconds } from '../../core/duration.js'
import type { CapchainError } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { hashRequest } from '../../core/format/proof.js'
import { signRevocation } from '../../core/format/signed-revocation.js'
import { Holder } from '../../core/mint/holder.js'
import { type Ask, signAccessRequest } from './message.js'
import type { Answer } from './request.js'

/** Carries a signed message to `guard.answer`, in this process or any other, and brings back what that returns. */
export type Transport = (message: string) => Promise<Answer>

/** A guarded tool, or a stand-in that carries the call to one. */
export interface Callable<Input = never, Output = unknown> {
  readonly name: string
  readonly audience: string
  call(presentation: string, input: Input): Promise<Output>
}

/** How long a request may wait for approval. */
export interface RequestOptions {
  /** How long to keep asking while the request waits for approval. By default it throws `approval_pending` at once. */
  readonly wait?: Duration | undefined
}

interface RequesterOptions {
  readonly clock?: Clock | undefined
  /** A local check for revocation. Without one, a token is reused until a tool refuses it. */
  readonly isRevoked?: ((link: string) => boolean) | undefined
}

const POLL_MS = 1000
/** A token with less time left could end between being handed out and being used. */
const MARGIN_MS = 1000
const ENDED_CODES = ['expired', 'revoked', 'budget_spent', 'untrusted_root']

/**
 * Asks a superior for tokens. It needs no workspace: only a token, its key, and a way to reach the superior.
 *
 * @example
 * ```js
 * const worker = await lead.spawn({ agent: 'worker' })
 * lead.onRequest(() => ({ ttl: '1m' }))
 * const requester = new Requester(await worker.holder(), (message) => guard.answer(message))
 * const lease = await requester.request({ allow: ['read memory:notes'] })
 * assert.deepEqual(lease.granted, ['read memory:notes'])
 * await lease.release()
 * ```
 */
export class Requester {
  readonly #channel: Channel
  readonly #entries = new Map<string, LeaseEntry>()

  constructor(holder: Holder | (() => Promise<Holder>), send: Transport, options: RequesterOptions = {}) {
    const { clock = Date.now, isRevoked = () => false } = options
    this.#channel = { holder: holder instanceof Holder ? async () => holder : holder, send, clock, isRevoked }
  }

  /** A live token for this request: one that it has already, or else a new one. Throws the superior's refusal. */
  async request(ask: Ask, { wait }: RequestOptions = {}): Promise<Lease> {
    const key = hashRequest({ ...ask, purpose: undefined })
    for (const [other, entry] of this.#entries) if (!entry.isLive()) this.#entries.delete(other)
    const known = this.#entries.get(key)
    if (known) return new Lease(known)
    const asked = new LeaseEntry(this.#channel, ask, await obtain(this.#channel, ask, wait))
    // Two requests can be given one token, which must then not be released while either uses it.
    const entry = [...this.#entries.values()].find((other) => other.holder.id === asked.holder.id) ?? asked
    this.#entries.set(key, entry)
    return new Lease(entry)
  }
}

interface Channel {
  readonly holder: () => Promise<Holder>
  readonly send: Transport
  readonly clock: Clock
  readonly isRevoked: (link: string) => boolean
}

interface Obtained {
  readonly holder: Holder
  readonly answer: Answer
}

async function obtain(channel: Channel, ask: Ask, wait?: Duration, renews?: string): Promise<Obtained> {
  const { clock } = channel
  for (let waitMs = wait === undefined ? 0 : parseDuration(wait) * 1000; ; waitMs -= POLL_MS) {
    const own = await channel.holder()
    const answer = await channel.send(await signAccessRequest(own, ask, toSeconds(clock()), renews))
    if (answer.authorized) return { answer, holder: new Holder(inspect(answer.token as string), own.signer, { clock }) }
    if (answer.code !== 'approval_pending' || waitMs <= 0) throw errorOf(answer)
    await new Promise((resolve) => setTimeout(resolve, POLL_MS))
  }
}

/** One token, shared by every lease on it. */
class LeaseEntry {
  readonly channel: Channel
  readonly ask: Ask
  holder: Holder
  answer: Answer
  users = 0
  isOver = false

  constructor(channel: Channel, ask: Ask, { holder, answer }: Obtained) {
    this.channel = channel
    this.ask = ask
    this.holder = holder
    this.answer = answer
  }

  isLive(): boolean {
    const { clock, isRevoked } = this.channel
    const { expires, chain } = this.holder
    return !this.isOver && clock() + MARGIN_MS < expires.getTime() && !chain.links.some(({ id }) => isRevoked(id))
  }
}

/** The use of a token that was asked for. Release it when the work is done, or hold it with `await using`. */
export class Lease {
  readonly #entry: LeaseEntry
  #isReleased = false

  constructor(entry: LeaseEntry) {
    this.#entry = entry
    entry.users++
  }

  /** The token, with its key. */
  get holder(): Holder {
    return this.#entry.holder
  }

  get granted(): readonly string[] {
    return this.#entry.answer.granted ?? []
  }

  /** The parts of the request that were not given in full. */
  get cut(): readonly string[] {
    return this.#entry.answer.cut ?? []
  }

  /** Who decided, and for how long. */
  get reason(): string {
    return this.#entry.answer.reason
  }

  /** Signs this one call, and makes it. Throws the tool's refusal. */
  async call<Input, Output>(tool: Callable<Input, Output>, input: NoInfer<Input>): Promise<Output> {
    const { holder } = this
    const presentation = await holder.present({ audience: tool.audience, request: { tool: tool.name, input } })
    try {
      return await tool.call(presentation, input)
    } catch (error) {
      const hasEnded = ENDED_CODES.includes((error as CapchainError | undefined)?.code as string)
      if (hasEnded && holder === this.holder) this.#entry.isOver = true
      throw error
    }
  }

  /** Trades the token for a fresh one, if the superior still agrees. Spent uses stay spent. */
  async renew({ wait }: RequestOptions = {}): Promise<void> {
    const entry = this.#entry
    Object.assign(entry, await obtain(entry.channel, entry.ask, wait, entry.holder.id), { isOver: false })
  }

  /** Revokes the token, once no other lease of this requester uses it. */
  async release(): Promise<void> {
    const entry = this.#entry
    if (!this.#isReleased) entry.users--
    this.#isReleased = true
    const { signer, token, expires } = entry.holder
    if (entry.users > 0 || expires.getTime() <= entry.channel.clock()) return
    entry.isOver = true
    const answer = await entry.channel.send(await signRevocation(signer, { token }))
    if (!answer.authorized) throw errorOf(answer)
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release()
  }
}
