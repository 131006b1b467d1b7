import { useEffect, useState } from 'preact/hooks'
import type { Decision } from '../../core/decision.js'
import { formatDuration } from '../../core/duration.js'
import type { PendingRequest } from '../../guard/requests/approvals.js'
import { api, useAction } from './api.js'
import { List } from './list.js'
import { Badge, Code, Empty, Facts, Fault, Field, Icon, type Look, Notice, Section } from './parts.js'
import { Rules } from './rules.js'
import { counted, timeLeft, useShow } from './text.js'

const STATES: Readonly<Record<PendingRequest['state'], Look>> = {
  pending: ['warn', 'wait', 'Pending'],
  approved: ['good', 'yes', 'Approved'],
  used: ['info', 'plus', 'Granted'],
  denied: ['bad', 'no', 'Denied'],
  abandoned: ['plain', 'minus', 'Abandoned'],
}

interface Props {
  readonly requests: readonly PendingRequest[] | undefined
  readonly fault: Decision | undefined
  readonly now: number
}

export function Requests({ requests = [], fault, now }: Props) {
  const show = useShow()
  const [selected, setSelected] = useState<string>()
  // Chosen once, so that another request never slides under the Approve button.
  useEffect(() => setSelected((id) => id ?? requests[0]?.terms.id), [requests])
  const request = requests.find(({ terms }) => terms.id === selected)
  if (requests.length === 0) {
    return (
      <div class="pane">
        <Fault fault={fault} />
        <Empty title="No request waits for you">
          <p>An agent's request comes here when the policy says that a person must approve it:</p>
          <pre>{'requests:\n  rules:\n    - allow: ["write file:migrations/**"]\n      approval: true'}</pre>
        </Empty>
      </div>
    )
  }
  return (
    <div class="split wide-detail">
      <div class="pane requests">
        <Fault fault={fault} />
        <List
          label="Requests"
          role="listbox"
          rows={requests}
          rowHeight={64}
          keyOf={({ terms }) => terms.id}
          selected={selected}
          onSelect={({ terms }) => setSelected(terms.id)}
          draw={({ terms, state }) => (
            <>
              <strong>{show(terms.agent)}</strong>
              <Badge look={STATES[state]} />
              <span class="mono quiet">{show(terms.rights.join(', '))}</span>
              <span class="quiet">{formatDuration(now - terms.created)} ago</span>
            </>
          )}
        />
      </div>
      <aside class="detail" aria-label="Request">
        {request ? <Request key={selected} listed={request} now={now} /> : <Empty title="Select a request" />}
      </aside>
    </div>
  )
}

function Request({ listed, now }: { listed: PendingRequest; now: number }) {
  const show = useShow()
  const [note, setNote] = useState('')
  const answer = useAction<PendingRequest>()
  const { terms, state, approvedBy, note: given } = listed.state === 'pending' ? (answer.value ?? listed) : listed
  const { id, agent, purpose, rights, ttl, maxUses, maxDepth, needed } = terms
  return (
    <>
      <header class="spread">
        <h2>{show(agent)} asks for more</h2>
        <Badge look={STATES[state]} />
      </header>
      <Section title="Purpose, in the agent's own words">
        {purpose ? <blockquote>{show(purpose)}</blockquote> : <p class="quiet">It gave none.</p>}
      </Section>
      <Section title="Exactly what it would get">
        <div class="card">
          <Rules rules={rights} isWhole />
          <Facts
            facts={{
              For: formatDuration(ttl),
              Calls: maxUses === undefined ? 'No limit' : `At most ${maxUses}`,
              Delegation: maxDepth === 0 ? 'Cannot hand it on' : `May hand it ${counted(maxDepth, 'level')} down`,
            }}
          />
        </div>
      </Section>
      <Section title="Request">
        <Facts
          facts={{
            Through: terms.through.join(' ← '),
            Tool: terms.tool,
            Task: terms.task,
            'Stated type': terms.type,
            Sensitivity: String(terms.sensitivity),
            Approvals: `${approvedBy.length} of ${needed}`,
            Open: state === 'pending' && timeLeft(terms.expires, now),
            Note: given,
            Id: <Code text={id} />,
          }}
        />
      </Section>
      <Fault fault={answer.fault} />
      {state === 'approved' && <Notice look={['good', 'yes', 'Approved. The agent gets it when it tries again.']} />}
      {state === 'pending' && answer.value && (
        <Notice look={['warn', 'wait', `Your approval counts. It needs ${needed - approvedBy.length} more.`]} />
      )}
      {state === 'pending' && (
        <section>
          <Field label="Note to the agent, if you deny" placeholder="Optional" value={note} onChange={setNote} />
          <fieldset class="actions" disabled={answer.isBusy}>
            <button type="button" class="solid" onClick={() => answer.run(() => api('approve', { id }))}>
              <Icon name="yes" /> Approve
            </button>
            <button
              type="button"
              class="danger"
              onClick={() => answer.run(() => api('deny', { id, note: note.trim() || undefined }))}
            >
              <Icon name="no" /> Deny
            </button>
          </fieldset>
        </section>
      )}
    </>
  )
}
