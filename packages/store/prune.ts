import { CLOCK_SKEW_SECONDS } from '../core/limits.js'
import { budgetAccount } from './agents.js'
import { DAY, type Horizon, moveHorizon } from './horizon.js'
import { LOG_MEMORY_SECONDS } from './service-store.js'
import type { Store } from './store.js'

/** How long an idle agent is kept. Hosts drop a session's transcript well before this. */
const AGENT_GRACE = 90 * DAY

/** The setting that holds the latest expiry of a link whose revocation or spending may have been forgotten. */
export const FORGOTTEN_UNTIL = 'forgotten-until'

export const forgottenUntil = ({ settings }: Store): number => settings.get<number>(FORGOTTEN_UNTIL) ?? 0

export function noteForgotten(store: Store, expiry: number): void {
  store.db.transaction(() => expiry > forgottenUntil(store) && store.settings.set(FORGOTTEN_UNTIL, expiry))
}

/** A time that has passed even if the clock is wrong. */
export const horizonOf = ({ settings }: Store): number => settings.get<Horizon>('horizon')?.time ?? 0

/** Keeps the store from growing with age. Runs at most once an hour, and never on a tool call's path. */
export function prune(store: Store, now: number): void {
  const { db, settings } = store
  if (!settings.isHourlyTurn('pruned', now)) return
  db.transaction(() => {
    const earliest = db.value(`SELECT min(expires) FROM (
      SELECT expires FROM revocations UNION ALL SELECT expires FROM accounts UNION ALL SELECT expires FROM links)`)
    const horizon = moveHorizon(settings.get<Horizon>('horizon'), now, earliest)
    settings.set('horizon', horizon)
    const { time } = horizon
    dropIdle(store, Math.min(time - AGENT_GRACE, heardUntil(store)))
    const forgotten = [pruneRevocations(store, time), db.dropExpired('accounts', time), pruneLinks(store, time)]
    noteForgotten(store, Math.max(...forgotten))
  })
}

/** A link that outlived this time may have been revoked at the followed source, without this store knowing yet. */
export const heardUntil = ({ revocations }: Store): number =>
  (revocations.followed()?.issued ?? Number.POSITIVE_INFINITY) - CLOCK_SKEW_SECONDS

/** Returns the latest expiry that was forgotten. Only a store that has published a list has a name for its log. */
function pruneRevocations({ db, settings, revocations }: Store, time: number): number {
  // A lapsed link may have been renewed elsewhere, so its revocation is still worth sending.
  const isToSend = "delivery IS 'queued' AND EXISTS (SELECT 1 FROM followed)"
  db.run(`UPDATE revocations SET proof = NULL WHERE expires <= ? AND proof IS NOT NULL AND NOT (${isToSend})`, time)
  return revocations.prune(settings.get('log') === undefined ? time : time - LOG_MEMORY_SECONDS)
}

/** An old link's id stays while its grant can be renewed, so that revoking the link still ends the grant. */
function pruneLinks({ db }: Store, time: number): number {
  const old = "FROM links WHERE expires <= ? AND text != ''"
  const latest = db.value(`SELECT max(expires) ${old}`, time) ?? 0
  db.run(`REPLACE INTO links SELECT id, grant_id, NULL, expires, '[]', '' ${old}`, time)
  const renewable = 'SELECT id FROM grants WHERE NOT revoked AND (deadline IS NULL OR deadline > ?)'
  db.run(`DELETE FROM links WHERE text = '' AND grant_id NOT IN (${renewable})`, time)
  // The token is most of a grant's size, and is issued again if its agent comes back.
  const stale = "issued ->> 'expires' <= ? AND issued ->> 'token' != '' AND terms ->> 'imported' IS NULL"
  db.run(`UPDATE grants SET issued = json_set(issued, '$.token', '', '$.stamp', '') WHERE ${stale}`, time)
  return latest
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
      // A person's budget outlasts their agents.
      if (!agent.signIn?.account) db.run('DELETE FROM accounts WHERE account = ?', budgetAccount(agent))
    }
    for (const table of ['spawns', 'arrivals']) db.run(`DELETE FROM ${table} WHERE session = ?`, family[0]?.session)
  }
}
