import { useMemo, useState } from 'preact/hooks'
import { flatten } from '../../core/lists.js'
import { type Section as Items, sectionsOf, sharedSection, totalsOf } from '../../guard/display.js'
import type { AgentReport, Report as Found } from '../../guard/operator.js'
import { addressOf, parameter } from './address.js'
import { STATES } from './agent.js'
import { api, useLoad, usePulse } from './api.js'
import { List } from './list.js'
import { Badge, Code, Empty, Facts, Fault, Filter, Line, LinkButton, Notice, Section } from './parts.js'
import { Split } from './split.js'
import { counted, dayAndTime, joined, number, useShow } from './text.js'
import { holding, rowsOf } from './tree.js'

const MOST_ITEMS = 12
/** Selects the findings about the whole run. No agent's id holds a line break. */
const FINDINGS = '\n'

const textsOf = ({ id, label, task, files, commands }: AgentReport) => [
  ...[id, label, task],
  ...files,
  ...commands.map(({ command }) => command),
]

export function Report() {
  const [of, setOf] = parameter('of')
  // Another run starts afresh, so that the last one is never shown under its name.
  return <Run key={of} {...{ of, setOf }} />
}

function Run({ of, setOf }: { of: string; setOf: (id: string) => void }) {
  const show = useShow()
  const { version } = usePulse()
  const [filter, setFilter] = parameter('filter')
  const [selected, setSelected] = parameter('agent')
  const { value: report, fault, retry } = useLoad(() => api('report', { agent: of || undefined }), version)
  const runs = useLoad(() => api('runs', {}), report?.title).value ?? []
  const rows = useMemo(() => rowsOf(report?.agents ?? [], undefined, holding(filter, textsOf)), [report, filter])
  const agent = report && flatten(report.agents).find(({ id }) => id === selected)
  const findings = report && <Findings report={report} />
  return (
    <Split
      isWide
      label="Report"
      detail={agent ? <AgentDetail key={selected} {...{ agent, report }} /> : selected === FINDINGS && findings}
      placeholder={findings}
      onClose={() => setSelected(undefined)}
    >
      <div class="toolbar">
        <select aria-label="Run" value={of} onChange={({ currentTarget }) => setOf(currentTarget.value)}>
          <option value="">The latest session</option>
          {of && !runs.some(({ id }) => id === of) && <option value={of}>{show(report?.title)}</option>}
          {runs.map(({ id, label, created }) => (
            <option key={id} value={id}>
              {joined([dayAndTime(created * 1000), show(label)])}
            </option>
          ))}
        </select>
        <Filter label="Filter by agent, file or command" value={filter} onChange={setFilter} />
        {report && report.agents.length > 0 && (
          <LinkButton onClick={() => setSelected(FINDINGS)}>
            {joined(['Summary', report.sharedFiles.length > 0 && counted(report.sharedFiles.length, 'shared file')])}
          </LinkButton>
        )}
      </div>
      <Fault {...{ fault, retry }} />
      {rows.length > 0 ? (
        <List
          {...{ rows, selected }}
          label="Agents of the run"
          role="tree"
          keyOf={({ node }) => node.id}
          onSelect={({ node }) => setSelected(node.id)}
          attributesOf={({ depth }) => ({ 'aria-level': depth + 1, class: 'row agent' })}
          draw={({ node, depth }) => (
            <>
              <span class="indent" style={{ '--depth': depth }} />
              <Line style="name" text={node.label} />
              {node.state && <Badge look={STATES[node.state]} />}
              <Line style="quiet second" text={joined([...totalsOf([node]), node.task && `task ${node.task}`])} />
            </>
          )}
        />
      ) : (
        report && <Empty title={report.agents.length > 0 ? 'No agent matches' : report.title} />
      )}
    </Split>
  )
}

function Findings({ report }: { report: Found }) {
  const show = useShow()
  const shared = sharedSection(report)
  if (report.agents.length === 0) return null
  return (
    <>
      <h2>{show(report.title)}</h2>
      <p class="quiet">{joined(totalsOf(flatten(report.agents)))}</p>
      {report.caveats.map((caveat) => (
        <Notice key={caveat} look={['warn', 'warn', caveat]} />
      ))}
      {shared.items.length > 0 ? <ItemList {...shared} /> : <Section title={shared.title}>None.</Section>}
      <p class="quiet">
        Select an agent to see what it did. For a pull request, run <code>capchain report --markdown</code>
      </p>
    </>
  )
}

function AgentDetail({ agent, report }: { agent: AgentReport; report: Found }) {
  const { id, label, role, task, person, started } = agent
  const shared = sharedSection({
    ...report,
    sharedFiles: report.sharedFiles.filter(({ agents }) => agents.includes(id)),
  })
  return (
    <>
      <header class="spread">
        <h2>{useShow()(label)}</h2>
      </header>
      <Facts
        facts={{
          Role: role,
          Task: task,
          Person: person?.subject,
          Started: started && dayAndTime(started),
          Work: joined(totalsOf([agent])),
        }}
      />
      <div class="actions">
        <a href={addressOf('Decisions', { agent: id })}>Its decisions</a>
        <a href={addressOf('Hierarchy', { agent: id })}>Its rights</a>
      </div>
      {[shared, ...sectionsOf(agent, report)].map(
        (section) => section.items.length > 0 && <ItemList key={section.title} {...section} />,
      )}
    </>
  )
}

function ItemList({ title, items }: Items) {
  const show = useShow()
  const [isWhole, setWhole] = useState(false)
  return (
    <Section title={title}>
      <ul class="items">
        {items.slice(0, isWhole ? undefined : MOST_ITEMS).map(({ name, note, key }) => (
          <li key={key ?? name}>
            <Code text={name} />
            {key ? (
              <a href={addressOf('Decisions', { entry: key })}>{show(note)}</a>
            ) : (
              <span class="quiet">{show(note)}</span>
            )}
          </li>
        ))}
      </ul>
      {!isWhole && items.length > MOST_ITEMS && (
        <LinkButton onClick={() => setWhole(true)}>{number(items.length - MOST_ITEMS)} more</LinkButton>
      )}
    </Section>
  )
}
