import { type Clock, toSeconds } from '../../core/duration.js'
import { inspect } from '../../core/format/chain.js'
import { Holder } from '../../core/mint/holder.js'
import { signAccessRequest } from './message.js'
import type { Transport } from './requester.js'

/** How soon it asks again for a renewal that has not come. */
const RETRY_MS = { least: 1000, most: 60_000 }
const PATIENCE_MS = 2000

/**
 * For a worker in another process: gives its token, and past half of that token's life fetches the one that
 * `guard.renew` made. A worker cannot make its own token last longer. If no newer one comes, it keeps the one it has.
 *
 * @example
 * const call = signedFetch(renewing(Holder.from(token, { key }), (message) => askCoordinator(message)))
 */
export function renewing(
  first: Holder,
  send: Transport,
  { clock = Date.now }: { readonly clock?: Clock } = {},
): () => Promise<Holder> {
  const halfLifeOf = ({ chain }: Holder): number => 500 * (chain.leaf.notBefore + chain.expires)
  let [holder, askAt] = [first, halfLifeOf(first)]
  let asking: Promise<void> | undefined

  async function fetchLatest(): Promise<void> {
    const { token } = await send(await signAccessRequest(holder, {}, toSeconds(clock()), holder.id))
    const latest = token === undefined ? holder : new Holder(inspect(token), holder.signer, { clock })
    if (latest.chain.expires >= holder.chain.expires) holder = latest
  }

  return async () => {
    if (clock() < askAt) return holder
    asking ??= Promise.race([fetchLatest(), patience()])
      .catch(() => {})
      .then(() => {
        const wait = Math.min(Math.max((holder.expires.getTime() - clock()) / 2, RETRY_MS.least), RETRY_MS.most)
        askAt = Math.max(halfLifeOf(holder), clock() + wait)
        asking = undefined
      })
    await asking
    return holder
  }
}

/** A coordinator that hangs must not hold up a token that is still good. */
const patience = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, PATIENCE_MS).unref())
