import { formatTime, toSeconds } from '../../core/duration.js'
import { flatten } from '../../core/lists.js'
import { type Item, printable, type Section, sectionsOf, sharedSection, totalsOf } from '../../guard/display.js'
import type { AgentReport, Report } from '../../guard/operator.js'
import { drawTree, paint } from '../output.js'

const MOST_ITEMS = 20
/** A role holds hundreds of rules, and the gravest come first. */
const MOST_UNUSED = 4
const TITLE_WIDTH = 15
const LINE_WIDTH = 80

function itemsOf({ title, items }: Section, isWhole: boolean, write: (item: Item) => string): string[] {
  const most = isWhole ? items.length : title === 'Never used' ? MOST_UNUSED : MOST_ITEMS
  const more = items.length - most
  return [...items.slice(0, most).map(write), ...(more > 0 ? [`and ${more} more`] : [])]
}

function summaryOf(agents: readonly AgentReport[]): string {
  const start = Math.min(...agents.flatMap(({ started }) => started ?? []))
  return [...(Number.isFinite(start) ? [formatTime(toSeconds(start))] : []), ...totalsOf(agents)].join(' · ')
}

const detailsOf = (agent: AgentReport, write: (text: string) => string): string =>
  [
    agent.person && `for ${write(agent.person.subject)}`,
    agent.task && `task ${write(agent.task)}`,
    summaryOf([agent]),
    agent.state === 'revoked' && 'revoked',
  ]
    .filter(Boolean)
    .join(' · ')

export function asText(report: Report, isWhole: boolean): string[] {
  if (report.agents.length === 0) return [report.title]
  const plain = ({ name, note }: Item): string => printable(note ? `${name} (${note})` : name)
  const linesOf = (agent: AgentReport): string[] => [
    `${paint('bold', agent.label)}  ${paint('dim', detailsOf(agent, printable))}`,
    ...sectionsOf(agent, report).flatMap((section) =>
      filled(itemsOf(section, isWhole, plain)).map(
        (line, index) => (index === 0 ? section.title : '').padEnd(TITLE_WIDTH) + line,
      ),
    ),
  ]
  const shared = sharedSection(report)
  const flagged = itemsOf(shared, isWhole, plain).map((line) => `  ${line}`)
  return [
    `${paint('bold', report.title)}  ${summaryOf(flatten(report.agents))}`,
    ...drawTree(report.agents, linesOf),
    ...(flagged.length > 0 ? ['', paint('yellow', shared.title), ...flagged] : []),
    ...report.caveats.flatMap((caveat) => ['', caveat]),
  ]
}

/** As many items to a line as fit. */
function filled(items: readonly string[]): string[] {
  const lines: string[] = []
  for (const item of items) {
    const last = lines.at(-1)
    if (last !== undefined && last.length + item.length < LINE_WIDTH) lines[lines.length - 1] = `${last}, ${item}`
    else lines.push(item)
  }
  return lines
}

/** Agents choose these texts. In a code span none can become a link, an image, HTML or a mention. */
function code(text: string): string {
  const safe = printable(text)
  const fence = '`'.repeat(Math.max(0, ...(safe.match(/`+/g) ?? []).map(({ length }) => length)) + 1)
  return safe.includes('`') ? `${fence} ${safe} ${fence}` : `${fence}${safe}${fence}`
}

export function asMarkdown(report: Report, isWhole: boolean): string[] {
  if (report.agents.length === 0) return [report.title]
  const quoted = ({ name, note }: Item): string =>
    note ? `${code(name)} (${/^[\w ,]+$/.test(note) ? note : code(note)})` : code(name)
  const linesOf = (agent: AgentReport): string[] => [
    `- **${code(agent.label)}** ${detailsOf(agent, code)}`,
    ...sectionsOf(agent, report).map(
      (section) => `  - ${section.title}: ${itemsOf(section, isWhole, quoted).join(', ')}`,
    ),
    ...agent.children.flatMap(linesOf).map((line) => `  ${line}`),
  ]
  const shared = sharedSection(report)
  const flagged = itemsOf(shared, isWhole, quoted).map((line) => `- ${line}`)
  return [
    ...['## What the agents did', '', `${code(report.title)} ${summaryOf(flatten(report.agents))}`, ''],
    ...report.agents.flatMap(linesOf),
    ...(flagged.length > 0 ? ['', `### ${shared.title}`, '', ...flagged] : []),
    ...report.caveats.flatMap((caveat) => ['', caveat]),
  ]
}
