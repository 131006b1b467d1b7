import type { ComponentChildren } from 'preact'
import { useId } from 'preact/hooks'
import type { Decision } from '../../core/decision.js'
import { shortId, useShow } from './text.js'

interface Parent {
  readonly children?: ComponentChildren
}

const ICONS = {
  yes: 'M3 8.5 6.5 12 13 4.5',
  no: 'M4 4l8 8M12 4l-8 8',
  cut: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM3.8 3.8l8.4 8.4',
  wait: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM8 5v3l2 1.5',
  live: 'M8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM8 7.5v1',
  pause: 'M6 4v8M10 4v8',
  plus: 'M8 3.5v9M3.5 8h9',
  minus: 'M3.5 8h9',
  warn: 'M8 3v6M8 12.5v.1',
  next: 'M6 4l4 4-4 4',
}

export type IconName = keyof typeof ICONS
export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'plain'
/** A state always has a shape and a word as well as a colour. */
export type Look = readonly [tone: Tone, icon: IconName, word: string]

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={ICONS[name]} />
  </svg>
)

export const Badge = ({ look: [tone, icon, word] }: { look: Look }) => (
  <span class={`badge ${tone}`}>
    <Icon name={icon} />
    {word}
  </span>
)

export const Brand = () => (
  <h1 class="brand">
    <svg viewBox="0 0 24 24" aria-hidden="true">
      <rect x="1.5" y="4" width="14" height="10" rx="5" />
      <rect x="8.5" y="10" width="14" height="10" rx="5" />
    </svg>
    capchain
  </h1>
)

export const Empty = ({ title, children }: Parent & { title: string }) => (
  <div class="empty">
    <h2>{title}</h2>
    {children}
  </div>
)

export const Section = ({ title, children }: Parent & { title: string }) => (
  <section>
    <h3>{title}</h3>
    {children}
  </section>
)

export const Notice = ({ look: [tone, icon, word], children }: Parent & { look: Look }) => (
  <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
    <Icon name={icon} />
    <div>
      <strong>{word}</strong>
      {children}
    </div>
  </div>
)

export const LinkButton = ({ onClick, children }: Parent & { onClick: () => void }) => (
  <button type="button" class="link" onClick={onClick}>
    {children}
  </button>
)

interface FaultProps {
  readonly fault?: Pick<Decision, 'reason' | 'suggestion'> | undefined
  readonly retry?: (() => void) | undefined
}

export function Fault({ fault, retry }: FaultProps) {
  const show = useShow()
  if (!fault) return null
  return (
    <Notice look={['bad', 'warn', show(fault.reason)]}>
      {retry && <LinkButton onClick={retry}>Retry</LinkButton>}
      {fault.suggestion && <p>{show(fault.suggestion)}</p>}
    </Notice>
  )
}

/** Named values. Those that are absent are left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }) {
  const show = useShow()
  const present = Object.entries(facts).filter(([, value]) => value)
  return (
    <dl class="facts">
      {present.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === 'string' ? show(value) : value}</dd>
        </div>
      ))}
    </dl>
  )
}

export const Code = ({ text }: { text: string | undefined }) => (
  <>
    <code>{useShow()(text)}</code>{' '}
  </>
)

/** One line of a list's row. Where the row is too narrow for it, pointing at it shows the whole. */
export function Line({ text, style }: { text: string | undefined; style?: string }) {
  const shown = useShow()(text)
  return (
    <span class={style} title={shown}>
      {shown}
    </span>
  )
}

interface FieldProps {
  readonly label: string
  readonly value: string
  readonly onChange: (value: string) => void
  readonly placeholder?: string
  readonly rows?: number
  readonly suggestions?: readonly (string | readonly [value: string, label: string])[]
}

/** Spelling checks and form memory are off, as either could copy what is typed elsewhere. */
export function Field({ label, value, onChange, placeholder, rows, suggestions }: FieldProps) {
  const id = useId()
  const shared = {
    ...{ id, value, placeholder, autocomplete: 'off', spellcheck: false },
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {rows ? <textarea {...shared} rows={rows} /> : <input {...shared} type="text" list={`${id}-list`} />}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => {
            const [option, meaning] = [suggestion].flat()
            return <option key={option} value={option} label={meaning} />
          })}
        </datalist>
      )}
    </div>
  )
}

/** A toolbar's text box. The key `/` goes to the first. */
export const Filter = ({ label, value, onChange }: FieldProps) => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    value={value}
    maxLength={2048}
    spellcheck={false}
    onInput={({ currentTarget }) => onChange(currentTarget.value)}
  />
)

export const Form = ({ onSubmit, children }: Parent & { onSubmit: () => void }) => (
  <form
    onSubmit={(event) => {
      event.preventDefault()
      onSubmit()
    }}
  >
    {children}
  </form>
)

interface ChoiceProps<Value> {
  readonly label: string
  readonly options: Readonly<Record<string, Value>>
  readonly value: Value
  readonly onChange: (value: Value) => void
}

export const Choice = <Value,>({ label, options, value, onChange }: ChoiceProps<Value>) => (
  <fieldset class="choice" aria-label={label}>
    {Object.entries(options).map(([word, option]) => (
      <button key={word} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
        {word}
      </button>
    ))}
  </fieldset>
)

/** A decision, with all that it says of why. */
export function Verdict({ decision, look }: { decision: Decision; look: Look }) {
  const show = useShow()
  const { authorized, code, reason, agent, rule, link, missing_claims: missing = [], suggestion } = decision
  return (
    <div class="verdict" data-code={code}>
      <Notice look={look}>
        {!authorized && <Code text={code} />}
        <p>{show(reason)}</p>
      </Notice>
      <Facts
        facts={{
          Holder: agent,
          Rule: rule && <Code text={rule} />,
          Link: link && <Code text={shortId(link)} />,
          Missing: missing.length > 0 && missing.map((claim) => <Code key={claim} text={claim} />),
          'Next step': suggestion,
        }}
      />
    </div>
  )
}
