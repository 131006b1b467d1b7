import fs from 'node:fs'
import { sha256Hex } from '../../core/bytes.js'
import type { Charge } from '../../core/verify/ledger.js'
import type { Workspace } from '../../guard/doors.js'
import { userPolicyOf } from '../../guard/doors.js'
import type { Scope } from '../common/host.js'

const KEPT_SECONDS = 600

/**
 * With the hook installed in several places, a host sends the same event to each and heeds any one's refusal. The first
 * to get here answers it. Settings cannot tell this beforehand, as a session may load only some of them.
 */
export function isAnsweredByAnother(workspace: Workspace, event: string, scope: Scope): boolean {
  // Every hook but a project's own sees to it that the user has a policy.
  if (!fs.existsSync(userPolicyOf(workspace.location))) return false
  const { db, ledger } = workspace.store
  const answered = `event:${sha256Hex(event)}`
  const seenHere = `${answered}:${scope}`
  const expires = workspace.now() + KEPT_SECONDS
  const count = (account: string): Charge => ({ kind: 'nonce', account, limit: Infinity, expires, agent: '' })
  return db.quickTransaction(() => {
    // An event that comes again is answered again.
    const isAnswered = ledger.used(answered) > ledger.used(seenHere)
    ledger.spend((isAnswered ? [seenHere] : [seenHere, answered]).map(count))
    return isAnswered
  })
}
