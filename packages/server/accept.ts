import { CapchainError } from '../core/errors.js'
import { rootOf, type SignedRevocation } from '../core/format/signed-revocation.js'
import { LIMITS } from '../core/limits.js'
import type { Charge } from '../core/verify/ledger.js'
import type { ServiceStore } from '../store/service-store.js'

/** A revoked key stays on the list for ever, so a holder may add fewer of those. */
const KEYS_SHARE = 1 / 40

/** Lists a verified statement. Returns false if that changes nothing. */
export async function accept(
  store: ServiceStore,
  statement: SignedRevocation,
  quota: number,
  now: number,
): Promise<boolean> {
  const { entry, chain } = statement
  const root = rootOf(statement)
  const known = await store.lookUp([root, entry.target])
  if (known.some(({ kind, target, claim }) => kind === entry.kind && target === entry.target && claim === entry.claim))
    return false
  // A dead chain is under no quota, so it may add nothing. Its links need no entry anyway.
  const isRootRevoked = known.some(({ target }) => target === root)
  if (isRootRevoked || (entry.target !== root && chain && chain.expires <= now)) {
    if (entry.kind !== 'key') return false
    throw new CapchainError(isRootRevoked ? 'revoked' : 'expired', 'The token that shows the key is no longer valid')
  }
  try {
    return await store.add(statement, quotasOf(statement, quota))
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
function quotasOf({ entry, chain, rank }: SignedRevocation, quota: number): Charge[] {
  const [pool, own] = entry.kind === 'key' ? ['keys', Math.ceil(quota * KEYS_SHARE)] : ['links', quota]
  return (chain?.links.slice(0, rank + 1) ?? []).flatMap(({ id, expires, agent }, depth) => {
    if (depth === rank && entry.kind === 'link' && entry.target === id) return []
    const [whose, limit] = depth === rank ? ['by', own] : ['below', 2 * own * (LIMITS.links - depth)]
    return [{ kind: 'budget', account: `${pool}-${whose}:${id}`, limit, expires, agent }]
  })
}
