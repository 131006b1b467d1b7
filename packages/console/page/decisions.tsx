import { useMemo, useState } from 'preact/hooks'
import { api, type Pulse, useAction, useLoad } from './api.js'
import { Ask } from './ask.js'
import { Entry, lookOf } from './entry.js'
import { List } from './list.js'
import { type LogFilter, type LogRow, useLog } from './log.js'
import { Badge, Choice, Empty, Fault, Filter, type Look } from './parts.js'
import { clockTime, counted, number, useShow } from './text.js'
import { Timeline } from './timeline.js'

/** How another view opens this one. */
export interface Focus {
  readonly agent: string
  readonly isAsking: boolean
}

const KINDS: Readonly<Record<string, LogFilter>> = {
  All: {},
  Refused: { decision: 'deny' },
  Allowed: { decision: 'allow' },
  Grants: { event: 'grant' },
  Revocations: { event: 'revocation' },
}

export function Decisions({ pulse, focus }: { pulse: Pulse; focus: Focus | undefined }) {
  const [pattern, setPattern] = useState('')
  const [agent, setAgent] = useState(focus?.agent ?? '')
  const [kind, setKind] = useState(KINDS.All)
  const [isAsking, setAsking] = useState(focus?.isAsking ?? false)
  const [selected, setSelected] = useState<string>()
  const [place, setPlace] = useState({ isAtTop: true, isNearEnd: false })
  const [restarts, setRestarts] = useState(0)
  const filter = useMemo(
    () => ({ ...kind, pattern: pattern.trim() || undefined, agent: agent.trim() || undefined }),
    [kind, pattern, agent, restarts],
  )
  const log = useLog(filter, pulse.head, place.isAtTop, place.isNearEnd)
  const { rows } = log
  const isFiltered = Object.values(filter).some(Boolean)

  function select({ key }: LogRow): void {
    setSelected(key)
    setAsking(false)
  }

  function toNewest(): void {
    setPlace({ isAtTop: true, isNearEnd: false })
    setSelected(undefined)
    setRestarts(restarts + 1)
  }

  return (
    <div class="split">
      <div class="pane log">
        <div class="toolbar">
          <Filter label="Search tool, resource, reason" value={pattern} onChange={setPattern} />
          <Filter label="Agent and those below it" value={agent} onChange={setAgent} />
          <Choice label="Entries shown" options={KINDS} value={kind} onChange={setKind} />
        </div>
        <Fault fault={log.fault} />
        {rows.length > 0 ? (
          <>
            <Timeline rows={rows} onSelect={select} />
            <div class="row heading" aria-hidden="true">
              {['Time', 'Outcome', 'Agent', 'Tool', 'What'].map((name) => (
                <span key={name}>{name}</span>
              ))}
            </div>
            <List
              {...{ rows, selected }}
              label="Log entries"
              role="listbox"
              rowHeight={34}
              keyOf={({ key }) => key}
              onSelect={select}
              onScroll={setPlace}
              draw={(row) => <EntryRow row={row} />}
            />
          </>
        ) : (
          <NoEntries isFiltered={isFiltered} searched={log.next && !log.fault ? log.head + 1 - log.next : undefined} />
        )}
        <footer class="toolbar">
          <Integrity pulse={pulse} />
          {place.isAtTop ? (
            <span class="quiet end">Following live</span>
          ) : (
            <button type="button" class="link end" onClick={toNewest}>
              Back to newest{pulse.head > log.head && ` (${number(pulse.head - log.head)} new)`}
            </button>
          )}
        </footer>
      </div>
      <aside class="detail" aria-label="Explanation">
        <Choice
          label="Panel"
          options={{ 'Why?': false, 'Would this be allowed?': true }}
          value={isAsking}
          onChange={setAsking}
        />
        <div hidden={!isAsking}>
          <Ask initialAgent={agent} isShown={isAsking} />
        </div>
        {!isAsking &&
          (selected ? (
            <Entry entryKey={selected} />
          ) : (
            <Empty title="Select an entry">
              <p>Each one names the link and the rule that decided, and the claim that was missing.</p>
            </Empty>
          ))}
      </aside>
    </div>
  )
}

function EntryRow({ row }: { row: LogRow }) {
  const show = useShow()
  const { time, agent, tool, event, action, resource, reason, dryRun } = row
  const isAccess = event === 'decision' && resource !== undefined
  return (
    <>
      <span class="quiet">{clockTime(time)}</span>
      <span>
        <Badge look={lookOf(row)} />
      </span>
      <span>{show(agent)}</span>
      <span class="quiet">{show(tool)}</span>
      <span class={isAccess ? 'mono' : 'quiet'}>
        {dryRun && <span class="badge plain">trial</span>} {show(isAccess ? `${action} ${resource}` : reason)}
      </span>
    </>
  )
}

function NoEntries({ isFiltered, searched }: { isFiltered: boolean; searched: number | undefined }) {
  if (searched !== undefined) return <Empty title="Searching…">{counted(searched, 'entry', 'entries')} read</Empty>
  return isFiltered ? (
    <Empty title="No entry matches">
      <p>Capitals count, and * stands for any text. An agent is named by its whole id.</p>
    </Empty>
  ) : (
    <Empty title="Nothing is recorded yet">
      <p>Every tool call, grant and revocation appears here as it happens. If none does, check the hook:</p>
      <pre>capchain doctor</pre>
    </Empty>
  )
}

function Integrity({ pulse: { now, head } }: { pulse: Pulse }) {
  const show = useShow()
  const { reached, report, failure } = useLoad(() => api('integrity', {}), now).value ?? {}
  const again = useAction()
  const problem = report?.fault?.reason ?? failure
  const verdict: Look = report?.intact ? ['good', 'yes', 'Log intact'] : ['bad', 'warn', 'Log damaged']
  const unchecked: Look = failure ? ['warn', 'warn', 'Log not checked'] : ['plain', 'wait', 'Checking the log']
  const newer = report && head > report.last ? `, ${number(head - report.last)} newer` : ''
  const sound = report && `${counted(report.entries, 'entry', 'entries')} verified${newer}`
  return (
    <>
      <Badge look={report ? verdict : unchecked} />
      <span class="quiet">{show(problem ?? sound)}</span>
      {reached === undefined ? (
        <button type="button" class="link" onClick={() => again.run(() => api('integrity', { again: true }))}>
          Verify again
        </button>
      ) : (
        <progress aria-label="Verifying the log" max={head} value={reached} />
      )}
    </>
  )
}
