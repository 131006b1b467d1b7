import type { Remedy } from '../remedies.js'
import { addressOf } from './address.js'
import { api, type Output, useAction } from './api.js'
import { Code, Fault, Notice, Section } from './parts.js'
import { dayAndTime, useShow } from './text.js'

const WORDS = {
  agent: { action: 'Allow for this agent', done: 'Allowed for this agent', not: 'Not for this agent alone' },
  policy: { action: 'Add to the policy', done: 'Added to the policy', not: 'Not in the policy' },
}

/** What the agent was told to do, and the person's ways to do it. */
export function NextStep({ entry: { key, suggestion }, remedies, request }: Output<'entry'>) {
  const show = useShow()
  if (!suggestion && !remedies) return null
  return (
    <Section title="Next step">
      {suggestion && <blockquote class="told">{show(suggestion)}</blockquote>}
      {request && (
        <div class="actions">
          <a href={addressOf('Requests', { request })}>Go to the request</a>
        </div>
      )}
      {remedies?.warnings.map((warning) => (
        <Notice key={warning} look={['warn', 'warn', 'Broad']}>
          {show(warning)}
        </Notice>
      ))}
      {remedies?.ways.map((remedy) => (
        <Way key={remedy.reach} entryKey={key} remedy={remedy} />
      ))}
      {remedies && (
        <p class="quiet way">
          In a terminal: <Code text={`capchain allow ${key}`} />
        </p>
      )}
    </Section>
  )
}

function Way({ entryKey, remedy: { reach, changes, why } }: { entryKey: string; remedy: Remedy }) {
  const show = useShow()
  const { value: applied, fault, isBusy, run } = useAction<Output<'allow'>>()
  const { action, done, not } = WORDS[reach]
  if (why) return <p class="quiet way">{`${not}: ${show(why)}`}</p>
  if (applied) {
    const until = applied.expires === undefined ? '' : ` until ${dayAndTime(applied.expires * 1000)}`
    return <Notice look={['good', 'yes', `${done}${until}.`]}>The agent can try again.</Notice>
  }
  return (
    <div class="card way">
      {changes.map((change) => (
        <p key={change}>
          <Code text={change} />
        </p>
      ))}
      <button
        type="button"
        aria-busy={isBusy}
        onClick={() => run(() => api('allow', { key: entryKey, reach, changes: [...changes] }))}
      >
        {action}
      </button>
      <Fault fault={fault} />
    </div>
  )
}
