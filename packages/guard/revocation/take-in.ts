import type { PublicKey } from '../../core/crypto/keys.js'
import type { RevocationEntry } from '../../core/format/revocation-entry.js'
import { cutoffOf, personId } from '../../core/verify/person.js'
import type { Workspace } from '../workspace/workspace.js'
import { endImportedCommands } from './imported-commands.js'
import { REVOCATION, revokeEntry } from './revoke.js'

/** Stores revocations that were made elsewhere, and returns how many were new. Call it in a transaction. */
export function takeIn(workspace: Workspace, entries: readonly RevocationEntry[], reason: string): number {
  const added = entries.filter((entry) => workspace.store.revocations.addListed(entry))
  if (added.length > 0) workspace.record({ ...REVOCATION, reason, resource: `${added.length} listed` })
  // The grant is marked too, or its next renewal would undo the revocation.
  for (const entry of issuedHere(workspace, added)) revokeEntry(workspace, entry, reason)
  endImportedCommands(workspace, added)
  return added.length
}

/** The entries that name a link or a key that this workspace made, or a person whom its agents act for. */
export function issuedHere(workspace: Workspace, entries: readonly RevocationEntry[]): RevocationEntry[] {
  const keys = entries.some(({ kind }) => kind === 'key') ? ownKeys(workspace) : new Set()
  const people = entries.some((entry) => cutoffOf(entry) !== undefined) ? ownPeople(workspace) : new Set()
  return entries.filter(({ target }) => keys.has(target) || people.has(target) || workspace.store.grants.ofLink(target))
}

const ownKeys = ({ store, keyring }: Workspace): Set<PublicKey> =>
  new Set([...store.agents.all().map(({ holder }) => holder), ...keyring.all().map(({ key }) => key)])

const ownPeople = ({ store }: Workspace): Set<string> =>
  new Set(store.agents.all().flatMap(({ signIn }) => (signIn ? personId(signIn.person) : [])))
