// Whom a revocation reaches. revoke.ts carries it out.

import { PrivateKey, type PublicKey, publicKeyBytes } from '../../core/crypto/keys.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import type { Person } from '../../core/format/link.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import { cutoffOf, entryForPerson, formatPerson, isSamePerson, personId } from '../../core/verify/person.js'
import { isLinkId } from '../../core/verify/revocations.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Grant } from '../../store/grants.js'
import type { RevocationEntry } from '../../store/revocations.js'
import { issuedChain } from '../agents/grants.js'
import { agentNamed, bindAnnounced } from '../agents/sessions.js'
import type { Workspace } from '../workspace/workspace.js'

/** `token` is a token's text, a link's id, or the start of the id of a link that was issued here. */
export type RevocationTarget =
  | { readonly agent: string }
  | { readonly token: string }
  | { readonly task: string }
  | { readonly key: PublicKey }
  | { readonly person: Person }

/** All that one revocation reaches. */
export interface RevocationScope {
  readonly what: string
  readonly agents?: readonly AgentRecord[]
  readonly grants?: readonly Grant[]
  /** What was named, beside the links of those grants. */
  readonly entry?: RevocationEntry
  /** The token or statement that names it, which a service will ask for. */
  readonly proof?: string | undefined
  readonly person?: Person | undefined
}

export interface Outcome {
  /** The agents that are left with no token. */
  readonly cutOff: readonly string[]
  /** The agents that lost a token and keep others. */
  readonly narrowed: readonly string[]
}

export function grantsIn(workspace: Workspace, { agents = [], grants = [] }: RevocationScope): Grant[] {
  const { store } = workspace
  const reached = new Map<number, Grant>()
  for (const top of [...grants.map(({ id }) => id), ...agents.flatMap(({ id }) => store.grants.idsOf(id))]) {
    if (!reached.has(top)) for (const grant of store.grants.subtree(top)) reached.set(grant.id, grant)
  }
  return [...reached.values()]
}

export function outcomeOf(workspace: Workspace, scope: RevocationScope, grants: readonly Grant[]): Outcome {
  const lost = new Set(grants.map(({ id }) => id))
  const cutOff = (scope.agents ?? []).filter(({ state }) => state !== 'revoked').map(({ id }) => id)
  const narrowed: string[] = []
  const named = new Set(scope.agents?.map(({ id }) => id))
  for (const agent of new Set(grants.map((grant) => grant.agent))) {
    const live = named.has(agent)
      ? []
      : workspace.store.grants.live(agent, workspace.now()).filter(({ revoked }) => !revoked)
    if (live.some(({ id }) => lost.has(id))) (live.every(({ id }) => lost.has(id)) ? cutOff : narrowed).push(agent)
  }
  return { cutOff, narrowed }
}

export function revocationScope(workspace: Workspace, target: RevocationTarget): RevocationScope {
  bindAnnounced(workspace)
  if ('token' in target) return scopeOfToken(workspace, target.token.trim())
  if ('task' in target) return scopeOfTask(workspace, target.task)
  if ('key' in target) return scopeOfKey(workspace, target.key)
  if ('person' in target) return scopeOfPerson(workspace, entryNow(workspace, target.person), target.person)
  const { id } = agentNamed(workspace, target.agent)
  return { what: `agent ${id}`, agents: workspace.store.agents.subtree(id) }
}

function scopeOfToken(workspace: Workspace, text: string): RevocationScope {
  const chain = /^[0-9a-f]+$/i.test(text) ? undefined : inspect(text)
  const { id, expires } = chain?.leaf ?? linkNamed(workspace.store, text)
  // Only the chain is kept, as the text may be a credential.
  return { ...scopeOfLink(workspace, { kind: 'link', target: id, expires }), proof: chain?.token }
}

export function scopeOfLink(workspace: Workspace, entry: RevocationEntry): RevocationScope {
  const link = workspace.store.grants.link(entry.target)
  const expires = link ? Math.max(link.expires, entry.expires ?? 0) : entry.expires
  const grant = workspace.store.grants.ofLink(entry.target)
  return { what: `token ${entry.target}`, grants: grant ? [grant] : [], entry: { ...entry, expires } }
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
function scopeOfTask({ store }: Workspace, task: string): RevocationScope {
  const grants = store.grants.ofTask(task)
  const hosted = store.agents.ofTask(task).filter(({ session }) => session !== undefined)
  if (grants.length === 0 && hosted.length === 0 && !store.spawns.hasTask(task)) {
    throw new CapchainError('unknown_task', `No token was given for the task ${task}`, 'See the tasks: capchain tree')
  }
  return { what: `task ${task}`, grants, agents: hosted.flatMap(({ id }) => store.agents.subtree(id)) }
}

export function scopeOfKey(workspace: Workspace, key: PublicKey): RevocationScope {
  const { store, keyring } = workspace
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

/** It covers every sign-in that is known here, even if the clock has gone back since. */
function entryNow(workspace: Workspace, person: Person): RevocationEntry {
  const latest = workspace.store.agents
    .all()
    .reduce(
      (time, { signIn }) => (signIn && isSamePerson(signIn.person, person) ? Math.max(time, signIn.time) : time),
      0,
    )
  return entryForPerson(person, Math.max(workspace.now(), latest - CLOCK_SKEW_SECONDS))
}

/** Their agents' names stay free, for when they sign in again. An entry from elsewhere has only the person's id. */
export function scopeOfPerson(workspace: Workspace, entry: RevocationEntry, named?: Person): RevocationScope {
  const { store } = workspace
  const theirs = store.agents.all().filter(({ signIn }) => signIn && personId(signIn.person) === entry.target)
  const grants = theirs.flatMap(({ id, signIn }) =>
    store.grants.unexpired(id, 0).filter(({ under, terms, issued }) => {
      const time = terms.imported && issued?.token ? issuedChain(issued).root.notBefore : signIn?.time
      return under === undefined && (time as number) <= (cutoffOf(entry) as number)
    }),
  )
  const person = named ?? theirs[0]?.signIn?.person
  return { what: `person ${person ? formatPerson(person) : entry.target}`, grants, entry, person }
}
