import type { Workspace } from './workspace.js'

/** Throws unless calls could be decided. A store on a full disk still answers reads, so this writes: a row a second at most. */
export async function assertHealthy(workspace: Workspace): Promise<void> {
  const now = workspace.now()
  const limit = Number.MAX_SAFE_INTEGER
  const charge = { kind: 'budget', account: `health:${now}`, limit, expires: now, agent: 'the health check' } as const
  workspace.authenticator()
  workspace.store.db.quickTransaction(() => workspace.store.ledger.spend([charge]))
  await workspace.shared?.transaction({ charges: [charge], targets: [] }, ({ ledger }) => ledger.spend([charge]))
}
