import { CapchainError } from '../errors.js'
import type { Chain } from '../format/chain.js'
import type { Link, Person } from '../format/link.js'
import { personId } from './person.js'

/** One use of something that may be used `limit` times: a link's budget, or a presentation's nonce. */
export interface Charge {
  readonly kind: 'budget' | 'nonce'
  /** The key of the counter. */
  readonly account: string
  readonly limit: number
  /** Seconds since 1970 after which the account can be forgotten. */
  readonly expires: number
  /** Whose it is, for the refusal. */
  readonly agent: string
}

/** Counts the uses of budgets and nonces. Verifiers that share an audience must share one. */
export interface Ledger {
  /** Spends all of the charges or none. Returns the first that is used up, if any. */
  spend(charges: readonly Charge[], now: number): Charge | undefined
}

/** A ledger that several machines share, for `Verifier.checkAsync`. */
export interface AsyncLedger {
  spend(charges: readonly Charge[], now: number): Promise<Charge | undefined>
}

/** A budget belongs to its link, so the whole subtree shares it and delegating refills nothing. */
export function budgetsOf(chain: Chain): Charge[] {
  const charges: Charge[] = []
  for (const link of chain.links) if (link.maxUses !== undefined) charges.push(budgetOf(link, link.maxUses))
  return charges
}

/**
 * A named account is keyed by the holder's key too, so that nobody can spend another holder's budget by naming it.
 * It never expires, as its link may be renewed at any time.
 */
export function budgetOf({ id, holder, account, person, expires, agent }: Link, limit: number): Charge {
  if (account === undefined) return { kind: 'budget', account: id, limit, expires, agent }
  const named = person ? personAccount(person, account) : `${holder}:${account}`
  return { kind: 'budget', account: named, limit, expires: Number.POSITIVE_INFINITY, agent }
}

/** Only a root can name a person, so their account needs no holder's key, and a new key refills nothing. */
export const personAccount = (person: Person, account: string): string => `${personId(person)}:${account}`

export const usedUp = ({ kind, agent, limit }: Charge): CapchainError =>
  kind === 'nonce'
    ? new CapchainError('replayed', 'This presentation was used before', 'Sign a new one for each call.')
    : new CapchainError(
        'budget_spent',
        `The ${limit} uses of ${agent} are spent`,
        'Stop, and report what is left to do.',
      )

/**
 * A ledger for one process. Its counts are lost on exit; a guard keeps them in its store.
 *
 * @example
 * ```js
 * const counting = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), ledger: new MemoryLedger() })
 * const { credential } = await issue(root, { agent: 'trial', allow: ['read memory:*'], maxUses: 1 })
 * const request = { scope: 'read', resource: 'memory:notes' }
 * assert.equal(counting.check(credential, request).code, 'allowed')
 * assert.equal(counting.check(credential, request).code, 'budget_spent')
 * ```
 */
export class MemoryLedger implements Ledger {
  readonly #accounts = new Map<string, { used: number; expires: number }>()
  #sweepAt = 1024
  /** Accounts that expired by this time may have been dropped. They count as spent, in case the clock steps back. */
  #forgottenUntil = 0

  spend(charges: readonly Charge[], now: number): Charge | undefined {
    const usedOf = ({ account, expires, limit }: Charge): number =>
      this.#accounts.get(account)?.used ?? (expires <= this.#forgottenUntil ? limit : 0)
    const spent = charges.find((charge) => usedOf(charge) >= charge.limit)
    if (spent) return spent
    for (const charge of charges)
      this.#accounts.set(charge.account, { used: usedOf(charge) + 1, expires: charge.expires })
    if (this.#accounts.size >= this.#sweepAt) this.#sweep(now)
    return undefined
  }

  #sweep(now: number): void {
    for (const [account, { expires }] of this.#accounts) {
      if (expires > now) continue
      this.#accounts.delete(account)
      this.#forgottenUntil = Math.max(this.#forgottenUntil, expires)
    }
    this.#sweepAt = Math.max(1024, 2 * this.#accounts.size)
  }
}
