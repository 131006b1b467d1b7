import { CapchainError, invalidInput, isAboutTheCall } from '../../core/errors.js'
import { distinct, least } from '../../core/lists.js'
import { quote } from '../../core/quote.js'
import type { AgentRecord, Attenuation } from '../../store/agents.js'
import { rehearse } from '../../store/rehearse.js'
import type { Spawn, SubagentStart } from '../../store/spawns.js'
import type { Workspace } from '../workspace/workspace.js'
import { MAIN, newAgent, revokedError } from './records.js'
import { readSpawnMetadata, type SpawnMetadata } from './spawn-metadata.js'

/** A caller that a host vouches for. */
export interface HostCaller {
  readonly session: string
  /** The host's id for a sub-agent. Absent for the main agent. */
  readonly agent?: string | undefined
  /** Where the host notes who spawned whom. No agent may write there. */
  readonly sideFolder?: string | undefined
  /** The host's id for this call, by which it will name a spawn. */
  readonly call?: string | undefined
}

const NO_ATTENUATION: Attenuation = { deny: [] }

/** The caller's record. A sub-agent is bound to its spawn at its first call. */
export function identify(workspace: Workspace, caller: HostCaller, dryRun = false): AgentRecord {
  if (caller.agent === undefined) return mainAgent(workspace, caller.session, dryRun ? 'stopped' : 'live')
  const known = workspace.store.agents.inSession(caller.session, caller.agent)
  if (known && !known.candidates) return known
  const origin = readSpawnMetadata(caller.sideFolder, caller.agent)
  return known && origin.spawn === undefined ? known : bind(workspace, caller.session, caller.agent, origin)
}

/** The sub-agents that have started, have made no call yet, and can be bound now. */
function bindable({ store: { spawns } }: Workspace, named: string | undefined) {
  return spawns.unbound().flatMap(({ session, hostId, type, sideFolder }) => {
    const origin = readSpawnMetadata(sideFolder, hostId)
    // With no word of its origin and no spawn to guess from, binding now could choose the wrong parent for good.
    const isEarly = !origin.spawn && !origin.parent && !spawns.waiting(session).some((spawn) => isSameType(spawn, type))
    return isEarly && hostId !== named ? [] : [{ session, hostId, origin }]
  })
}

/** Lets the operator name the sub-agents that have started but made no call yet. */
export function bindAnnounced(workspace: Workspace, named?: string): void {
  for (const { session, hostId, origin } of bindable(workspace, named)) {
    try {
      bind(workspace, session, hostId, origin)
    } catch (error) {
      // Its own first call will be refused with this reason.
      if (!isAboutTheCall(error)) throw error
    }
  }
}

/** For looking: `look` sees the announced agents bound, and they are then unbound again, as binding may be a guess. */
export function asIfBound<Result>(workspace: Workspace, named: string | undefined, look: () => Result): Result {
  if (bindable(workspace, named).length === 0) return look()
  return rehearse(workspace.store.db, () => {
    bindAnnounced(workspace, named)
    return look()
  })
}

/** By id or short id. `main` is the main agent of the session that is at work, unless an agent has that very name. */
export function findAgent(workspace: Workspace, id: string): AgentRecord | undefined {
  const { agents } = workspace.store
  const known = agents.get(id)
  if (known) return known
  bindAnnounced(workspace, id)
  return agents.get(id) ?? (id === 'main' ? onlyMain(workspace) : byShortId(workspace, id))
}

const SHORT_ID_LENGTH = 8
/** A shorter id is shown whole. */
const LONG_ID_LENGTH = 16

const byShortId = ({ store }: Workspace, text: string): AgentRecord | undefined =>
  text.length < SHORT_ID_LENGTH ? undefined : store.agents.startingWith(text).find(({ shortId }) => shortId === text)

/** Some hosts' ids start with the time, so a fixed length would not tell them apart. */
function shortIdFor({ store }: Workspace, id: string): string | undefined {
  if (id.length < LONG_ID_LENGTH) return undefined
  let length = SHORT_ID_LENGTH
  while (length < id.length && store.agents.startingWith(id.slice(0, length)).length > 0) length++
  return id.slice(0, length)
}

/** A session that was killed never ends, so those whose tokens have lapsed count only if there is no other. */
function onlyMain(workspace: Workspace): AgentRecord | undefined {
  const { agents, grants } = workspace.store
  const mains = agents.liveMains()
  const isActive = ({ id }: AgentRecord): boolean =>
    grants.unexpired(id, 0).some(({ issued }) => !issued || issued.expires > workspace.now())
  const active = mains.filter(isActive)
  if (active.length < 2) return active[0] ?? mains.at(-1)
  throw invalidInput(`"main" could be any of ${active.map(({ id }) => id).join(', ')}`, 'Name one of them.')
}

export function agentNamed(workspace: Workspace, id: string): AgentRecord {
  const agent = findAgent(workspace, id)
  if (agent) return agent
  const suggestion = `See who there is: capchain tree. Or make it: capchain token mint --agent ${quote(id)} --role ROLE`
  throw new CapchainError('unknown_agent', `There is no agent ${id}`, suggestion)
}

/**
 * Made at the first event of a session, whichever that is, and brought back when a released session resumes.
 * A mere question about a session leaves it `stopped`, or as it was.
 */
export function mainAgent(workspace: Workspace, session: string, state: 'live' | 'stopped' = 'live'): AgentRecord {
  const { agents, db } = workspace.store
  const known = agents.inSession(session, MAIN)
  if (known && (state === 'stopped' || known.state === 'live' || known.state === 'revoked')) return known
  return db.transaction(() => {
    const main =
      agents.inSession(session, MAIN) ??
      createHostAgent(workspace, { session, hostId: MAIN }, undefined, NO_ATTENUATION)
    agents.setState(main.id, state)
    return agents.get(main.id) as AgentRecord
  })
}

export const hasBegun = (workspace: Workspace, session: string): boolean =>
  workspace.store.agents.inSession(session, MAIN) !== undefined

/** For a sub-agent that the host runs as a session of its own. That session's top agent descends from it, in its role. */
export function joinSession(workspace: Workspace, session: string, as: { session: string; agent: string }): void {
  workspace.store.db.transaction(() => {
    if (hasBegun(workspace, session)) return
    const parent = workspace.store.agents.inSession(as.session, as.agent)
    if (!parent) throw unknown(`No spawn is known to have started the teammate ${as.agent}`)
    createHostAgent(workspace, { session, hostId: MAIN, type: parent.type }, parent, { deny: [], task: parent.task })
  })
}

/** Binds an announced agent, once. A guess is replaced when the host names one of its candidates. */
export function bind(
  workspace: Workspace,
  session: string,
  hostId: string,
  origin: SpawnMetadata,
  below: readonly string[] = [],
): AgentRecord {
  const { agents, spawns, db } = workspace.store
  return db.transaction(() => {
    const known = agents.inSession(session, hostId)
    const named = origin.spawn === undefined ? undefined : spawns.get(session, origin.spawn)
    if (known) return named && named.state !== 'bound' ? confirmBinding(workspace, known, named) : known
    const announced = spawns.arrival(session, hostId)
    if (!announced) throw unknown(`The host never announced the agent ${hostId} in this session`)
    const arrival = { ...announced, type: origin.type ?? announced.type }
    if (named?.state === 'bound') throw unknown(`The spawn that ${hostId} claims belongs to another agent`)
    const parent = named ? undefined : namedParent(workspace, arrival, origin, below)
    const fits = (spawn: Spawn): boolean => isSameType(spawn, arrival.type) && (!parent || spawn.parent === parent.id)
    const candidates = named ? [named] : origin.spawn === undefined ? spawns.waiting(session).filter(fits) : []
    const [first] = candidates
    if (!first) {
      const above = parent ?? agents.inSession(session, MAIN) ?? mainAgent(workspace, session)
      return createHostAgent(workspace, { session, hostId, type: arrival.type }, above, NO_ATTENUATION)
    }
    return bindToSpawns(workspace, hostId, arrival.type ?? first.type, candidates, named !== undefined)
  })
}

/** The parent may have made no call yet, and so have no record. `below` stops side files that name each other. */
function namedParent(
  workspace: Workspace,
  child: SubagentStart,
  { parent }: SpawnMetadata,
  below: readonly string[],
): AgentRecord | undefined {
  if (parent === undefined) return undefined
  if (below.includes(parent)) throw unknown(`${child.hostId} is named as its own ancestor`)
  return bind(workspace, child.session, parent, readSpawnMetadata(child.sideFolder, parent), [...below, child.hostId])
}

function bindToSpawns(
  workspace: Workspace,
  hostId: string,
  type: string,
  spawns: readonly Spawn[],
  exact: boolean,
): AgentRecord {
  const { store } = workspace
  const first = spawns[0] as Spawn
  if (spawns.some(({ state }) => state === 'revoked')) throw revokedError(`The task of ${hostId}`)
  if (spawns.some(({ parent }) => parent !== first.parent)) throw unknown(`Cannot tell which agent spawned ${hostId}`)
  if (!isSameType(first, type)) throw unknown(`${hostId} runs as ${type}, but was spawned as ${first.type}`)
  const candidates = exact ? undefined : spawns.map(({ id, narrowing }) => ({ spawn: id, task: narrowing.task }))
  // When as many agents have been guessed as there are spawns, every one of those spawns has its agent.
  const rivals = spawns.length === 1 ? 0 : store.agents.countGuessedAs(first)
  if (rivals + 1 >= spawns.length) for (const spawn of spawns) store.spawns.setState(spawn, exact ? 'bound' : 'closed')
  const fields = { session: first.session, hostId, type, candidates }
  return createHostAgent(
    workspace,
    fields,
    store.agents.get(first.parent),
    intersect(spawns.map(({ narrowing }) => narrowing)),
  )
}

function confirmBinding({ store }: Workspace, agent: AgentRecord, spawn: Spawn): AgentRecord {
  if (!agent.candidates?.some((candidate) => candidate.spawn === spawn.id)) return agent
  const { task, description, deny, context, deadline, maxUses } = spawn.narrowing
  const settled = {
    ...agent,
    task,
    description,
    deny,
    context,
    deadline,
    maxUses,
    candidates: undefined,
    revision: agent.revision + 1,
  }
  store.spawns.setState(spawn, 'bound')
  store.agents.save(settled)
  store.grants.setTask(agent.id, task)
  return settled
}

/** No more than every one of them would give. */
function intersect(all: readonly Attenuation[]): Attenuation {
  const [first] = all as [Attenuation]
  const shared = Object.entries(first.context ?? {}).filter(([key, value]) =>
    all.every(({ context }) => context?.[key] === value),
  )
  return {
    task: all.every(({ task }) => task === first.task) ? first.task : undefined,
    description: all.every(({ description }) => description === first.description) ? first.description : undefined,
    deny: distinct(all.flatMap(({ deny }) => deny)),
    context: Object.fromEntries(shared),
    deadline: least(...all.map(({ deadline }) => deadline)),
    maxUses: least(...all.map(({ maxUses }) => maxUses)),
  }
}

type HostFields = Pick<AgentRecord, 'type' | 'candidates'> & { readonly session: string; readonly hostId: string }

/** A record with one grant: its role, from its parent's. The token is issued when it is first needed. */
function createHostAgent(
  workspace: Workspace,
  fields: HostFields,
  parent: AgentRecord | undefined,
  narrowing: Attenuation,
): AgentRecord {
  const { agents, grants } = workspace.store
  const wanted = fields.hostId === MAIN ? fields.session : fields.hostId
  let id = wanted
  for (let count = 2; agents.get(id); count++) id = `${wanted}~${count}`
  const names = { id, shortId: shortIdFor(workspace, id), parent: parent?.id }
  const fresh = newAgent({ ...fields, ...narrowing, ...names, attributes: {} }, workspace.now())
  const agent: AgentRecord = parent?.state === 'revoked' ? { ...fresh, state: 'revoked' } : fresh
  const under = parent && grants.unexpired(parent.id, 0)[0]
  if (parent && !under) throw unknown(`The parent of ${id} holds no token`)
  agents.save(agent)
  grants.add({
    agent: id,
    under: under?.id,
    task: narrowing.task,
    terms: { fromPolicy: true, allow: [] },
    revokedClaims: [],
  })
  return agent
}

/** Hosts find a type whatever its case. */
const isSameType = (spawn: Spawn, type: string | undefined): boolean =>
  type === undefined || spawn.type.toLowerCase() === type.toLowerCase()

const unknown = (reason: string): CapchainError =>
  new CapchainError(
    'unknown_agent',
    reason,
    'Stop, and ask to be started again. If it recurs, run in a terminal: capchain doctor',
  )
