import { CLOCK_SKEW_SECONDS } from '../core/limits.js'
import { budgetAccount } from './agents.js'
import { LOG_MEMORY_SECONDS } from './service-store.js'
import type { Store } from './store.js'

const DAY = 86_400
/** How long a link, and what was spent or revoked on it, is kept after it expires. */
const LINK_GRACE = DAY
/** How long an idle agent is kept. Hosts drop a session's transcript well before this. */
const AGENT_GRACE = 90 * DAY

/** Chains that expired by this time may have had revocations or spending forgotten. */
export const FORGOTTEN_UNTIL = 'forgotten-until'

/** Keeps the store from growing with age. Runs at most once an hour, and never on a tool call's path. */
export function prune(store: Store, now: number): void {
  const { db, settings } = store
  if (!settings.isHourlyTurn('pruned', now)) return
  db.transaction(() => {
    const expired = now - LINK_GRACE
    const heard = heardUntil(store)
    const forgotten = [
      pruneRevocations(store, now),
      db.dropExpired('accounts', expired),
      // A link that is no longer on record cannot be listed when its agent is revoked.
      db.dropExpired('links', Math.min(expired, heard)),
    ]
    settings.set(FORGOTTEN_UNTIL, Math.max(settings.get<number>(FORGOTTEN_UNTIL) ?? 0, ...forgotten))
    // The token is most of a grant's size, and is issued again if its agent comes back.
    const stale = "issued ->> 'expires' <= ? AND issued ->> 'token' != '' AND terms ->> 'imported' IS NULL"
    db.run(`UPDATE grants SET issued = json_set(issued, '$.token', '', '$.stamp', '') WHERE ${stale}`, expired)
    dropIdle(store, Math.min(now - AGENT_GRACE, heard))
  })
}

/** A link that outlived this time may have been revoked at the followed source, without this store knowing yet. */
export const heardUntil = ({ revocations }: Store): number =>
  (revocations.followed()?.issued ?? Number.POSITIVE_INFINITY) - CLOCK_SKEW_SECONDS

/** Returns the latest expiry that was forgotten. Only a store that has published a list has a name for its log. */
function pruneRevocations({ db, settings, revocations }: Store, now: number): number {
  db.run('UPDATE revocations SET proof = NULL WHERE expires <= ? AND proof IS NOT NULL', now - LINK_GRACE)
  return revocations.prune(now - (settings.get('log') === undefined ? LINK_GRACE : LOG_MEMORY_SECONDS))
}

/** A hierarchy goes as a whole. One with a revocation in it stays, so that resuming its session undoes nothing. */
function dropIdle({ db, agents }: Store, since: number): void {
  db.run('DELETE FROM grants WHERE deadline <= ?', since)
  const tops = db.all<{ id: string }>("SELECT id FROM agents WHERE parent IS NULL AND record ->> 'created' <= ?", since)
  const matters = `SELECT 1 FROM grants WHERE agent = ? AND (revoked OR revoked_claims != '[]'
    OR deadline IS NOT NULL OR issued ->> 'expires' > ?)`
  for (const top of tops) {
    const family = agents.subtree(top.id)
    if (family.some(({ id, state }) => state === 'revoked' || db.get(matters, id, since))) continue
    for (const agent of family) {
      db.run('DELETE FROM agents WHERE id = ?', agent.id)
      db.run('DELETE FROM grants WHERE agent = ?', agent.id)
      db.run('DELETE FROM accounts WHERE account = ?', budgetAccount(agent))
    }
    for (const table of ['spawns', 'arrivals']) db.run(`DELETE FROM ${table} WHERE session = ?`, family[0]?.session)
  }
}
