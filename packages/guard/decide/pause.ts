import { formatTime } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { hasOrganisationPolicy } from '../workspace/policy-layers.js'
import type { Workspace } from '../workspace/workspace.js'

interface Pause {
  readonly from: number
  readonly until: number
}

const LONGEST_SECONDS = 24 * 3600

/** Lets refused calls through for a time, on the record. Revocations and protected files still hold. 0 ends a pause. */
export function pause(workspace: Workspace, seconds: number, reason?: string): number {
  if (seconds > LONGEST_SECONDS)
    throw invalidInput('A pause lasts at most 24h', 'For longer, set "mode: observe" in the policy.')
  if (seconds > 0 && hasOrganisationPolicy(workspace.location)) {
    throw invalidInput(
      "Your organisation's policy cannot be paused",
      `Ask whoever manages ${workspace.location.organisation}.`,
    )
  }
  const from = workspace.now()
  const until = from + seconds
  const what = seconds === 0 ? 'Enforcement resumed' : `Enforcement paused until ${formatTime(until)}`
  workspace.store.db.transaction(() => {
    workspace.record({
      event: 'operator',
      decision: 'grant',
      action: 'pause',
      reason: reason ? `${what}: ${reason}` : what,
    })
    workspace.store.settings.set('pause', { from, until } satisfies Pause)
  })
  return until
}

/** A clock that steps back does not stretch a pause. */
export function pausedUntil(workspace: Workspace, now: number): number | undefined {
  const paused = workspace.store.settings.get<Pause>('pause')
  const isOn = paused && paused.from <= now && now < paused.until && !hasOrganisationPolicy(workspace.location)
  return isOn ? paused.until : undefined
}
