import { inspect } from '../core/chain.js'
import { CapchainError, invalidInput } from '../core/errors.js'
import { PrivateKey, type PublicKey, publicKeyBytes } from '../core/keys.js'
import { isLinkId } from '../core/revocations.js'
import type { AgentRecord } from '../store/agents.js'
import type { Grant } from '../store/grants.js'
import type { RevocationEntry } from '../store/revocations.js'
import { agentNamed, bindAnnounced } from './sessions.js'
import type { Workspace } from './workspace.js'

/** `token` is a token's text, a link's id, or the start of the id of a link that was issued here. */
export type RevocationTarget =
  { readonly agent: string } | { readonly token: string } | { readonly task: string } | { readonly key: PublicKey }

export interface Revoked {
  /** The agents that are left with no token. */
  readonly cutOff: readonly string[]
  /** The agents that lost a token and keep others. */
  readonly narrowed: readonly string[]
  /** What was added to the revocation list: nothing, if it was all there already. */
  readonly entries: readonly RevocationEntry[]
  readonly auditKey: string
}

/** All that one revocation reaches. */
interface Reach {
  readonly what: string
  readonly agents?: readonly AgentRecord[]
  readonly grants?: readonly Grant[]
  /** Beside the links of those grants. */
  readonly entries?: readonly RevocationEntry[]
}

/** Revokes with the operator's authority. It marks the records too, so that no renewal can undo it. */
export function revoke(workspace: Workspace, target: RevocationTarget, reason?: string): Revoked {
  const { store } = workspace
  return store.db.transaction(() => {
    const reach = reachOf(workspace, target)
    const grants = grantsIn(workspace, reach)
    const outcome = outcomeOf(workspace, reach, grants)
    const auditKey = workspace.record({
      event: 'revocation',
      decision: 'revoke',
      reason: reason ?? `Revoked ${reach.what}`,
      action: 'revoke',
      resource: reach.what,
      agent: reach.agents?.[0]?.id ?? grants[0]?.agent,
      task: 'task' in target ? target.task : grants[0]?.task,
      link: reach.entries?.find(({ kind }) => kind === 'link')?.target ?? grants[0]?.issued?.link,
    })
    for (const agent of reach.agents ?? []) store.agents.setState(agent.id, 'revoked')
    for (const grant of grants) store.grants.setRevoked(grant.id)
    if ('task' in target) store.spawns.revokeTask(target.task)
    const listed = [...(reach.entries ?? []), ...grants.flatMap((grant) => linkEntriesOf(workspace, grant))]
    return { ...outcome, entries: listed.filter((entry) => store.revocations.add(entry)), auditKey }
  })
}

/** Whom `revoke` would reach. It changes nothing. */
export function previewRevoke(workspace: Workspace, target: RevocationTarget): Pick<Revoked, 'cutOff' | 'narrowed'> {
  const reach = reachOf(workspace, target)
  return outcomeOf(workspace, reach, grantsIn(workspace, reach))
}

/** Every link that was ever issued for the grant and is still remembered. */
export const linkEntriesOf = ({ store }: Workspace, grant: Grant): RevocationEntry[] =>
  store.grants.linksOf(grant.id).map(({ id, expires }) => ({ kind: 'link', target: id, expires }))

function grantsIn(workspace: Workspace, { agents = [], grants = [] }: Reach): Grant[] {
  const { store } = workspace
  const reached = new Map<number, Grant>()
  for (const top of [...grants, ...agents.flatMap(({ id }) => store.grants.unexpired(id, 0))]) {
    if (!reached.has(top.id)) for (const grant of store.grants.subtree(top.id)) reached.set(grant.id, grant)
  }
  return [...reached.values()]
}

function outcomeOf(workspace: Workspace, reach: Reach, grants: readonly Grant[]): Pick<Revoked, 'cutOff' | 'narrowed'> {
  const lost = new Set(grants.map(({ id }) => id))
  const cutOff = (reach.agents ?? []).filter(({ state }) => state !== 'revoked').map(({ id }) => id)
  const narrowed: string[] = []
  const named = new Set(reach.agents?.map(({ id }) => id))
  for (const agent of new Set(grants.map((grant) => grant.agent))) {
    const live = named.has(agent)
      ? []
      : workspace.store.grants.unexpired(agent, workspace.now()).filter(({ revoked }) => !revoked)
    if (live.some(({ id }) => lost.has(id))) (live.every(({ id }) => lost.has(id)) ? cutOff : narrowed).push(agent)
  }
  return { cutOff, narrowed }
}

function reachOf(workspace: Workspace, target: RevocationTarget): Reach {
  bindAnnounced(workspace)
  if ('token' in target) return reachOfToken(workspace, target.token)
  if ('task' in target) return reachOfTask(workspace, target.task)
  if ('key' in target) return reachOfKey(workspace, target.key)
  const { id } = agentNamed(workspace, target.agent)
  return { what: `agent ${id}`, agents: workspace.store.agents.subtree(id) }
}

function reachOfToken({ store }: Workspace, text: string): Reach {
  const { id, expires } = linkNamed(store, text.trim())
  const issuedHere = store.grants.link(id)
  const grant = issuedHere && store.grants.get(issuedHere.grant)
  const entry: RevocationEntry = { kind: 'link', target: id, expires: issuedHere?.expires ?? expires }
  return { what: `token ${id}`, grants: grant ? [grant] : [], entries: [entry] }
}

function linkNamed(store: Workspace['store'], text: string): { readonly id: string; readonly expires?: number } {
  if (!/^[0-9a-f]+$/i.test(text)) return inspect(text).leaf
  const prefix = text.toLowerCase()
  if (isLinkId(prefix)) return { id: prefix }
  const [link, another] = prefix.length < 8 ? [] : store.grants.linksStartingWith(prefix)
  if (link && !another) return link
  throw invalidInput(
    `${link ? 'More than one' : 'No'} token has an id that starts with ${text}`,
    'Give at least 8 digits of it.',
  )
}

/** A host's agent exists for its task alone, so it goes too. Any other agent may be given a new task. */
function reachOfTask({ store }: Workspace, task: string): Reach {
  const grants = store.grants.ofTask(task)
  const hosted = store.agents.ofTask(task).filter(({ session }) => session !== undefined)
  if (grants.length === 0 && hosted.length === 0 && !store.spawns.hasTask(task)) {
    throw new CapchainError('unknown_task', `No token was given for the task ${task}`, 'See the tasks: capchain tree')
  }
  return { what: `task ${task}`, grants, agents: hosted.flatMap(({ id }) => store.agents.subtree(id)) }
}

function reachOfKey({ store, keyring }: Workspace, key: PublicKey): Reach {
  publicKeyBytes(key)
  const all = store.agents.all()
  const holders = all.filter(({ holder, upperSeed }) => holder === key || new PrivateKey(upperSeed).publicKey === key)
  return {
    what: `key ${key}`,
    agents: holders.flatMap(({ id }) => store.agents.subtree(id)),
    // Revoking the root that is in use ends every token. Rotating it first lets them be issued afresh.
    grants:
      keyring.current('root').key === key
        ? all
            .flatMap(({ id }) => store.grants.unexpired(id, 0))
            .filter(({ terms, under }) => under === undefined && !terms.imported)
        : [],
    entries: [{ kind: 'key', target: key }],
  }
}
