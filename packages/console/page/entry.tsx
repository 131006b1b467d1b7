import type { Access } from '../../core/rules/rule.js'
import { claimsOfAccess } from '../../core/verify/explain.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { api, useLoad } from './api.js'
import type { LogRow } from './log.js'
import { Code, Facts, Fault, type Look, Notice, Section } from './parts.js'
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
  if (event === 'release') return ['plain', 'minus', 'Released']
  return DECISIONS[decision]
}

const WAIVERS = { observe: 'the policy only observes', pause: 'enforcement was paused' }

export function Entry({ entryKey }: { entryKey: string }) {
  const show = useShow()
  const { value: entry, fault } = useLoad(() => api('entry', { key: entryKey }), entryKey)
  if (fault || !entry) return <Fault fault={fault} />
  const { code, reason, rule, link, action, resource, accesses = [], chain = [], waived } = entry
  const lacks = code === 'not_granted' && resource !== undefined
  const missing = lacks ? claimsOfAccess({ scope: action as Access['scope'], resource }) : undefined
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
          Missing: missing?.map((claim) => <Code key={claim} text={claim} />),
          Rule: rule && <Code text={rule} />,
          About: entry.event !== 'decision' && resource,
          Agent: entry.agent,
          Role: entry.role,
          Task: entry.task,
          Tool: entry.tool,
          Time: dayAndTime(entry.time),
          Link: link && !chain.some(({ id }) => id === link) && <Code text={shortId(link)} />,
        }}
      />
      {accesses.length > 0 && (
        <Section title={entry.event === 'decision' ? 'The call needed' : 'Rights'}>
          <Rules rules={accesses} />
        </Section>
      )}
      {chain.length > 0 && (
        <Section title="Chain">
          <ol class="chain">
            {chain.map(({ id, agent }) => (
              <li key={id} class="spread">
                <strong>{show(agent)}</strong>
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
