// A report's words, which its text, its Markdown and the console share. The page runs this, so it does no I/O.
import { formatDuration } from '../../core/duration.js'
import type { Approval } from './activity.js'
import type { AgentReport, Report } from './report.js'

/** `name` is a file, a command or the like, and is shown as code. */
export interface Item {
  readonly name: string
  readonly note?: string | undefined
  /** The entry of the log that tells more. */
  readonly key?: string | undefined
}

export interface Section {
  readonly title: string
  readonly items: readonly Item[]
}

const OUTCOMES: Readonly<Record<Approval['outcome'], string>> = {
  asked: 'put to the person',
  pending: 'not answered',
  approved: 'approved',
  denied: 'denied',
  granted: 'granted on request',
}

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
const times = (count: number): string | undefined => (count > 1 ? `${count.toLocaleString('en')} times` : undefined)
const named = (name: string): Item => ({ name })

/** The time, calls, files and refusals of one agent, or of several together. */
export function totalsOf(agents: readonly AgentReport[]): string[] {
  const moments = agents.flatMap(({ started, ended }) => [started ?? [], ended ?? []]).flat()
  const sum = (counts: readonly number[]): number => counts.reduce((a, b) => a + b, 0)
  const files = new Set(
    agents.flatMap(({ files, uncertainFiles }) => [...files, ...uncertainFiles.map(({ file }) => file)]),
  )
  const refused = sum(agents.flatMap(({ refusals }) => refusals.map(({ waived, count }) => (waived ? 0 : count))))
  return [
    agents.length > 1 && counted(agents.length, 'agent'),
    moments.length > 0 && formatDuration(Math.round((Math.max(...moments) - Math.min(...moments)) / 1000)),
    counted(sum(agents.map(({ calls }) => calls)), 'call'),
    files.size > 0 && counted(files.size, 'file'),
    refused > 0 && `${refused.toLocaleString('en')} refused`,
  ].filter((total) => total !== false)
}

/** Only those that have items. */
export function sectionsOf(agent: AgentReport, { labels }: Report): Section[] {
  const doubt = (others: readonly string[]): string =>
    others.length > 0
      ? `cannot be told apart from ${others.map((id) => labels[id]).join(', ')}`
      : 'while its command ran in the background'
  const refusals = (areWaived: boolean): Item[] =>
    agent.refusals
      .filter(({ waived }) => waived === areWaived)
      .map(({ what, code, count, key }) => ({ name: what, note: [code, times(count)].filter(Boolean).join(', '), key }))
  return [
    { title: 'Changed', items: agent.files.map(named) },
    {
      title: 'Maybe changed',
      items: agent.uncertainFiles.map(({ file, others }) => ({ name: file, note: doubt(others) })),
    },
    { title: 'Commands', items: agent.commands.map(({ command, count }) => ({ name: command, note: times(count) })) },
    { title: 'Hosts', items: agent.hosts.map(named) },
    { title: 'Refused', items: refusals(false) },
    { title: 'Waived', items: refusals(true) },
    {
      title: 'Approvals',
      items: agent.approvals.map(({ what, outcome, key }) => ({ name: what, note: OUTCOMES[outcome], key })),
    },
    { title: 'Never used', items: agent.unusedRights.map(named) },
  ].filter(({ items }) => items.length > 0)
}

export const sharedSection = ({ sharedFiles, labels }: Report): Section => ({
  title: 'Written by more than one agent',
  items: sharedFiles.map(({ file, agents }) => ({ name: file, note: agents.map((id) => labels[id]).join(', ') })),
})
