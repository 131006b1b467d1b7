import { CapchainError } from '../core/errors.js'
import { rootOf, type SignedRevocation } from '../core/format/signed-revocation.js'
import { LIMITS } from '../core/limits.js'
import type { Charge } from '../core/verify/ledger.js'
import { cutoffOf } from '../core/verify/person.js'
import { LOG_MEMORY_SECONDS, type ServiceStore } from '../store/service-store.js'

/** A revoked key stays on the list for ever, so a holder may add fewer of those. */
const KEYS_SHARE = 1 / 40

/** Lists a verified statement. Returns false if that changes nothing. */
export async function accept(
  store: ServiceStore,
  statement: SignedRevocation,
  quota: number,
  now: number,
): Promise<boolean> {
  const { entry } = statement
  const root = rootOf(statement)
  const known = await store.lookUp([root, entry.target])
  if (known.some(({ kind, target, claim }) => kind === entry.kind && target === entry.target && claim === entry.claim))
    return false
  // A revoked root ends every chain under it for good, and is under no quota.
  if (known.some(({ target }) => target === root)) {
    if (cutoffOf(entry) !== undefined) throw new CapchainError('revoked', 'The root that signed this was revoked')
    if (entry.kind !== 'key') return false
    throw new CapchainError('revoked', 'The token that shows the key is no longer valid')
  }
  // A link that has expired may have been renewed. Its entry is kept from now, so that its issuer hears of it.
  const expires = entry.expires && Math.max(entry.expires, now)
  try {
    return await store.add({ ...statement, entry: { ...entry, expires } }, quotasOf(statement, quota, now))
  } catch (error) {
    if (!(error instanceof CapchainError && error.code === 'budget_spent')) throw error
    const suggestion = 'Revoke a link further up instead, which covers all below it.'
    throw new CapchainError('quota_spent', 'This holder, or its part of the tree, has revoked too much', suggestion)
  }
}

/**
 * A holder can mint children without end, so each link above the signer is charged too. Those limits shrink with
 * depth by more than one holder's quota: no subtree can use up what its siblings share, nor anything of its ancestors'
 * own. A holder can always give up its own link, and the root is not limited.
 */
function quotasOf({ entry, chain, rank }: SignedRevocation, quota: number, now: number): Charge[] {
  const [pool, own] = entry.kind === 'key' ? ['keys', Math.ceil(quota * KEYS_SHARE)] : ['links', quota]
  return (chain?.links.slice(0, rank + 1) ?? []).flatMap(({ id, expires, agent }, depth) => {
    if (depth === rank && entry.kind === 'link' && entry.target === id) return []
    const [whose, limit] = depth === rank ? ['by', own] : ['below', 2 * own * (LIMITS.links - depth)]
    // An expired link can still revoke, so the count lasts as long as the entries that it counts.
    const kept = pool === 'keys' ? Number.POSITIVE_INFINITY : Math.max(expires, now) + LOG_MEMORY_SECONDS
    return [{ kind: 'budget', account: `${pool}-${whose}:${id}`, limit, expires: kept, agent }]
  })
}
