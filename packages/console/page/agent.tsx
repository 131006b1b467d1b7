import { useEffect, useRef, useState } from 'preact/hooks'
import type { AgentNode, AgentStatus } from '../../guard/agents/hierarchy.js'
import { api, type Output, useAction, useLoad } from './api.js'
import type { Focus } from './decisions.js'
import { Badge, Code, Facts, Fault, Field, Form, Icon, type Look, Notice, Section } from './parts.js'
import { counted, number, timeLeft, useShow } from './text.js'
import { Links, Rights } from './token.js'

export type Preview = Output<'previewRevoke'>

export const STATES: Readonly<Record<AgentStatus, Look>> = {
  live: ['good', 'live', 'Live'],
  stopped: ['plain', 'pause', 'Stopped'],
  idle: ['plain', 'pause', 'Idle'],
  released: ['plain', 'yes', 'Ended'],
  expired: ['plain', 'wait', 'Expired'],
  revoked: ['bad', 'cut', 'Revoked'],
}

interface Props {
  readonly agent: AgentNode
  readonly version: string
  readonly now: number
  readonly preview: Preview | undefined
  readonly onPreview: (isOn: boolean) => void
  readonly onFocus: (focus: Focus) => void
}

export function Agent({ agent, version, now, preview, onPreview, onFocus }: Props) {
  const show = useShow()
  const { id, role, type, task, parent, budget, expires, renews, state } = agent
  const tokens = useLoad(() => api('tokens', { agent: id }), version)
  const revoking = useAction<Output<'revoke'>>()
  const revoke = (reason: string) =>
    revoking.run(async () => {
      const revoked = await api('revoke', { agent: id, reason: reason.trim() || undefined })
      onPreview(false)
      return revoked
    })
  return (
    <>
      <header class="spread">
        <h2>{show(id)}</h2>
        <Badge look={STATES[state]} />
      </header>
      <Facts
        facts={{
          Role: role,
          Type: type !== role && type,
          Task: task,
          Superior: parent,
          Time: renews ? 'Renewed while it works' : expires && timeLeft(expires, now),
          Budget: budget && `${number(budget.left)} of ${counted(budget.limit, 'call')} left`,
        }}
      />
      <div class="actions">
        <button type="button" onClick={() => onFocus({ agent: id, isAsking: false })}>
          Its decisions
        </button>
        <button type="button" onClick={() => onFocus({ agent: id, isAsking: true })}>
          Try a call
        </button>
        {state !== 'revoked' && !revoking.value && (
          <button type="button" class="danger end" aria-expanded={Boolean(preview)} onClick={() => onPreview(true)}>
            <Icon name="cut" /> Revoke…
          </button>
        )}
      </div>
      {preview && <Confirm {...{ preview, revoke }} isBusy={revoking.isBusy} onCancel={() => onPreview(false)} />}
      <Fault fault={revoking.fault} />
      {revoking.value && <Revoked {...revoking.value} />}
      {tokens.fault ? (
        <Section title="Can do">
          {['revoked', 'expired'].includes(tokens.fault.code) ? (
            <p class="quiet">Nothing. {show(tokens.fault.reason)}.</p>
          ) : (
            <Fault fault={tokens.fault} />
          )}
        </Section>
      ) : (
        tokens.value?.map((token, index, { length }) => (
          <div key={token.id}>
            {length > 1 && <h3 class="divider">{`Token ${index + 1} of ${length}`}</h3>}
            <Rights token={token} />
            <Section title="What each link narrowed">
              <Links links={token.links} now={now} />
            </Section>
          </div>
        ))
      )}
    </>
  )
}

interface ConfirmProps {
  readonly preview: Preview
  readonly isBusy: boolean | undefined
  readonly revoke: (reason: string) => void
  readonly onCancel: () => void
}

function Confirm({ preview: { cutOff, narrowed }, isBusy, revoke, onCancel }: ConfirmProps) {
  const [reason, setReason] = useState('')
  const box = useRef<HTMLDivElement>(null)
  useEffect(() => box.current?.querySelector('input')?.focus(), [])

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Escape') onCancel()
    // The Enter that opened this, if it is held down, must not confirm it.
    if (event.key === 'Enter' && event.repeat) event.preventDefault()
  }

  return (
    <div class="confirm" role="alertdialog" aria-label="Confirm the revocation" ref={box} onKeyDown={onKeyDown}>
      <Form onSubmit={() => revoke(reason)}>
        <strong>This cuts off {counted(cutOff.length, 'agent')}, and cannot be undone.</strong>
        <Names ids={cutOff} />
        {narrowed.length > 0 && <Names ids={narrowed} lead="These lose a token and keep others: " />}
        <Field label="Reason, for the log" placeholder="Optional" value={reason} onChange={setReason} />
        <div class="actions">
          <button type="submit" class="danger solid" disabled={isBusy}>
            Revoke {counted(cutOff.length, 'agent')}
          </button>
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        </div>
      </Form>
    </div>
  )
}

const MOST_NAMES = 8

const Names = ({ ids, lead }: { ids: readonly string[]; lead?: string }) => (
  <p>
    {lead}
    {ids.slice(0, MOST_NAMES).map((id) => (
      <Code key={id} text={id} />
    ))}
    {ids.length > MOST_NAMES && `and ${number(ids.length - MOST_NAMES)} more`}
  </p>
)

function Revoked({ cutOff, delivery }: Output<'revoke'>) {
  const show = useShow()
  const done = `Revoked. ${counted(cutOff.length, 'agent')} cut off.`
  if (!delivery || delivery.state === 'delivered') {
    return <Notice look={['good', 'yes', done]}>{delivery && <p>The revocation service has it.</p>}</Notice>
  }
  return (
    <Notice look={['warn', 'warn', done]}>
      <p>{delivery.state === 'queued' ? 'It holds here, and is queued for the service.' : 'It holds only here.'}</p>
      <p>{show(delivery.reason)}</p>
      <p>{show(delivery.suggestion)}</p>
    </Notice>
  )
}
