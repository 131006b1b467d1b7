import { cutoffOf } from '../../core/verify/person.js'
import { endCommands } from '../../sandbox/run/agent-folders.js'
import type { Grant } from '../../store/grants.js'
import type { RevocationEntry } from '../../store/revocations.js'
import { takeClaim } from '../agents/claim-entries.js'
import { asIfBound, bindAnnounced } from '../agents/sessions.js'
import type { Workspace } from '../workspace/workspace.js'
import { deliverSoon } from './background.js'
import { endCommandsUnder, endImportedCommands } from './imported-commands.js'
import {
  grantsIn,
  type Outcome,
  outcomeOf,
  type RevocationScope,
  type RevocationTarget,
  revocationScope,
  scopeOfKey,
  scopeOfLink,
  scopeOfPerson,
} from './scope.js'

/** What a revocation cut off. Give it to `guard.deliver` to learn whether the service has it. */
export interface Revoked extends Outcome {
  /** What was added to the revocation list: nothing, if it was all there already. */
  readonly entries: readonly RevocationEntry[]
  /** Those, and the ones that were there already. */
  readonly named: readonly RevocationEntry[]
  readonly auditKey: string
}

export const REVOCATION = { event: 'revocation', decision: 'revoke', action: 'revoke' } as const

/** Revokes with the operator's authority. It marks the records too, so that no renewal can undo it. */
export function revoke(workspace: Workspace, target: RevocationTarget, reason?: string): Revoked {
  const task = 'task' in target ? target.task : undefined
  return workspace.store.db.transaction(() => {
    const revoked = carryOut(workspace, revocationScope(workspace, target), reason, task)
    if ('task' in target) workspace.store.spawns.revokeTask(target.task)
    return revoked
  })
}

/** As `revoke`, for an entry from a list or a statement. The caller has checked that its maker may revoke it. */
export function revokeEntry(workspace: Workspace, entry: RevocationEntry, reason: string, proof?: string): Revoked {
  return workspace.store.db.transaction(() => {
    if (cutoffOf(entry) !== undefined) return carryOut(workspace, { ...scopeOfPerson(workspace, entry), proof }, reason)
    if (entry.kind === 'claim') return revokeClaimAt(workspace, entry, reason, proof)
    bindAnnounced(workspace)
    const scope = entry.kind === 'key' ? scopeOfKey(workspace, entry.target) : scopeOfLink(workspace, entry)
    return carryOut(workspace, { ...scope, proof }, reason)
  })
}

function carryOut(workspace: Workspace, scope: RevocationScope, reason: string | undefined, task?: string): Revoked {
  const { store } = workspace
  const { entry, proof, agents = [] } = scope
  const grants = grantsIn(workspace, scope)
  const outcome = outcomeOf(workspace, scope, grants)
  const auditKey = workspace.record({
    ...REVOCATION,
    reason: reason ?? `Revoked ${scope.what}`,
    resource: scope.what,
    agent: agents[0]?.id ?? grants[0]?.agent,
    person: scope.person,
    task: task ?? grants[0]?.task,
    link: entry?.kind === 'link' ? entry.target : grants[0]?.issued?.link,
  })
  for (const agent of agents) store.agents.setState(agent.id, 'revoked')
  for (const grant of grants) store.grants.setRevoked(grant.id)
  const listed = [...(entry ? [entry] : []), ...grants.flatMap((grant) => linkEntriesOf(workspace, grant))]
  const entries = addToList(workspace, listed, entry, proof)
  endCommands(workspace.location, [...agents.map(({ id }) => id), ...grants.map(({ agent }) => agent)])
  if (entry) endImportedCommands(workspace, entries)
  return { ...outcome, entries, named: listed, auditKey }
}

/** Revokes the claim from the link's grant and those derived from it, so that it is revoked from their renewals too. */
function revokeClaimAt(workspace: Workspace, entry: RevocationEntry, reason: string, proof?: string): Revoked {
  const { store } = workspace
  const { target: link, claim = '' } = entry
  const grant = store.grants.ofLink(link)
  const grants = grant ? store.grants.subtree(grant.id).filter(({ agent }) => agent === grant.agent) : []
  const auditKey = workspace.record({ ...REVOCATION, reason, resource: claim, agent: grant?.agent, link })
  const listed = [entry, ...grants.flatMap((each) => takeClaim(workspace, each, claim))]
  const entries = addToList(workspace, listed, entry, proof)
  if (grant && entries.length > 0) endCommandsUnder(workspace, [grant])
  endImportedCommands(workspace, entries)
  return { cutOff: [], narrowed: grant ? [grant.agent] : [], entries, named: listed, auditKey }
}

/** Returns the entries that are new. `proof` is for the entry `named`. */
function addToList(
  workspace: Workspace,
  entries: readonly RevocationEntry[],
  named?: RevocationEntry,
  proof?: string,
): RevocationEntry[] {
  deliverSoon(workspace)
  // They are sent in this order, so the links that are still live go first.
  return entries
    .toSorted(({ expires: a = Number.MAX_VALUE }, { expires: b = Number.MAX_VALUE }) => b - a)
    .filter((entry) => workspace.store.revocations.add(entry, entry === named ? proof : undefined))
}

/** Whom `revoke` would reach. It changes nothing. */
export function previewRevoke(workspace: Workspace, target: RevocationTarget): Outcome {
  return asIfBound(workspace, 'agent' in target ? target.agent : undefined, () => {
    const scope = revocationScope(workspace, target)
    return outcomeOf(workspace, scope, grantsIn(workspace, scope))
  })
}

/** Revokes the grants' links so far, or one claim of each. Unless a grant is marked too, it can be issued again. */
export function revokeLinksOf(workspace: Workspace, grants: readonly Grant[], claim?: string): void {
  const links = grants.flatMap((grant) => linkEntriesOf(workspace, grant))
  addToList(workspace, claim === undefined ? links : links.map((link) => ({ ...link, kind: 'claim', claim })))
}

/** Every link that was ever issued for the grant and is still remembered. */
const linkEntriesOf = ({ store }: Workspace, grant: Grant): RevocationEntry[] =>
  store.grants.linksOf(grant.id).map(({ id, expires }) => ({ kind: 'link', target: id, expires }))
