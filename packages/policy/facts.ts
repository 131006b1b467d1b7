import type { Value } from '../core/rules/condition.js'
import { kindOf } from '../core/rules/kinds/index.js'
import { splitResource } from '../core/rules/rule-text.js'
import type { Policy, Values } from './policy.js'
import { toolsNamed } from './tools.js'

export const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'] as const

/** The `resource.*` and `environment.*` attributes of one access. `now` is in milliseconds. */
export function factsOf(policy: Policy, resource: string, now: number): Record<string, Value> {
  const [kind, name] = splitResource(resource)
  const { resources, environment, timezone } = policy.attributes
  const stated = resources.filter((entry) => entry.kind === kind && kindOf(kind).matcher(entry.pattern, 'broad')(name))
  return Object.assign(
    { 'resource.id': resource, 'resource.kind': kind, 'resource.name': name },
    ...stated.map((entry) => entry.values),
    kind === 'tool' ? sensitivityOf(policy, name) : undefined,
    environment,
    clockFacts(wallClock(now, timezone)),
  )
}

function sensitivityOf(policy: Policy, tool: string): Values {
  const levels = toolsNamed(policy, { tool }).flatMap((entry) => entry.sensitivity ?? [])
  return levels.length > 0 ? { 'resource.sensitivity': Math.max(...levels) } : {}
}

/** A date whose UTC fields read as a clock in that zone does. The process's own zone is never used: a caller may set it. */
function wallClock(now: number, timeZone: string | undefined): Date {
  if (timeZone === undefined) return new Date(now)
  // Swedish dates are spelled as ISO 8601 spells them.
  return new Date(`${new Date(now).toLocaleString('sv-SE', { timeZone }).replace(' ', 'T')}Z`)
}

function clockFacts(clock: Date): Values {
  const text = clock.toISOString()
  return {
    'environment.date': text.slice(0, 10),
    'environment.time': text.slice(11, 16),
    'environment.hour': clock.getUTCHours(),
    'environment.weekday': WEEKDAYS[clock.getUTCDay()] as string,
  }
}

/** The facts that depend on the time zone. */
export const CLOCK_FACTS = Object.keys(clockFacts(new Date(0)))
