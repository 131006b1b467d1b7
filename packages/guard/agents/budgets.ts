import type { Chain } from '../../core/format/chain.js'
import { budgetOf, budgetsOf, type Charge } from '../../core/verify/ledger.js'
import type { Workspace } from '../workspace/workspace.js'

/** What one use of a chain spends. In this workspace's own ledger, a link that was issued here spends from its record. */
export function chargesOf({ store, sharedLedger }: Workspace, chain: Chain): Charge[] {
  if (sharedLedger) return budgetsOf(chain)
  return chain.links.flatMap((link) => {
    if (link.maxUses === undefined) return []
    const charge = budgetOf(link, link.maxUses)
    const lasting = store.grants.link(link.id)?.budgets
    return lasting?.length
      ? lasting.map((budget) => ({ ...charge, ...budget, expires: Number.POSITIVE_INFINITY }))
      : [charge]
  })
}
