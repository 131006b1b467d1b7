import { render } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { currentView, followAddress, latestAddressOf, useAddress, VIEWS } from './address.js'
import { api, LatestPulse, useLoad, usePulse } from './api.js'
import { useConnection } from './connection.js'
import { Decisions } from './decisions.js'
import { Hierarchy } from './hierarchy.js'
import { Inspector } from './inspector.js'
import { isTyping, keepFocus, useKeys } from './keys.js'
import { Lock } from './lock.js'
import { Brand, Fault, Notice } from './parts.js'
import { Report } from './report.js'
import { Requests, useRequests } from './requests.js'
import { type Undelivered, UndeliveredNotice } from './revocation.js'
import { currentSecret } from './secret.js'
import { Root, timeLeft, useShow } from './text.js'

const isOpenedByLink = location.hash.startsWith('#secret=')

function onShortcut(event: KeyboardEvent): void {
  if (isTyping(event)) return
  const view = VIEWS[Number(event.key) - 1]
  if (view) location.hash = latestAddressOf(view)
  if (event.key !== '/') return
  event.preventDefault()
  document.querySelector<HTMLElement>('input[type=search]')?.focus()
}

function App() {
  useAddress()
  const secret = currentSecret()
  const { pulse, fault, retry } = useConnection(secret)
  if (!secret || fault?.code === 'locked') {
    return <Lock isRefused={secret === '' ? isOpenedByLink : secret.length === 64} onSecret={retry} />
  }
  return (
    <Root.Provider value={pulse?.root}>
      <Fault {...{ fault, retry }} />
      {pulse && (
        <LatestPulse.Provider value={{ ...pulse, isConnected: !fault }}>
          <Console />
        </LatestPulse.Provider>
      )}
    </Root.Provider>
  )
}

function Console() {
  const show = useShow()
  const view = currentView()
  const { now, root, pausedUntil, observing, policyFault } = usePulse()
  const [undelivered, setUndelivered] = useState<Undelivered>()
  const requests = useRequests()
  const ownKeys = useLoad(() => api('trust', {}), view).value
  const waiting = requests.value?.filter(({ state }) => state === 'pending').length ?? 0
  const project = show(root.split(/[\\/]/).at(-1))
  useKeys(onShortcut)
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${project} · capchain`
  }, [waiting, project])

  return (
    <>
      <header class="top">
        <Brand />
        <nav>
          {VIEWS.map((name, index) => (
            <a
              key={name}
              href={latestAddressOf(name)}
              aria-current={name === view && 'page'}
              title={`Key: ${index + 1}`}
            >
              {name}
              {name === 'Requests' && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <span class="quiet end" title={show(root)}>
          {project}
        </span>
      </header>
      {policyFault && (
        <Fault fault={{ reason: 'The policy is broken, so calls are refused', suggestion: policyFault }} />
      )}
      {pausedUntil && <Notice look={['warn', 'pause', `Enforcement is paused: ${timeLeft(pausedUntil, now)}`]} />}
      {observing && <Notice look={['warn', 'warn', 'The policy only observes: most refused calls go ahead']} />}
      {undelivered && <UndeliveredNotice {...undelivered} onDismiss={() => setUndelivered(undefined)} />}
      <main tabIndex={-1}>
        {view === 'Hierarchy' && <Hierarchy onUndelivered={setUndelivered} />}
        {view === 'Decisions' && <Decisions />}
        {view === 'Requests' && <Requests {...requests} />}
        {view === 'Report' && <Report />}
        {view === 'Inspector' && <Inspector ownKeys={ownKeys} />}
      </main>
    </>
  )
}

followAddress()
keepFocus()
render(<App />, document.body)
