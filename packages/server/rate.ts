import { CapchainError } from '../core/errors.js'

/** Counts requests by address, one second at a time, so it holds no more than a second's addresses. */
export class RateLimit {
  readonly #perSecond: number
  readonly #counts = new Map<string, number>()
  #second = 0

  constructor(perSecond: number) {
    this.#perSecond = perSecond
  }

  admit(address: string, now: number): void {
    if (now !== this.#second) this.#counts.clear()
    this.#second = now
    const count = (this.#counts.get(address) ?? 0) + 1
    this.#counts.set(address, count)
    if (count <= this.#perSecond) return
    throw new CapchainError('rate_limited', `Over ${this.#perSecond} requests a second`, 'Try again in a second.')
  }
}
