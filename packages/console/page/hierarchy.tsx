import { useMemo, useState } from 'preact/hooks'
import { flatten } from '../../core/lists.js'
import type { AgentNode } from '../../guard/operator.js'
import { parameter } from './address.js'
import { Agent, callsLeft, STATES } from './agent.js'
import { api, type Input, useLoad, usePulse } from './api.js'
import { List } from './list.js'
import { Badge, Choice, Empty, Fault, Filter, Icon, Line, type Look } from './parts.js'
import type { Preview, Undelivered } from './revocation.js'
import { Split } from './split.js'
import { counted, joined, number, timeLeft } from './text.js'
import { holding, rowsOf, type TreeRow } from './tree.js'

const textsOf = ({ id, label, role, task, state }: AgentNode) => [id, label, role, task, STATES[state][2]]

export function Hierarchy({ onUndelivered }: { onUndelivered: (undelivered: Undelivered) => void }) {
  const { version, now } = usePulse()
  const [shown, setShown] = parameter('shown')
  const [filter, setFilter] = parameter('filter')
  const [selected, setSelected] = parameter('agent')
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set())
  const [attempt, setAttempt] = useState<Attempt>()
  const ended = shown !== 'working'
  const hierarchy = useLoad(
    () => api('hierarchy', { ended }),
    `${version} ${ended}`,
    (nodes) => flatten(nodes).map(({ expires }) => expires),
  )
  const { value: roots } = hierarchy
  const previewing = usePreview(attempt?.agent === selected ? attempt : undefined, roots)
  const { preview } = previewing
  const agents = useMemo(() => flatten(roots ?? []), [roots])
  const marks = useMemo(() => marksOf(preview), [preview])
  // While a revocation waits for its answer, the list holds only those that it would reach, so that they are in view.
  const isReached = ({ id }: AgentNode): boolean => marks.has(id) || id === selected
  const rows = useMemo(
    () => rowsOf(roots ?? [], folded, preview ? isReached : holding(filter, textsOf)),
    [roots, folded, filter, preview],
  )

  function select(id: string | undefined): void {
    if (id !== selected) setAttempt(undefined)
    setSelected(id)
  }

  function toggle(id: string): void {
    const next = new Set(folded)
    if (!next.delete(id)) next.add(id)
    setFolded(next)
  }

  function onKey(key: string, { node, isOpen }: TreeRow<AgentNode>): void {
    if (key === (isOpen ? 'ArrowLeft' : 'ArrowRight')) toggle(node.id)
    else if (key === 'ArrowLeft') select(node.parent ?? node.id)
    else if (key === 'ArrowRight') select(node.children[0]?.id)
  }

  const onPreview = (isOn: boolean): void => setAttempt(isOn ? { agent: selected } : undefined)
  return (
    <Split
      label="Agent"
      detail={selected && <Agent key={selected} id={selected} {...{ preview, onPreview, onUndelivered }} />}
      placeholder={<Hint />}
      onClose={() => (attempt ? onPreview(false) : select(undefined))}
    >
      <div class="toolbar">
        <Filter label="Filter by agent, role or task" value={filter} onChange={setFilter} />
        <Choice label="Agents shown" options={{ All: '', 'At work': 'working' }} value={shown} onChange={setShown} />
        {roots && (
          <span class="quiet end spare">
            {counted(agents.length, 'agent')}, {number(agents.filter(({ state }) => state === 'live').length)} live
          </span>
        )}
      </div>
      <Fault {...(hierarchy.fault ? hierarchy : previewing)} />
      {rows.length > 0 ? (
        <List
          {...{ rows, selected, onKey }}
          label="Agents"
          role="tree"
          keyOf={({ node }) => node.id}
          onSelect={({ node }) => select(node.id)}
          attributesOf={({ node, depth, isOpen }) => ({
            'aria-level': depth + 1,
            'aria-expanded': isOpen,
            class: `row agent ${marks.has(node.id) ? 'marked' : ''}`,
          })}
          draw={(row) => <AgentRow row={row} now={now} mark={marks.get(row.node.id)} onToggle={toggle} />}
        />
      ) : (
        roots && <NoAgents isFiltered={agents.length > 0 || !ended} />
      )}
    </Split>
  )
}

/** One press of Revoke. */
type Attempt = Input<'previewRevoke'>

/** Kept fresh, as the subtree may grow while the person thinks. A late answer to an earlier attempt is never shown. */
function usePreview(attempt: Attempt | undefined, roots: unknown) {
  const { value, fault, retry } = useLoad(
    async () => attempt && { attempt, preview: await api('previewRevoke', attempt) },
    useMemo(() => attempt && [attempt, roots], [attempt, roots]),
  )
  return { preview: value?.attempt === attempt ? value?.preview : undefined, fault, retry }
}

const marksOf = (preview: Preview | undefined): Map<string, Look> =>
  new Map([
    ...(preview?.cutOff ?? []).map((id): [string, Look] => [id, ['bad', 'cut', 'Will be cut off']]),
    ...(preview?.narrowed ?? []).map((id): [string, Look] => [id, ['warn', 'minus', 'Loses a token']]),
  ])

interface RowProps {
  readonly row: TreeRow<AgentNode>
  readonly now: number
  readonly mark: Look | undefined
  readonly onToggle: (id: string) => void
}

function AgentRow({ row: { node, depth, isOpen }, now, mark, onToggle }: RowProps) {
  const { id, label, role, task, state, budget, renews, expires } = node
  const life = renews ? 'renews' : expires !== undefined && timeLeft(expires, now)
  return (
    <>
      <span class="indent" style={{ '--depth': depth }}>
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
      </span>
      <Line style={`name ${state}`} text={label} />
      <Badge look={mark ?? STATES[state]} />
      <Line style="quiet second" text={joined([budget && callsLeft(budget), life, role, task && `task ${task}`])} />
    </>
  )
}

const Hint = () => (
  <Empty title="Select an agent">
    <p>See what it can really do and what each link narrowed, or cut it off with all below it.</p>
    <p>
      <kbd>↑</kbd> <kbd>↓</kbd> move · <kbd>←</kbd> <kbd>→</kbd> fold · <kbd>/</kbd> filter
    </p>
  </Empty>
)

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
