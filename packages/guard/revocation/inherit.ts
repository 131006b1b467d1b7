// Copies of a project trust the same root, so on one machine each takes in the revocations of the others.

import path from 'node:path'
import type { PublicKey } from '../../core/crypto/keys.js'
import { forgottenUntil } from '../../store/prune.js'
import { type LogPosition, StoredLog } from '../../store/revocation-log.js'
import type { Store } from '../../store/store.js'
import { findCopies, PROJECTS, withStore } from '../workspace/copies.js'
import type { Workspace } from '../workspace/workspace.js'
import { takeIn } from './take-in.js'

const ENTRIES_AT_ONCE = 4096

/** The setting that says, for the name of each copy's state folder, how far its revocations were read. */
const COPIES = 'copies'
type Copies = Record<string, LogPosition>

/** The setting that says for which project and state folder the copies were last looked for. */
const REGISTERED = 'registered'

/** Takes in what the project's other copies on this machine have revoked since the last time. */
export function inheritRevocations(workspace: Workspace): void {
  const { store, location } = workspace
  const project = workspace.projectKey()
  const [registered, known] = store.db.reading(() => [store.settings.get(REGISTERED), copiesIn(store)] as const)
  const isRegistered = project === undefined || registered === `${project} ${location.state}`
  if (!isRegistered) register(workspace, project)
  for (const [name, position] of Object.entries(isRegistered ? known : copiesIn(store))) {
    const state = path.join(path.dirname(location.state), name)
    const reached = withStore(state, (other) => readRevocations(workspace, other, position))
    if (reached && reached !== position) editCopies(store, (copies) => ({ ...copies, [name]: reached }))
  }
}

/** For a new store: it takes another's revocations, and follows the list that the other follows. */
export function inheritAll(workspace: Workspace, state: string): void {
  const log = new StoredLog(workspace.store)
  withStore(state, (other) => {
    const followed = other.revocations.followed()
    // The cursor is read before the entries, so it claims no more than is copied.
    const cursor = followed && new StoredLog(other).cursorOf(followed.publisher)
    readRevocations(workspace, other, { sequence: 0 })
    if (!followed || workspace.store.revocations.followed()) return
    log.follow(followed.source, followed.publisher)
    if (cursor) log.setCursor(followed.publisher, cursor, workspace.now())
  })
}

/** The project is noted first, so of two copies that register at once, at least one finds the other. */
function register({ store, location }: Workspace, project: PublicKey): void {
  const served = store.settings.get<PublicKey[]>(PROJECTS) ?? []
  store.settings.set(PROJECTS, [...served.filter((key) => key !== project), project])
  const adding = (state: string) => (copies: Copies) => ({ [path.basename(state)]: { sequence: 0 }, ...copies })
  for (const { state } of findCopies(location)) {
    withStore(state, (other) => editCopies(other, adding(location.state)))
    editCopies(store, adding(state))
  }
  store.settings.set(REGISTERED, `${project} ${location.state}`)
}

/** Returns the new position, or the same object if there was nothing to read. */
function readRevocations(workspace: Workspace, other: Store, position: LogPosition): LogPosition {
  const { db, revocations } = workspace.store
  const entries = new StoredLog(other).since(position, ENTRIES_AT_ONCE)
  const last = entries.at(-1)
  if (!last) return position
  db.transaction(() => {
    // Or two copies would hand each other what they have forgotten, for ever.
    const forgotten = forgottenUntil(workspace.store)
    const wanted = entries.filter(({ expires }) => expires === undefined || expires > forgotten)
    takeIn(workspace, wanted, 'Revoked in another copy of this project')
    // One that was made there may not have reached the service, and must not count as delivered here.
    for (const entry of wanted)
      if (entry.delivery && entry.delivery !== 'delivered') revocations.queue(entry, entry.proof)
  })
  return readRevocations(workspace, other, { sequence: last.sequence, target: last.target })
}

const copiesIn = ({ settings }: Store): Copies => settings.get<Copies>(COPIES) ?? {}

function editCopies(store: Store, edit: (copies: Copies) => Copies): void {
  store.db.transaction(() => store.settings.set(COPIES, edit(copiesIn(store))))
}
