import { invalidInput } from '../core/errors.js'
import type { Workspace } from '../guard/doors.js'
import { allowForAgent, allowForGood, type NarrowestChange, narrowestChange } from '../guard/operator.js'

export const REACHES = ['agent', 'policy'] as const
type Reach = (typeof REACHES)[number]

/** One of the two ways in which `capchain allow` admits a refused call. */
export interface Remedy {
  readonly reach: Reach
  /** All that it would change. Empty if it cannot admit the call. */
  readonly changes: readonly string[]
  readonly why?: string
}

function remedyOf({ forAgent, forGood }: NarrowestChange, reach: Reach): Remedy {
  const way = reach === 'agent' ? forAgent : forGood
  if ('why' in way) return { reach, changes: [], why: way.why }
  const added =
    'roles' in way
      ? [...way.roles].flatMap(([name, role]) =>
          Object.entries(role).flatMap(([key, items]) => [items].flat().map((item) => `role ${name}, ${key}: ${item}`)),
        )
      : way.allow.map((rule) => `allow: ${rule}`)
  return { reach, changes: [...added, ...way.exceptions.map((rule) => `exception: ${rule}`)] }
}

/** A policy that is broken has no remedies, and the page says so in its own banner. */
export async function remediesFor(workspace: Workspace, key: string) {
  const change = await narrowestChange(workspace, key).catch(() => undefined)
  return change && { ways: REACHES.map((reach) => remedyOf(change, reach)), warnings: change.warnings }
}

/** Makes the change only if it is still the one that the person was shown. Returns when its token expires, if it has one. */
export async function applyRemedy(workspace: Workspace, key: string, shown: Remedy): Promise<{ expires?: number }> {
  const change = await narrowestChange(workspace, key)
  if (JSON.stringify(remedyOf(change, shown.reach).changes) !== JSON.stringify(shown.changes)) {
    throw invalidInput('The policy or the agent has changed since this was shown', 'Reload the page, and look again.')
  }
  if (shown.reach === 'agent') return { expires: await allowForAgent(workspace, change) }
  allowForGood(workspace, change)
  return {}
}
