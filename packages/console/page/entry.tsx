import { formatPerson } from '../../core/verify/person.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { addressOf } from './address.js'
import type { Output } from './api.js'
import type { LogRow } from './log.js'
import { NextStep } from './next-step.js'
import { Code, Facts, type Look, Notice, Section } from './parts.js'
import { Rules } from './rules.js'
import { dayAndTime, shortId, useShow } from './text.js'

const DECISIONS: Readonly<Record<AuditRecord['decision'], Look>> = {
  allow: ['good', 'yes', 'Allowed'],
  deny: ['bad', 'no', 'Refused'],
  ask: ['warn', 'warn', 'Asked'],
  pending: ['warn', 'wait', 'Pending'],
  grant: ['info', 'plus', 'Granted'],
  revoke: ['bad', 'cut', 'Revoked'],
}

export function lookOf({ event, decision, waived }: LogRow): Look {
  if (waived) return ['warn', 'warn', 'Waived']
  if (event === 'operator') return ['plain', 'live', 'Operator']
  if (event === 'change') return ['info', 'plus', 'Changed']
  if (event === 'release') return ['plain', 'minus', 'Released']
  return DECISIONS[decision]
}

const WAIVERS = { observe: 'the policy only observes', pause: 'enforcement was paused' }

const SOURCES = {
  policy: 'The policy, for every agent',
  role: 'A role in the policy',
  task: "A task's own limits",
  token: 'The token',
}
const LISTS: Partial<Record<AuditRecord['event'], string>> = { decision: 'The call needed', change: 'Files' }

export function Entry(view: Output<'entry'>) {
  const { entry, labels, revocation } = view
  const show = useShow()
  const { code, reason, rule, link, resource, missing, deniedBy, accesses = [], chain = [], waived } = entry
  return (
    <>
      <Notice look={lookOf(entry)}>
        {code && code !== 'allowed' && <Code text={code} />}
        <p>{show(reason)}</p>
        {waived && <p>The call went ahead because {WAIVERS[waived]}.</p>}
        {entry.dryRun && <p>This was only a trial: nothing ran or was spent.</p>}
      </Notice>
      <Facts
        facts={{
          // No claim would beat a deny.
          Missing: code !== 'denied_by_rule' && missing?.map((claim) => <Code key={claim} text={claim} />),
          Rule: rule && <Code text={rule} />,
          'Denied by': deniedBy && SOURCES[deniedBy],
          Revocation: revocation && (
            <a href={addressOf('Decisions', { entry: revocation.key })}>{show(revocation.reason)}</a>
          ),
          About: entry.event !== 'decision' && resource,
          Agent: entry.label ?? entry.agent,
          Role: entry.role,
          Task: entry.task,
          Person: entry.person && formatPerson(entry.person),
          Tool: entry.tool,
          Time: dayAndTime(entry.time),
          Link: link && !chain.some(({ id }) => id === link) && <Code text={shortId(link)} />,
        }}
      />
      <NextStep {...view} />
      {accesses.length > 0 && (
        <Section title={LISTS[entry.event] ?? 'Rights'}>
          <Rules rules={accesses} />
        </Section>
      )}
      {chain.length > 0 && (
        <Section title="Chain">
          <ol class="chain">
            {chain.map(({ id, agent }) => (
              <li key={id} class="spread">
                <strong>{show(labels[agent] ?? agent)}</strong>
                {id === link && entry.event === 'decision' && <span class="badge info">decided here</span>}
                <span class="mono quiet end">{shortId(id)}</span>
              </li>
            ))}
          </ol>
        </Section>
      )}
      <Section title="Record">
        <Facts facts={{ Key: <Code text={entry.key} />, Hash: <Code text={entry.hash} /> }} />
      </Section>
    </>
  )
}
