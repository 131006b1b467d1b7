import { useEffect, useRef, useState } from 'preact/hooks'
import type { Output } from './api.js'
import { Code, Field, Form, LinkButton, Notice } from './parts.js'
import { counted, number, useShow } from './text.js'

export type Preview = Output<'previewRevoke'>
export type Revoked = Output<'revoke'>
export type Undelivered = Exclude<NonNullable<Revoked['delivery']>, { state: 'delivered' }> & { readonly label: string }

interface ConfirmProps {
  readonly preview: Preview
  readonly revoke: (reason: string) => void
  readonly onCancel: () => void
}

export function Confirm({ preview: { cutOff, narrowed, labels }, revoke, onCancel }: ConfirmProps) {
  const [reason, setReason] = useState('')
  const box = useRef<HTMLDivElement>(null)
  useEffect(() => box.current?.querySelector('input')?.focus(), [])
  const agents = counted(cutOff.length, 'agent')
  const named = (ids: readonly string[]): string[] => ids.map((id) => labels[id] ?? id)

  function onKeyDown(event: KeyboardEvent): void {
    // The Enter that opened this, if it is held down, must not confirm it.
    if (event.key === 'Enter' && event.repeat) event.preventDefault()
  }

  return (
    <div class="confirm" role="alertdialog" aria-label="Confirm the revocation" ref={box} onKeyDown={onKeyDown}>
      <Form onSubmit={() => revoke(reason)}>
        <strong>
          {cutOff.length > 0
            ? `This cuts off ${agents} at work, and cannot be undone.`
            : 'No agent at work is cut off. This keeps the agent, and all below it, from ever coming back.'}
        </strong>
        <Names labels={named(cutOff)} />
        {narrowed.length > 0 && <Names labels={named(narrowed)} lead="These lose a token and keep others: " />}
        <Field label="Reason, for the log" placeholder="Optional" value={reason} onChange={setReason} />
        <div class="actions">
          <button type="submit" class="danger solid">
            Revoke {cutOff.length > 0 ? agents : 'for good'}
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

const Names = ({ labels, lead }: { labels: readonly string[]; lead?: string }) => (
  <p>
    {lead}
    {labels.slice(0, MOST_NAMES).map((label) => (
      <Code key={label} text={label} />
    ))}
    {labels.length > MOST_NAMES && `and ${number(labels.length - MOST_NAMES)} more`}
  </p>
)

export const RevokedNotice = ({ cutOff, delivery }: Revoked) => (
  <Notice
    look={['good', 'yes', cutOff.length > 0 ? `Revoked. ${counted(cutOff.length, 'agent')} cut off.` : 'Revoked.']}
  >
    {delivery?.state === 'delivered' && <p>The revocation service has it.</p>}
  </Notice>
)

/** Stays over every view until it is dismissed, as other machines still accept the tokens. */
export function UndeliveredNotice({
  label,
  state,
  reason,
  suggestion,
  onDismiss,
}: Undelivered & { onDismiss(): void }) {
  const show = useShow()
  const where = state === 'queued' ? 'It holds here, and was queued for the service.' : 'It holds only here.'
  return (
    <Notice look={['warn', 'warn', `The revocation of ${show(label)} was not delivered`]}>
      <LinkButton onClick={onDismiss}>Dismiss</LinkButton>
      <p>{`${where} ${show(reason)}`}</p>
      <p>{show(suggestion)}</p>
    </Notice>
  )
}
