import type { Charge, Ledger } from '../core/verify/ledger.js'
import { Table } from './table.js'

export const LEDGER_TABLES = `
  CREATE TABLE accounts (account TEXT PRIMARY KEY, used INTEGER NOT NULL, expires INTEGER) WITHOUT ROWID;`

/** Budgets and nonces, shared by every process that opens the store. */
export class StoredLedger extends Table implements Ledger {
  used(account: string): number {
    return this.db.value('SELECT used FROM accounts WHERE account = ?', account) ?? 0
  }

  firstUsedUp(charges: readonly Charge[]): Charge | undefined {
    return charges.find(({ account, limit }) => this.used(account) >= limit)
  }

  spend(charges: readonly Charge[]): Charge | undefined {
    if (charges.length === 0) return undefined
    return this.db.transaction(() => {
      const spent = this.firstUsedUp(charges)
      if (spent) return spent
      // Two links of one call may share an account, which is still one use.
      for (const [account, expires] of new Map(charges.map((charge) => [charge.account, charge.expires]))) {
        // An account is kept for as long as any of its charges asks, and with no expiry for ever.
        const sql = `INSERT INTO accounts VALUES (?, 1, ?)
          ON CONFLICT (account) DO UPDATE SET used = used + 1, expires = max(expires, excluded.expires)`
        this.db.run(sql, account, Number.isFinite(expires) ? expires : undefined)
      }
      return undefined
    })
  }
}
