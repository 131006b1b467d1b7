import path from 'node:path'
import { statOf } from '../../accesses/files/real-path.js'
import { CapchainError } from '../../core/errors.js'
import { flatten } from '../../core/lists.js'
import type { AgentRecord } from '../../store/agents.js'
import { findAudit, scanHierarchy } from '../../store/audit-search.js'
import { type AgentStatus, type AgentSummary, hierarchy } from '../agents/hierarchy.js'
import { isMain } from '../agents/records.js'
import { asIfBound, findAgent } from '../agents/sessions.js'
import { onlyInspects } from '../audit/gravity.js'
import { labelOf, labelsOf } from '../workspace/agent-label.js'
import type { Workspace } from '../workspace/workspace.js'
import { Activities, type Activity, type Approval, commandsOf, hostsOf, type Refusal } from './activity.js'
import { MOST_NAMES } from './changed-files.js'
import { UnusedRights } from './unused-rights.js'

/** With none of these, the session that made the latest call. */
export interface ReportSubject {
  readonly session?: string | undefined
  readonly agent?: string | undefined
  readonly task?: string | undefined
}

export interface AgentReport
  extends Pick<AgentSummary, 'id' | 'label' | 'type' | 'description' | 'role' | 'task' | 'person'> {
  /** Absent for an agent that has no record here. */
  readonly state: AgentStatus | undefined
  /** Its first and last entry, in milliseconds since 1970. */
  readonly started: number | undefined
  readonly ended: number | undefined
  readonly calls: number
  /** Those that its calls were allowed to write, and those that changed during its commands. */
  readonly files: readonly string[]
  /** These changed during its commands, but one of `others` may have done it, or with none the person. */
  readonly uncertainFiles: readonly { readonly file: string; readonly others: readonly string[] }[]
  readonly commands: readonly { readonly command: string; readonly count: number }[]
  readonly hosts: readonly string[]
  readonly refusals: readonly Refusal[]
  readonly approvals: readonly Approval[]
  readonly unusedRights: readonly string[]
  readonly children: readonly AgentReport[]
}

export interface Report {
  readonly version: 1
  readonly title: string
  readonly agents: readonly AgentReport[]
  /** Files that more than one agent wrote. */
  readonly sharedFiles: readonly { readonly file: string; readonly agents: readonly string[] }[]
  /** What the report could not see. */
  readonly caveats: readonly string[]
  /** By id, for every agent that is named above. */
  readonly labels: Readonly<Record<string, string>>
}

/** What each agent did, from the audit log. It changes nothing. */
export async function report(workspace: Workspace, subject: ReportSubject = {}): Promise<Report> {
  const { agents } = workspace.store
  const policy = await workspace.policyOrLastGood()
  const { title, tops } = scopeOf(workspace, subject)
  const { activities, missing } = activitiesAround(workspace, tops, subject.task)
  const all = [...activities.byAgent.values()]
  const nodes = new Map(flatten(await hierarchy(workspace)).map((node) => [node.id, node]))
  const unused = new UnusedRights(workspace, policy)
  const below = (id: string): Activity[] => all.filter(({ parent }) => parent === id)
  const subtree = (top: Activity): Activity[] => [top, ...below(top.id).flatMap(subtree)]

  function reportOf(activity: Activity): AgentReport {
    const { id, latest, started, ended, calls, files } = activity
    const [record, node] = [agents.get(id), nodes.get(id)]
    // What an agent hands on by name is used by those below it. A host's agents have their own roles.
    const users = record?.session === undefined ? subtree(activity) : [activity]
    const used = users.flatMap(({ accesses }) => [...accesses.keys()])
    return {
      ...{ id, label: node?.label ?? latest?.label ?? id, type: record?.type, description: record?.description },
      ...{ role: latest?.role ?? node?.role, task: subject.task ?? record?.task ?? latest?.task, state: node?.state },
      person: latest?.person ?? node?.person,
      ...{ started, ended, calls, files: [...files].sort() },
      uncertainFiles: [...activity.uncertainFiles]
        .filter(([file]) => !files.has(file))
        .map(([file, others]) => ({ file, others: [...others] })),
      ...{ commands: commandsOf(activity), hosts: hostsOf(activity) },
      ...{ refusals: [...activity.refusals.values()], approvals: [...activity.approvals.values()] },
      unusedRights: record ? unused.of(record, used) : [],
      children: below(id).map(reportOf),
    }
  }

  const shown = tops.flatMap(({ id }) => subtree(activities.of(id)))
  const caveats = [
    missing && `The archives up to entry ${missing} are gone, so earlier calls are left out.`,
    tops.some((top) => !topOf(workspace, top).isWatched) &&
      shown.flatMap(commandsOf).some(({ command }) => !onlyInspects(command)) &&
      'No host told of the end of a command, so files that programs changed by themselves are left out.',
    shown.some(({ isPartial }) => isPartial) &&
      `Only the ${MOST_NAMES} names nearest the project's top were watched, so programs may have changed more files.`,
    [...activities.policies].some((hash) => hash !== policy.hash) &&
      "The policy has changed since some of these calls. Unused rights are judged by today's.",
  ]
  const others = shown.flatMap(({ uncertainFiles }) => [...uncertainFiles.values()].flatMap((ids) => [...ids]))
  return {
    version: 1,
    title,
    agents: tops.map(({ id }) => reportOf(activities.of(id))),
    sharedFiles: sharedFiles(workspace, all, new Set(shown)),
    caveats: caveats.filter((caveat) => typeof caveat === 'string'),
    labels: labelsOf(agents, [...activities.byAgent.keys(), ...others]),
  }
}

function scopeOf(
  workspace: Workspace,
  { session, agent, task }: ReportSubject,
): { title: string; tops: AgentRecord[] } {
  const { agents, grants } = workspace.store
  const unknown = (code: 'unknown_task' | 'unknown_agent', what: string) =>
    new CapchainError(code, `There is no ${what}`, 'See: capchain tree --all')
  if (task !== undefined) {
    const ids = new Set([
      ...agents.ofTask(task).map(({ id }) => id),
      ...grants.ofTask(task).flatMap(({ agent, terms }) => (terms.relay ? [] : agent)),
    ])
    const given = [...ids].flatMap((id) => agents.get(id) ?? [])
    if (given.length === 0) throw unknown('unknown_task', `task ${task}`)
    return { title: `Task ${task}`, tops: given.filter((each) => !agents.above(each).some(({ id }) => ids.has(id))) }
  }
  const named = agent ?? session
  const found = named === undefined ? latestTop(workspace) : reportedAgent(workspace, named)
  if (named !== undefined && !found) throw unknown('unknown_agent', `${agent ? 'agent' : 'session'} ${named}`)
  if (!found) return { title: 'No agent has made a call yet', tops: [] }
  const top = session === undefined ? found : topOf(workspace, found)
  return { title: isMain(top) ? `Session ${top.session}` : `Agent ${labelOf(top)}`, tops: [top] }
}

/** Here `main` may be a session that has ended. */
export const reportedAgent = (workspace: Workspace, name: string): AgentRecord | undefined =>
  asIfBound(workspace, name, () => findAgent(workspace, name)) ?? (name === 'main' ? latestTop(workspace) : undefined)

const topOf = ({ store }: Workspace, agent: AgentRecord): AgentRecord => store.agents.above(agent).at(-1) ?? agent

/** The main agent of the session that made the latest call. Where no host has run, the top of any hierarchy. */
function latestTop({ store: { db, agents } }: Workspace): AgentRecord | undefined {
  const all = agents.all()
  const mains = all.filter(isMain)
  const tops = new Map((mains.length > 0 ? mains : all).map((agent) => [agent.id, agent]))
  const latest = findAudit(
    db,
    { event: 'decision', onMissing() {} },
    ({ dryRun, lineage }) => !dryRun && tops.has(lineage[0] ?? ''),
  )
  return tops.get(latest?.lineage[0] ?? '') ?? mains.at(-1)
}

/** Reads the whole of each hierarchy, as an agent outside the report may have written the same files. */
function activitiesAround(workspace: Workspace, tops: readonly AgentRecord[], task: string | undefined) {
  const { db, agents } = workspace.store
  const activities = new Activities()
  // An agent that was not started for the task may have worked on others too.
  const withOtherWork = new Set(tops.filter((top) => task !== undefined && top.task !== task).map(({ id }) => id))
  let missing: number | undefined
  for (const root of new Set(tops.map((top) => topOf(workspace, top).id))) {
    for (const { id, parent } of agents.subtree(root)) activities.of(id, parent)
    const entries = scanHierarchy(db, root, ({ last }) => {
      missing = last
    })
    for (const entry of entries) if (!withOtherWork.has(entry.agent ?? '') || entry.task === task) activities.add(entry)
  }
  return { activities, missing }
}

function sharedFiles({ location }: Workspace, all: readonly Activity[], shown: ReadonlySet<Activity>) {
  const writers = new Map<string, Activity[]>()
  for (const activity of all) {
    for (const file of activity.files) if (!writers.get(file)?.push(activity)) writers.set(file, [activity])
  }
  // Two agents that each make sure of a folder are in nobody's way.
  const isFile = (file: string): boolean =>
    !file.endsWith('**') && !statOf(path.resolve(location.root, file))?.isDirectory()
  return [...writers]
    .filter(([file, activities]) => activities.length > 1 && activities.some((each) => shown.has(each)) && isFile(file))
    .map(([file, activities]) => ({ file, agents: activities.map(({ id }) => id) }))
}
