import { useMemo, useState } from 'preact/hooks'
import { parameter } from './address.js'
import { api, useLoad, usePulse } from './api.js'
import { Ask } from './ask.js'
import { Entry, lookOf } from './entry.js'
import { Integrity } from './integrity.js'
import { List } from './list.js'
import { type LogFilter, type LogRow, useLog } from './log.js'
import { Badge, Choice, Empty, Fault, Filter, Line } from './parts.js'
import { Split } from './split.js'
import { counted, dayAndTime, joined, number } from './text.js'
import { Timeline } from './timeline.js'

const KINDS = new Map<string, LogFilter>([
  ['All', {}],
  ['Refused', { decision: 'deny' }],
  ['Allowed', { event: 'decision', decision: 'allow', waived: false }],
  ['Asked', { decision: 'ask' }],
  ['Waived', { waived: true }],
  ['Grants', { event: 'grant' }],
  ['Revocations', { event: 'revocation' }],
])
const KIND_OPTIONS = Object.fromEntries([...KINDS.keys()].map((name) => [name, name === 'All' ? '' : name]))
const PANELS = { 'Why?': '', 'Would this be allowed?': 'trial' }

export function Decisions() {
  const { head, isConnected } = usePulse()
  const [pattern, setPattern] = parameter('search')
  const [agent, setAgent] = parameter('agent')
  const [kind, setKind] = parameter('kind')
  const [panel, setPanel] = parameter('panel')
  const [selected, setSelected] = parameter('entry')
  const [place, setPlace] = useState({ isAtTop: true, isNearEnd: false })
  const [restarts, setRestarts] = useState(0)
  const filter = useMemo(
    () => ({ ...KINDS.get(kind), pattern: pattern.trim() || undefined, agent: agent.trim() || undefined }),
    [kind, pattern, agent, restarts],
  )
  const log = useLog(filter, place.isAtTop, place.isNearEnd)
  const { rows } = log

  function select(key: string | undefined): void {
    setSelected(key)
    setPanel(undefined)
  }

  function toNewest(): void {
    setPlace({ isAtTop: true, isNearEnd: false })
    setSelected(undefined)
    setRestarts(restarts + 1)
  }

  const panels = <Choice label="Panel" options={PANELS} value={panel} onChange={setPanel} />
  const onSelect = ({ key }: LogRow): void => select(key)
  return (
    <Split
      label="Explanation"
      detail={(selected || panel) && [panels, <Panel key={selected} {...{ selected, agent, panel }} />]}
      placeholder={[panels, <Hint key="hint" />]}
      onClose={() => select(undefined)}
    >
      <div class="toolbar">
        <Filter label="Search the log" value={pattern} onChange={setPattern} />
        <Filter label="Agent and those below it" value={agent} onChange={setAgent} />
        <Choice label="Entries shown" options={KIND_OPTIONS} value={kind} onChange={setKind} />
        <button type="button" class="link when-narrow" onClick={() => setPanel('trial')}>
          Try a call
        </button>
      </div>
      {isConnected && <Fault {...log} />}
      {rows.length > 0 ? (
        <>
          <Timeline {...{ rows, onSelect }} />
          <List
            {...{ rows, selected, onSelect }}
            label="Log entries"
            role="listbox"
            keyOf={({ key }) => key}
            onScroll={setPlace}
            attributesOf={() => ({ class: 'row entry' })}
            draw={(row) => <EntryRow row={row} />}
          />
        </>
      ) : log.next === undefined ? (
        <NoEntries isFiltered={Object.values(filter).some(Boolean)} />
      ) : (
        <Empty title={log.fault || !isConnected ? 'Not searched yet' : 'Searching…'}>
          {counted(log.head + 1 - log.next, 'entry', 'entries')} read
        </Empty>
      )}
      {log.missing && (
        <p class="quiet footnote">Archives up to entry {number(log.missing)} are gone, and were not searched.</p>
      )}
      <footer class="toolbar spare">
        <Integrity />
        {place.isAtTop ? (
          <span class="quiet end">{isConnected && !log.fault ? 'Following live' : 'Not up to date'}</span>
        ) : (
          <button type="button" class="link end" onClick={toNewest}>
            Back to newest{head > log.head && ` (${number(head - log.head)} new)`}
          </button>
        )}
      </footer>
    </Split>
  )
}

function Panel({ selected, agent, panel }: Record<'selected' | 'agent' | 'panel', string>) {
  const { value, fault, retry } = useLoad(
    async () => (selected ? api('entry', { key: selected }) : undefined),
    selected,
  )
  if (selected && !value) return <Fault {...{ fault, retry }} />
  return panel ? <Ask {...{ agent }} entry={value?.entry} /> : value && <Entry {...value} />
}

function EntryRow({ row }: { row: LogRow }) {
  const { time, agent, label = agent, tool, event, action, resource, reason, dryRun } = row
  const isAccess = event === 'decision' && resource !== undefined
  const access = action === 'hold' ? resource : `${action} ${resource}`
  return (
    <>
      <Badge look={lookOf(row)} />
      <Line style={isAccess ? 'mono' : ''} text={isAccess ? access : reason} />
      <Line style="quiet second" text={joined([dayAndTime(time), dryRun && 'trial', tool, label])} />
    </>
  )
}

const Hint = () => (
  <Empty title="Select an entry">
    <p>Each one names the link and the rule that decided. A refusal also says what would mend it.</p>
  </Empty>
)

const NoEntries = ({ isFiltered }: { isFiltered: boolean }) =>
  isFiltered ? (
    <Empty title="No entry matches">
      <p>In a search, * stands for any text. An agent is named by its id, its short id, or "main".</p>
    </Empty>
  ) : (
    <Empty title="Nothing is recorded yet">
      <p>Every tool call, grant and revocation appears here as it happens. If none does, check the hook:</p>
      <pre>capchain doctor</pre>
    </Empty>
  )
