import type { RevocationEntry } from '../core/format/revocation-entry.js'
import type { SignedRevocation } from '../core/format/signed-revocation.js'
import { type Charge, usedUp } from '../core/verify/ledger.js'
import type { Workspace } from '../guard/doors.js'
import { revokeEntry } from '../guard/operator.js'
import { StoredLog } from '../store/revocation-log.js'
import type { ServiceStore } from '../store/service-store.js'

/** The service on SQLite. Its list is the workspace's own, so `capchain revoke` there is published as well. */
export class WorkspaceStore extends StoredLog implements ServiceStore {
  readonly #workspace: Workspace

  constructor(workspace: Workspace) {
    super(workspace.store)
    this.#workspace = workspace
  }

  add({ entry, signer, chain }: SignedRevocation, quotas: readonly Charge[]): boolean {
    return this.#workspace.store.db.transaction(() => {
      if (this.find(entry)) return false
      const spent = this.#workspace.store.ledger.spend(quotas)
      if (spent) throw usedUp(spent)
      revokeEntry(this.#workspace, entry, `Revoked at the service by the key ${signer}`, chain?.token)
      return true
    })
  }

  lookUp(targets: readonly string[]): RevocationEntry[] {
    return targets.flatMap((target) => this.at(target))
  }
}
