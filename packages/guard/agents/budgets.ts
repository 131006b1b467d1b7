import type { Chain } from '../../core/format/chain.js'
import { budgetOf, budgetsOf, type Charge } from '../../core/verify/ledger.js'
import { budgetAccount } from '../../store/agents.js'
import { type Budget, roleGrantOf } from '../../store/grants.js'
import type { Workspace } from '../workspace/workspace.js'
import { issuedChain, type ResolvedGrant } from './grants.js'

/** What one use of a chain spends. In this workspace's own ledger, a link that was issued here spends from its record. */
export function chargesOf(workspace: Workspace, chain: Chain): Charge[] {
  const { store, shared } = workspace
  if (shared) return budgetsOf(chain)
  return chain.links.flatMap((link) => {
    if (link.maxUses === undefined) return []
    const charge = budgetOf(link, link.maxUses)
    const lasting = store.grants.link(link.id)?.budgets
    return lasting?.length
      ? lasting.map((budget) => ({ ...charge, ...budget, expires: Number.POSITIVE_INFINITY }))
      : [charge]
  })
}

/** The accounts of one grant's own link. They outlast it, so that renewal refills nothing. */
export function budgetsOfGrant({ agent, grant }: ResolvedGrant): Budget[] {
  const budgets = [
    { account: budgetAccount(agent), limit: agent.maxUses },
    { account: `grant:${roleGrantOf(grant) ?? grant.id}`, limit: grant.terms.maxUses },
  ]
  return budgets.filter((budget): budget is Budget => budget.limit !== undefined)
}

export interface CallsLeft {
  readonly limit: number
  readonly left: number
}

/** How many calls these grants can pay for together, with the budgets above them. Absent if there is no limit. */
export function callsLeft(workspace: Workspace, grants: readonly ResolvedGrant[]): CallsLeft | undefined {
  const budgetsUpFrom = (resolved: ResolvedGrant): Budget[] =>
    resolved.grant.terms.imported
      ? chargesOf(workspace, issuedChain(resolved.issued))
      : [...budgetsOfGrant(resolved), ...(resolved.parent ? budgetsUpFrom(resolved.parent) : [])]
  const tokens = grants.map(budgetsUpFrom)
  if (tokens.length === 0 || tokens.some(({ length }) => length === 0)) return undefined
  return { limit: usesOf(tokens, () => 0), left: usesOf(tokens, (account) => workspace.store.ledger.used(account)) }
}

/** Uses up each token in turn, as tokens may share an account. */
function usesOf(tokens: readonly (readonly Budget[])[], usedOf: (account: string) => number): number {
  const used = new Map(tokens.flat().map(({ account }) => [account, usedOf(account)]))
  let total = 0
  for (const budgets of tokens) {
    const uses = Math.max(0, Math.min(...budgets.map(({ account, limit }) => limit - (used.get(account) ?? 0))))
    for (const account of new Set(budgets.map((budget) => budget.account)))
      used.set(account, (used.get(account) ?? 0) + uses)
    total += uses
  }
  return total
}
