import { parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { parseTraceparent, traceIdOf } from '../../core/traceparent.js'
import type { Workspace } from '../../guard/doors.js'
import { asIfBound, findAgent } from '../../guard/operator.js'
import { AUDIT_DECISIONS, AUDIT_EVENTS } from '../../store/audit-entry.js'
import type { AuditFilter } from '../../store/audit-search.js'
import { count, textOrFile } from '../arguments.js'
import type { Command, OptionsOf } from '../command.js'

export const filtering = (command: Command) =>
  command
    .argument(
      '[pattern]',
      'text in the key, agent, task, tool, resource, rule, code or reason; with *, the whole of one',
    )
    .option('--agent <id>', 'an agent and all below it')
    .option('--exact', 'leave out those below the agent')
    .option('--person <subject>', 'all agents that act for one person')
    .option('--task <id>', 'one task')
    .option('--token <token>', 'a token, a file of one, or the start of its id, and all delegated from it')
    .option('--key <key>', "a public key that holds or signed a link of the chain, or an entry's own key")
    .option('--trace <id>', 'one trace, by its id or a traceparent', { parse: traceOf })
    .option('--decision <decision>', 'one outcome', { choices: AUDIT_DECISIONS })
    .option('--event <event>', 'one kind of entry', { choices: AUDIT_EVENTS })
    .option('--since <time>', 'a time such as 2027-01-31T09:00Z, or a time ago such as 2h')
    .option('--until <time>', 'the same')
    .option('--after <sequence>', 'only entries after this one', { parse: count })
    .option('--before <sequence>', 'only entries before this one', { parse: count })

export function filterOf(
  workspace: Workspace,
  options: OptionsOf<typeof filtering>,
  pattern: string | undefined,
): AuditFilter {
  const { agent, exact, task, person, token, key, decision, event, since, until, after, before } = options
  return {
    ...{ pattern, exact, task, person, key, decision, event, after, before },
    agent: agent && (asIfBound(workspace, agent, () => findAgent(workspace, agent))?.id ?? agent),
    trace: options.trace,
    token: token && linkIdOf(textOrFile(token).trim()),
    since: since === undefined ? undefined : timeOf(since, workspace.clock(), 'start'),
    until: until === undefined ? undefined : timeOf(until, workspace.clock(), 'end'),
  }
}

function traceOf(text: string): string {
  const traceparent = parseTraceparent(text.includes('-') ? text : `00-${text.toLowerCase()}-${'1'.repeat(16)}-00`)
  if (traceparent) return traceIdOf(traceparent)
  throw invalidInput('--trace takes the 32 hex digits of a trace id, or a whole traceparent')
}

const linkIdOf = (text: string): string => (/^[0-9a-f]+$/i.test(text) ? text.toLowerCase() : inspect(text).leaf.id)

/** A day or a second is a span, of which `--since` takes the start and `--until` the end. Times with no zone are UTC. */
function timeOf(text: string, now: number, edge: 'start' | 'end'): number {
  const spanning = (start: number, length: number): number => (edge === 'start' ? start : start + length - 1)
  if (/^\d{9,10}$/.test(text)) return spanning(Number(text) * 1000, 1000)
  if (/^\d[\d dhms]*[dhms]$/.test(text)) return now - parseDuration(text) * 1000
  const [, day, clock, zone = 'Z'] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:?\d\d)?)?$/.exec(text) ?? []
  const time = Date.parse(`${day}T${clock ?? '00:00'}${zone}`)
  if (day && new Date(day).toJSON()?.startsWith(day) && !Number.isNaN(time)) {
    return spanning(time, clock === undefined ? 86_400_000 : clock.includes('.') ? 1 : 1000)
  }
  throw invalidInput(`"${text}" is not a time`, 'Write it like 2027-01-31, 2027-01-31T09:00Z, or 2h for two hours ago.')
}
