import { formatPerson } from '../../core/verify/person.js'
import type { AgentStatus } from '../../guard/operator.js'
import { addressOf } from './address.js'
import { api, useAction, useLoad, usePulse } from './api.js'
import { Badge, Code, Facts, Fault, Icon, type Look, Section } from './parts.js'
import { Confirm, type Preview, type Revoked, RevokedNotice, type Undelivered } from './revocation.js'
import { counted, number, timeLeft, useShow } from './text.js'
import { Links, Rights } from './token.js'

export const STATES: Readonly<Record<AgentStatus, Look>> = {
  live: ['good', 'live', 'Live'],
  stopped: ['plain', 'pause', 'Stopped'],
  idle: ['plain', 'pause', 'Idle'],
  released: ['plain', 'yes', 'Ended'],
  expired: ['plain', 'wait', 'Expired'],
  revoked: ['bad', 'cut', 'Revoked'],
}

export const callsLeft = ({ left, limit }: { left: number; limit: number }): string =>
  `${number(left)} of ${counted(limit, 'call')} left`

interface Props {
  readonly id: string
  readonly preview: Preview | undefined
  readonly onPreview: (isOn: boolean) => void
  readonly onUndelivered: (undelivered: Undelivered) => void
}

export function Agent({ id, preview, onPreview, onUndelivered }: Props) {
  const show = useShow()
  const { version, now } = usePulse()
  const { value, fault, retry } = useLoad(
    () => api('agent', { agent: id }),
    version,
    ({ agent, tokens }) => [agent.expires, ...tokens.map(({ expires }) => expires)],
  )
  const revoking = useAction<Revoked>()
  if (!value) return <Fault {...{ fault, retry }} />
  const { agent, tokens, ended, labels } = value
  const { label, role, task, person, parent, budget, expires, renews, state } = agent

  const revoke = (reason: string) =>
    revoking.run(async () => {
      const revoked = await api('revoke', { agent: id, reason: reason.trim() || undefined })
      if (revoked.delivery && revoked.delivery.state !== 'delivered') onUndelivered({ ...revoked.delivery, label })
      onPreview(false)
      return revoked
    })

  return (
    <>
      <header class="spread">
        <h2>{show(label)}</h2>
        <Badge look={STATES[state]} />
      </header>
      <Fault {...{ fault, retry }} />
      <Facts
        facts={{
          Id: label !== id && <Code text={id} />,
          Role: role,
          Task: task,
          Person: person && formatPerson(person),
          Superior: parent && (labels[parent] ?? parent),
          Time: renews ? 'Renewed while it works' : expires && timeLeft(expires, now),
          Budget: budget && callsLeft(budget),
        }}
      />
      <div class="actions">
        <a href={addressOf('Decisions', { agent: id })}>Its decisions</a>
        <a href={addressOf('Report', { of: id, agent: id })}>Its report</a>
        <a href={addressOf('Decisions', { agent: id, panel: 'trial' })}>Try a call</a>
        {state !== 'revoked' && !revoking.value && (
          <button type="button" class="danger end" aria-expanded={Boolean(preview)} onClick={() => onPreview(true)}>
            <Icon name="cut" /> Revoke…
          </button>
        )}
      </div>
      {preview && <Confirm {...{ preview, revoke }} onCancel={() => onPreview(false)} />}
      <Fault fault={revoking.fault} />
      {revoking.value && <RevokedNotice {...revoking.value} />}
      {ended && (
        <Section title="Can do">
          <p class="quiet">Nothing. {show(ended)}.</p>
        </Section>
      )}
      {tokens.map((token, index, { length }) => (
        <div key={index}>
          {length > 1 && (
            <h3 class="divider">
              Token {index + 1} of {length}
              {token.budget && `: ${callsLeft(token.budget)}`}
            </h3>
          )}
          <Rights rights={token.rights} labels={labels} />
          <Section title="What each link narrowed">
            <Links links={token.links} {...{ now, labels }} />
          </Section>
        </div>
      ))}
    </>
  )
}
