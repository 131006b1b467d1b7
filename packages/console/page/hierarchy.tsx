import { useMemo, useState } from 'preact/hooks'
import { formatDuration } from '../../core/duration.js'
import type { AgentNode } from '../../guard/agents/hierarchy.js'
import { Agent, type Preview, STATES } from './agent.js'
import { api, type Pulse, useLoad } from './api.js'
import type { Focus } from './decisions.js'
import { List } from './list.js'
import { Badge, Choice, Empty, Fault, Filter, Icon, type Look } from './parts.js'
import { counted, number, useShow } from './text.js'
import { everyAgent, rowsOf, type TreeRow } from './tree.js'

/** Tokens also end with no word to anyone. */
const RELOAD_SECONDS = 10

export function Hierarchy({ pulse, onFocus }: { pulse: Pulse; onFocus: (focus: Focus) => void }) {
  const [ended, setEnded] = useState(true)
  const [filter, setFilter] = useState('')
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set())
  const [selected, setSelected] = useState<string>()
  const [attempt, setAttempt] = useState<Attempt>()
  const version = `${pulse.version} ${Math.floor(pulse.now / RELOAD_SECONDS)}`
  const { value: roots, fault } = useLoad(() => api('hierarchy', { ended }), `${version} ${ended}`)
  const { preview, previewFault } = usePreview(attempt, version)
  const agents = useMemo(() => everyAgent(roots ?? []), [roots])
  const marks = useMemo(() => marksOf(preview), [preview])
  // Nothing that a revocation would reach may stay hidden.
  const rows = useMemo(
    () => rowsOf(roots ?? [], preview ? new Set() : folded, preview ? '' : filter),
    [roots, folded, filter, preview],
  )
  const agent = agents.find(({ id }) => id === selected)

  function select(id: string | undefined): void {
    if (id !== selected) setAttempt(undefined)
    setSelected(id)
  }

  function toggle(id: string): void {
    const next = new Set(folded)
    if (!next.delete(id)) next.add(id)
    setFolded(next)
  }

  function onKey(key: string, { node, isOpen }: TreeRow): void {
    if (key === (isOpen ? 'ArrowLeft' : 'ArrowRight')) toggle(node.id)
    else if (key === 'ArrowLeft') select(node.parent ?? node.id)
    else if (key === 'ArrowRight') select(node.children[0]?.id)
  }

  return (
    <div class="split">
      <div class="pane agents">
        <div class="toolbar">
          <Filter label="Filter by agent, role or task" value={filter} onChange={setFilter} />
          <Choice label="Agents shown" options={{ All: true, 'At work': false }} value={ended} onChange={setEnded} />
          <span class="quiet end">
            {counted(agents.length, 'agent')}, {number(agents.filter(({ state }) => state === 'live').length)} live
          </span>
        </div>
        <Fault fault={fault ?? previewFault} />
        {rows.length > 0 ? (
          <>
            <div class="row heading" aria-hidden="true">
              {['Agent', 'Role', 'Task', 'Time left', 'Calls left', 'State'].map((name) => (
                <span key={name}>{name}</span>
              ))}
            </div>
            <List
              {...{ rows, selected, onKey }}
              label="Agents"
              role="tree"
              rowHeight={38}
              keyOf={({ node }) => node.id}
              onSelect={({ node }) => select(node.id)}
              attributesOf={({ node, depth, isOpen }) => ({
                'aria-level': depth + 1,
                'aria-expanded': isOpen,
                class: `row ${marks.has(node.id) ? 'marked' : ''}`,
              })}
              draw={(row) => <AgentRow row={row} now={pulse.now} mark={marks.get(row.node.id)} onToggle={toggle} />}
            />
          </>
        ) : (
          roots && <NoAgents isFiltered={agents.length > 0 || !ended} />
        )}
      </div>
      <aside class="detail" aria-label="Agent">
        {agent ? (
          <Agent
            key={agent.id}
            {...{ agent, version, preview, onFocus }}
            now={pulse.now}
            onPreview={(isOn) => setAttempt(isOn ? { agent: agent.id } : undefined)}
          />
        ) : (
          <Empty title="Select an agent">
            <p>See what it can really do and what each link narrowed, or cut it off with all below it.</p>
            <p>
              <kbd>↑</kbd> <kbd>↓</kbd> move · <kbd>←</kbd> <kbd>→</kbd> fold · <kbd>/</kbd> filter
            </p>
          </Empty>
        )}
      </aside>
    </div>
  )
}

/** One press of Revoke. */
interface Attempt {
  readonly agent: string
}

/** Kept fresh, as the subtree may grow while the person thinks. A late answer to an earlier attempt is never shown. */
function usePreview(attempt: Attempt | undefined, version: string) {
  const { value, fault } = useLoad(
    async () => attempt && { attempt, preview: await api('previewRevoke', attempt) },
    useMemo(() => [attempt, version], [attempt, version]),
  )
  return { preview: value?.attempt === attempt ? value?.preview : undefined, previewFault: fault }
}

const marksOf = ({ cutOff, narrowed }: Preview = { cutOff: [], narrowed: [] }): Map<string, Look> =>
  new Map([
    ...cutOff.map((id): [string, Look] => [id, ['bad', 'cut', 'Will be cut off']]),
    ...narrowed.map((id): [string, Look] => [id, ['warn', 'minus', 'Loses a token']]),
  ])

interface RowProps {
  readonly row: TreeRow
  readonly now: number
  readonly mark: Look | undefined
  readonly onToggle: (id: string) => void
}

function AgentRow({ row: { node, depth, isOpen }, now, mark, onToggle }: RowProps) {
  const show = useShow()
  const { id, role, task, state } = node
  const budget = node.tokens.length > 0 ? node.budget : undefined
  return (
    <>
      <span class={`name ${state}`}>
        <span class="guides" style={{ width: `${depth * 20}px` }} />
        <button
          type="button"
          class="fold"
          tabIndex={-1}
          aria-hidden="true"
          disabled={isOpen === undefined}
          onClick={() => onToggle(id)}
        >
          <Icon name={isOpen === undefined ? 'live' : 'next'} />
        </button>
        <span title={show(id)}>{show(id)}</span>
      </span>
      <span>{show(role)}</span>
      <span class="quiet">{show(task)}</span>
      <span class="quiet">{lifeOf(node, now)}</span>
      <span class="budget">
        {budget && <meter aria-hidden="true" max={budget.limit} value={budget.left} />}
        {budget && `${number(budget.left)}/${number(budget.limit)}`}
      </span>
      <span>
        <Badge look={mark ?? STATES[state]} />
      </span>
    </>
  )
}

const lifeOf = ({ renews, expires }: AgentNode, now: number): string =>
  renews ? 'renews' : expires === undefined ? '' : formatDuration(expires - now)

const NoAgents = ({ isFiltered }: { isFiltered: boolean }) =>
  isFiltered ? (
    <Empty title="No agent matches">
      <p>Clear the filter, or show all agents.</p>
    </Empty>
  ) : (
    <Empty title="No agents yet">
      <p>They appear here as soon as a session starts in this project. To make one now:</p>
      <pre>capchain token mint --agent lead --role coordinator</pre>
    </Empty>
  )
