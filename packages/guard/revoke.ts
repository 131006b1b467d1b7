import { inspect } from '../core/chain.js'
import { CapchainError, invalidInput } from '../core/errors.js'
import { PrivateKey, type PublicKey, publicKeyBytes } from '../core/keys.js'
import { isLinkId } from '../core/revocations.js'
import type { AgentRecord } from '../store/agents.js'
import type { Grant } from '../store/grants.js'
import type { RevocationEntry } from '../store/revocations.js'
import { takeClaim } from './claim-entries.js'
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
  /** Those, and the ones that were there already. */
  readonly named: readonly RevocationEntry[]
  readonly auditKey: string
}

/** All that one revocation reaches. */
interface Reach {
  readonly what: string
  readonly agents?: readonly AgentRecord[]
  readonly grants?: readonly Grant[]
  /** What was named, beside the links of those grants. */
  readonly entry?: RevocationEntry
  /** The token or statement that names it, which a service will ask for. */
  readonly proof?: string | undefined
}

export const REVOCATION = { event: 'revocation', decision: 'revoke', action: 'revoke' } as const

/** Revokes with the operator's authority. It marks the records too, so that no renewal can undo it. */
export function revoke(workspace: Workspace, target: RevocationTarget, reason?: string): Revoked {
  return workspace.store.db.transaction(() => {
    const revoked = carryOut(workspace, reachOf(workspace, target), reason, 'task' in target ? target.task : undefined)
    if ('task' in target) workspace.store.spawns.revokeTask(target.task)
    return revoked
  })
}

/** As `revoke`, for an entry from a list or a statement. The caller has checked that its maker may revoke it. */
export function revokeEntry(workspace: Workspace, entry: RevocationEntry, reason: string, proof?: string): Revoked {
  return workspace.store.db.transaction(() => {
    if (entry.kind === 'claim') return revokeClaimAt(workspace, entry, reason, proof)
    bindAnnounced(workspace)
    const reach = entry.kind === 'key' ? reachOfKey(workspace, entry.target) : reachOfLink(workspace, entry)
    return carryOut(workspace, { ...reach, proof }, reason)
  })
}

function carryOut(workspace: Workspace, reach: Reach, reason: string | undefined, task?: string): Revoked {
  const { store } = workspace
  const { entry, proof, agents = [] } = reach
  const grants = grantsIn(workspace, reach)
  const outcome = outcomeOf(workspace, reach, grants)
  const auditKey = workspace.record({
    ...REVOCATION,
    reason: reason ?? `Revoked ${reach.what}`,
    resource: reach.what,
    agent: agents[0]?.id ?? grants[0]?.agent,
    task: task ?? grants[0]?.task,
    link: entry?.kind === 'link' ? entry.target : grants[0]?.issued?.link,
  })
  for (const agent of agents) store.agents.setState(agent.id, 'revoked')
  for (const grant of grants) store.grants.setRevoked(grant.id)
  const listed = [...(entry ? [entry] : []), ...grants.flatMap((grant) => linkEntriesOf(workspace, grant))]
  const entries = listed.filter((each) => store.revocations.add(each, each === entry ? proof : undefined))
  return { ...outcome, entries, named: listed, auditKey }
}

/** The claim leaves the link's grant and that grant's repeats, and so every link that is issued for them. */
function revokeClaimAt(workspace: Workspace, entry: RevocationEntry, reason: string, proof?: string): Revoked {
  const { store } = workspace
  const { target: link, claim = '' } = entry
  const grant = grantOfLink(workspace, link)
  const grants = grant ? store.grants.subtree(grant.id).filter(({ agent }) => agent === grant.agent) : []
  const auditKey = workspace.record({ ...REVOCATION, reason, resource: claim, agent: grant?.agent, link })
  const listed = [entry, ...grants.flatMap((each) => takeClaim(workspace, each, claim))]
  const entries = listed.filter((each) => store.revocations.add(each, each === entry ? proof : undefined))
  return { cutOff: [], narrowed: grant ? [grant.agent] : [], entries, named: listed, auditKey }
}

/** Whom `revoke` would reach. It changes nothing. */
export function previewRevoke(workspace: Workspace, target: RevocationTarget): Pick<Revoked, 'cutOff' | 'narrowed'> {
  const reach = reachOf(workspace, target)
  return outcomeOf(workspace, reach, grantsIn(workspace, reach))
}

/** Ends the grant's tokens so far. Unless the grant is marked too, it can be issued again. */
export function revokeLinksOf(workspace: Workspace, grant: Grant): void {
  for (const entry of linkEntriesOf(workspace, grant)) workspace.store.revocations.add(entry)
}

/** Every link that was ever issued for the grant and is still remembered. */
const linkEntriesOf = ({ store }: Workspace, grant: Grant): RevocationEntry[] =>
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
  if ('token' in target) return reachOfToken(workspace, target.token.trim())
  if ('task' in target) return reachOfTask(workspace, target.task)
  if ('key' in target) return reachOfKey(workspace, target.key)
  const { id } = agentNamed(workspace, target.agent)
  return { what: `agent ${id}`, agents: workspace.store.agents.subtree(id) }
}

function reachOfToken(workspace: Workspace, text: string): Reach {
  const chain = /^[0-9a-f]+$/i.test(text) ? undefined : inspect(text)
  const { id, expires } = chain?.leaf ?? linkNamed(workspace.store, text)
  // Only the chain is kept, as the text may be a credential.
  return { ...reachOfLink(workspace, { kind: 'link', target: id, expires }), proof: chain?.token }
}

function reachOfLink(workspace: Workspace, entry: RevocationEntry): Reach {
  const expires = workspace.store.grants.link(entry.target)?.expires ?? entry.expires
  const grant = grantOfLink(workspace, entry.target)
  return { what: `token ${entry.target}`, grants: grant ? [grant] : [], entry: { ...entry, expires } }
}

function grantOfLink({ store }: Workspace, id: string): Grant | undefined {
  const issuedHere = store.grants.link(id)
  return issuedHere && store.grants.get(issuedHere.grant)
}

function linkNamed(store: Workspace['store'], text: string): { readonly id: string; readonly expires?: number } {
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
      keyring.find('root')?.key === key
        ? all
            .flatMap(({ id }) => store.grants.unexpired(id, 0))
            .filter(({ terms, under }) => under === undefined && !terms.imported)
        : [],
    entry: { kind: 'key', target: key },
  }
}
