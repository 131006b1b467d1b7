import { useEffect, useState } from 'preact/hooks'
import { formatDuration } from '../../core/duration.js'
import { parameter } from './address.js'
import { api, type Output, useAction, useLoad, usePulse } from './api.js'
import { List } from './list.js'
import { Badge, Choice, Code, Empty, Facts, Fault, Field, Icon, Line, type Look, Notice, Section } from './parts.js'
import { Rules } from './rules.js'
import { Split } from './split.js'
import { counted, timeLeft, useShow } from './text.js'

type Listed = Output<'requests'>[number]

const STATES: Readonly<Record<Listed['state'], Look>> = {
  pending: ['warn', 'wait', 'Pending'],
  approved: ['good', 'yes', 'Approved'],
  used: ['info', 'plus', 'Granted'],
  denied: ['bad', 'no', 'Denied'],
  abandoned: ['plain', 'minus', 'Abandoned'],
}

export const useRequests = () =>
  useLoad(
    () => api('requests', {}),
    usePulse().version,
    (requests) =>
      requests.flatMap(({ terms, approvedUntil, askerUntil }) => [terms.expires, approvedUntil, askerUntil]),
  )

export function Requests({ value: requests, fault, retry }: ReturnType<typeof useRequests>) {
  const { now } = usePulse()
  const [shown, setShown] = parameter('shown')
  const [selected, setSelected] = parameter('request')
  const waiting = requests?.filter(({ state }) => state === 'pending') ?? []
  const settled = requests?.filter(({ state }) => state !== 'pending').reverse() ?? []
  const rows = shown === 'settled' ? settled : waiting
  // Chosen once, so that another request never slides under the Approve button.
  useEffect(() => {
    if (!selected && waiting[0]) setSelected(waiting[0].terms.id)
  }, [waiting.length > 0])
  const request = requests?.find(({ terms }) => terms.id === selected)
  const options = { [`Waiting (${waiting.length})`]: '', [`Settled (${settled.length})`]: 'settled' }
  return (
    <Split
      isWide
      label="Request"
      detail={request && <Request key={selected} request={request} />}
      placeholder={<Empty title="Select a request" />}
      onClose={() => setSelected(undefined)}
    >
      <div class="toolbar">
        {requests && <Choice label="Requests shown" options={options} value={shown} onChange={setShown} />}
      </div>
      <Fault {...{ fault, retry }} />
      {rows.length > 0 ? (
        <List
          {...{ rows, selected }}
          label={shown === 'settled' ? 'Settled requests' : 'Waiting requests'}
          role="listbox"
          keyOf={({ terms }) => terms.id}
          onSelect={({ terms }) => setSelected(terms.id)}
          draw={({ terms, state, labels }) => (
            <>
              <Line style="name" text={labels[terms.agent]} />
              <Badge look={STATES[state]} />
              <Line
                style="quiet second"
                text={`${formatDuration(now - terms.created)} ago · ${terms.rights.join(', ')}`}
              />
            </>
          )}
        />
      ) : (
        requests && (shown === 'settled' ? <Empty title="None was settled in the last hour" /> : <NoneWaits />)
      )}
    </Split>
  )
}

const NoneWaits = () => (
  <Empty title="No request waits for you">
    <p>An agent's request comes here when the policy says that a person must approve it:</p>
    <pre>{'requests:\n  rules:\n    - allow: ["write file:migrations/**"]\n      approval: true'}</pre>
  </Empty>
)

function Status({ request: { terms, state, approvedBy, approvedUntil = 0, hasLapsed } }: { request: Listed }) {
  const { now } = usePulse()
  if (state === 'approved') {
    return (
      <Notice look={['good', 'yes', 'Approved.']}>
        The agent gets it if it tries again in time: {timeLeft(approvedUntil, now)}.
      </Notice>
    )
  }
  if (state === 'abandoned') return <Notice look={['plain', 'minus', 'The agent has ended, and will get nothing.']} />
  if (state !== 'pending') return null
  if (hasLapsed) return <Notice look={['warn', 'wait', 'An approval lapsed before the agent tried again.']} />
  return approvedBy.length === 0 ? null : (
    <Notice look={['warn', 'wait', `It needs ${counted(terms.needed - approvedBy.length, 'more approval')}.`]} />
  )
}

function Request({ request }: { request: Listed }) {
  const show = useShow()
  const { now } = usePulse()
  const [note, setNote] = useState('')
  const answer = useAction()
  const { terms, state, approvedBy, labels, note: given } = request
  const { id, agent, purpose, rights, ttl, maxUses, maxDepth, needed } = terms
  return (
    <>
      <header class="spread">
        <h2>{show(labels[agent])} asks for more</h2>
        <Badge look={STATES[state]} />
      </header>
      <Status request={request} />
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
            Through: terms.through.map((above) => labels[above]).join(' ← '),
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
      {state === 'pending' && (
        <section>
          <Field label="Note to the agent, if you deny" placeholder="Optional" value={note} onChange={setNote} />
          <div class="actions" aria-busy={answer.isBusy}>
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
          </div>
        </section>
      )}
    </>
  )
}
