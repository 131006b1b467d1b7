import type { Charge } from '../core/verify/ledger.js'

/** A store on a full disk still answers reads, so a health check spends this: one new row a second at most. */
export const healthCharge = (now: number): Charge => ({
  kind: 'budget',
  account: `health:${now}`,
  limit: Number.MAX_SAFE_INTEGER,
  expires: now,
  agent: 'the health check',
})
