// Adds up the log by agent. It keeps what is distinct, so its size does not grow with the number of calls.
import type { AuditRecord } from '../../store/audit-entry.js'
import { commandOf } from '../audit/gravity.js'

export interface Refusal {
  readonly code: string
  /** The access that was refused, or else the tool. */
  readonly what: string
  readonly reason: string
  /** It went ahead all the same, under a pause or in observe mode. */
  readonly waived: boolean
  readonly count: number
  /** The latest entry. */
  readonly key: string
}

export interface Approval {
  /** `asked`: put to the person in the host, whose answer capchain does not learn. */
  readonly outcome: 'asked' | 'pending' | 'approved' | 'denied' | 'granted'
  readonly what: string
  readonly key: string
}

const WRITE = 'write file:'

/** What one agent did. */
export class Activity {
  readonly id: string
  readonly parent: string | undefined
  /** Its latest entry, which names it even after its record is dropped. */
  latest: AuditRecord | undefined
  started: number | undefined
  ended: number | undefined
  calls = 0
  /** Some of its commands ran in a tree too large to look at whole. */
  isPartial = false
  /** Each access of the calls that went ahead, and of their programs, with how many calls needed it. */
  readonly accesses = new Map<string, number>()
  readonly files = new Set<string>()
  /** Files that changed during its commands, each with the other agents that were at work on it then. */
  readonly uncertainFiles = new Map<string, Set<string>>()
  readonly refusals = new Map<string, Refusal>()
  readonly approvals = new Map<string, Approval>()

  constructor(id: string, parent: string | undefined) {
    this.id = id
    this.parent = parent
  }
}

export class Activities {
  readonly byAgent = new Map<string, Activity>()
  /** The hashes of the policies under which the calls were made. */
  readonly policies = new Set<string>()
  /** For each file, the latest call that named it for writing. */
  readonly #writes = new Map<string, { agent: string; sequence: number }>()

  of(id: string, parent?: string): Activity {
    const activity = this.byAgent.get(id) ?? new Activity(id, parent)
    this.byAgent.set(id, activity)
    return activity
  }

  /** Takes entries oldest first. */
  add(entry: AuditRecord): void {
    const { agent, event, lineage, time, dryRun } = entry
    if (agent === undefined || dryRun) return
    // An offline delegate, and those above it, may have no record.
    if (!this.byAgent.has(agent)) for (const [depth, id] of lineage.entries()) this.of(id, lineage[depth - 1])
    const activity = this.of(agent)
    if (event === 'decision') this.#addCall(activity, entry)
    else if (event === 'change') this.#addChange(activity, entry)
    else if (event === 'request') addRequest(activity, entry)
    else return
    activity.started ??= time
    activity.ended = time
  }

  #addCall(activity: Activity, entry: AuditRecord): void {
    const { decision, code = decision, waived, key, reason, sequence, policy, accesses = [] } = entry
    activity.latest = entry
    if (policy !== undefined) this.policies.add(policy)
    // The host asks again about a call that it puts to the person.
    if (entry.rechecked && decision !== 'deny') return
    activity.calls++
    if (decision === 'ask') activity.approvals.set(key, { outcome: 'asked', what: subjectOf(entry), key })
    if (decision === 'deny' || waived) {
      const what = subjectOf(entry)
      const sameness = `${code} ${waived} ${what}`
      const count = (activity.refusals.get(sameness)?.count ?? 0) + 1
      activity.refusals.set(sameness, { code, what, reason, waived: waived !== undefined, count, key })
    }
    if (decision !== 'allow') return
    for (const access of accesses) {
      activity.accesses.set(access, (activity.accesses.get(access) ?? 0) + 1)
      if (!access.startsWith(WRITE)) continue
      const file = access.slice(WRITE.length)
      activity.files.add(file)
      this.#writes.set(file, { agent: activity.id, sequence })
    }
  }

  #addChange(activity: Activity, { call = '', alongside, accesses = [], partial }: AuditRecord): void {
    const start = Number(call.split(':').at(-1))
    activity.isPartial ||= partial === true
    for (const file of accesses.map((access) => access.slice(WRITE.length))) {
      const write = this.#writes.get(file)
      const writer = write && write.agent !== activity.id && write.sequence > start ? [write.agent] : []
      const others = [...(alongside ?? []), ...writer]
      const use = WRITE + file
      activity.accesses.set(use, activity.accesses.get(use) ?? 1)
      if (others.length === 0 && !alongside) activity.files.add(file)
      else activity.uncertainFiles.set(file, new Set([...(activity.uncertainFiles.get(file) ?? []), ...others]))
    }
  }
}

function subjectOf({ action, resource, tool = 'a call' }: AuditRecord): string {
  if (resource === undefined) return tool
  return action === 'hold' ? `${tool} (${resource})` : `${action} ${resource}`
}

function addRequest({ approvals }: Activity, { decision, resource, accesses = [], key, reason }: AuditRecord): void {
  const what = accesses.join(', ') || reason
  const isForPerson = resource !== undefined
  const granted = isForPerson ? 'approved' : 'granted'
  const outcome = decision === 'pending' ? 'pending' : decision === 'deny' ? 'denied' : granted
  // The grant that follows an approval adds nothing to it.
  const isKnown = [...approvals.values()].some((earlier) => earlier.what === what && earlier.outcome === 'approved')
  if (isForPerson || !isKnown || outcome !== 'granted')
    approvals.set(resource ?? `${outcome} ${what}`, { outcome, what, key })
}

/** Most used first. */
export const commandsOf = ({ accesses }: Activity): { command: string; count: number }[] =>
  [...accesses]
    .flatMap(([access, count]) => {
      const command = commandOf(access)
      return command === undefined ? [] : [{ command, count }]
    })
    .sort((a, b) => b.count - a.count)

export const hostsOf = ({ accesses }: Activity): string[] =>
  [
    ...new Set(
      [...accesses.keys()].flatMap((access) => /^\w+ url:[^/]*\/\/(?:[^/@]*@)?([^/?#]+)/.exec(access)?.[1] ?? []),
    ),
  ].sort()
