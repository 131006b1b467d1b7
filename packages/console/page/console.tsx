import { render } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Decision } from '../../core/decision.js'
import { api, type Pulse, useLoad } from './api.js'
import { Decisions, type Focus } from './decisions.js'
import { Hierarchy } from './hierarchy.js'
import { Inspector } from './inspector.js'
import { Brand, Empty, Fault, Notice } from './parts.js'
import { Requests } from './requests.js'
import { currentSecret, takeSecret } from './secret.js'
import { Root, timeLeft, useShow } from './text.js'

const VIEWS = ['Hierarchy', 'Decisions', 'Requests', 'Inspector'] as const
type View = (typeof VIEWS)[number]

const PULSE_MS = 500
const hashOf = (view: View): string => `#${view.toLowerCase()}`

/** Also moves a secret out of the address bar. */
function viewInAddress(): View {
  if (takeSecret(location.hash)) history.replaceState(null, '', '/')
  return VIEWS.find((view) => hashOf(view) === location.hash) ?? 'Hierarchy'
}

function onShortcut(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target as Element).matches('input, textarea')) return
  const view = VIEWS[Number(event.key) - 1]
  if (view) location.hash = hashOf(view)
  if (event.key !== '/') return
  event.preventDefault()
  document.querySelector<HTMLElement>('input[type=search]')?.focus()
}

function App() {
  const [view, setView] = useState(viewInAddress)
  const [beat, setBeat] = useState(0)
  useEffect(() => {
    addEventListener('hashchange', () => setView(viewInAddress()))
    addEventListener('keydown', onShortcut)
    setInterval(() => setBeat((count) => count + 1), PULSE_MS)
  }, [])
  const secret = currentSecret()
  const { value: pulse, fault } = useLoad(async () => (secret ? api('pulse', {}) : undefined), beat)
  if (!secret || fault?.code === 'locked') return <Locked hasEnded={secret.length === 64} />
  if (!pulse) return <Fault fault={fault} />
  return (
    <Root.Provider value={pulse.root}>
      <Console {...{ view, pulse, fault }} />
    </Root.Provider>
  )
}

function Console({ view, pulse, fault }: { view: View; pulse: Pulse; fault: Decision | undefined }) {
  const show = useShow()
  const { version, now, root, pausedUntil, observing, policyFault } = pulse
  const [focus, setFocus] = useState<Focus>()
  const requests = useLoad(() => api('requests', {}), `${version} ${Math.floor(now / 10)}`)
  const ownKeys = useLoad(() => api('trust', {}), view).value
  const waiting = requests.value?.filter(({ state }) => state === 'pending').length ?? 0
  const project = show(root.split(/[\\/]/).at(-1))
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${project} · capchain`
  }, [waiting, project])
  useEffect(() => () => void (view === 'Decisions' && setFocus(undefined)), [view])

  function onFocus(next: Focus): void {
    setFocus(next)
    location.hash = hashOf('Decisions')
  }

  return (
    <>
      <header class="top">
        <Brand />
        <nav>
          {VIEWS.map((name, index) => (
            <a key={name} href={hashOf(name)} aria-current={name === view && 'page'} title={`Key: ${index + 1}`}>
              {name}
              {name === 'Requests' && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <span class="quiet end" title={show(root)}>
          {project}
        </span>
      </header>
      <Fault fault={fault} />
      {policyFault && (
        <Fault fault={{ reason: 'The policy is broken, so calls are refused', suggestion: policyFault }} />
      )}
      {pausedUntil && <Notice look={['warn', 'pause', `Enforcement is paused: ${timeLeft(pausedUntil, now)}`]} />}
      {observing && <Notice look={['warn', 'warn', 'The policy only observes: most refused calls go ahead']} />}
      <main>
        {view === 'Hierarchy' && <Hierarchy {...{ pulse, onFocus }} />}
        {view === 'Decisions' && <Decisions {...{ pulse, focus }} />}
        {view === 'Requests' && <Requests requests={requests.value} fault={requests.fault} now={now} />}
        {view === 'Inspector' && <Inspector ownKeys={ownKeys} />}
      </main>
    </>
  )
}

const Locked = ({ hasEnded }: { hasEnded: boolean }) => (
  <main class="locked">
    <Brand />
    <Empty title="Paste the link from your terminal">
      <p>
        <code>capchain ui</code> printed a link with a secret. It does not hand that to the browser itself, because
        agents can read command lines.
      </p>
      <input
        type="text"
        aria-label="Link"
        placeholder={`${location.origin}/#secret=…`}
        autocomplete="off"
        spellcheck={false}
        ref={(input) => input?.focus()}
        onInput={({ currentTarget }) => takeSecret(currentTarget.value)}
      />
      {hasEnded && <p role="alert">The last link is not this console's. Each start makes a new one.</p>}
    </Empty>
  </main>
)

render(<App />, document.body)
