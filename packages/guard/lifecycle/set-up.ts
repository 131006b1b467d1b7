import fs from 'node:fs'
import path from 'node:path'
import { fileName, isInside } from '../../accesses/files/real-path.js'
import { generateKey, type PublicKey } from '../../core/crypto/keys.js'
import { toSeconds } from '../../core/duration.js'
import { attempt, CapchainError, invalidInput } from '../../core/errors.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { PolicyFile } from '../../policy/policy.js'
import { onDisk, RESTORE } from '../../store/file-fault.js'
import { writeAtomically } from '../../store/files.js'
import { Keyring, storedKey } from '../../store/keyring.js'
import { Store } from '../../store/store.js'
import { inheritAll, inheritRevocations } from '../revocation/inherit.js'
import { NOTHING_ACCEPTED, readAcceptance, writeAcceptance } from '../workspace/acceptance.js'
import { type Copy, FOLDER, findCopies, folderIdentity, withStore } from '../workspace/copies.js'
import {
  keyringFileOf,
  type Location,
  locate,
  rootNoteOf,
  storeFileOf,
  trustFileOf,
  userPolicyOf,
} from '../workspace/location.js'
import { editTrustFile, readTrustFile, withKeys, withoutKey } from '../workspace/trust-file.js'
import { Workspace, type WorkspaceOptions } from '../workspace/workspace.js'
import { finishReset, formerKeysOf, setStateAside } from './reset.js'

export interface SetUpOptions extends WorkspaceOptions {
  readonly workspace: string
  /** Sets the keys and the store aside and starts again. The old keys are no longer trusted. */
  readonly reset?: boolean | undefined
  /** @internal The user is about to accept the project. */
  readonly isVouchedFor?: boolean | undefined
}

export interface Initialised {
  readonly workspace: Workspace
  /** The project's files that were written. */
  readonly written: readonly string[]
  readonly newKeys: boolean
  /** Where `reset` put the old keys and store. */
  readonly setAside?: string | undefined
}

const FIRST_PURPOSES = ['root', 'audit', 'publisher'] as const

/** Makes the keys and the store, and touches nothing in the project. */
export function initState(options: SetUpOptions): Omit<Initialised, 'written'> {
  const location = locate(options)
  assertUsable(location)
  const now = toSeconds((options.clock ?? Date.now)())
  const setAside = options.reset ? setStateAside(location, now) : undefined
  const folder = folderIdentity(location.root)
  if (!setAside && !fs.existsSync(location.state)) adoptAbandonedState(location, folder, options.isVouchedFor)
  const newKeys = !fs.existsSync(keyringFileOf(location)) && createState(location, now, formerKeysOf(location).own)
  writeAtomically(rootNoteOf(location), location.root, 0o600)
  const workspace = new Workspace(options)
  if (folder) attempt(() => workspace.store.settings.set(FOLDER, folder))
  if (setAside) attempt(() => inheritAll(workspace, setAside))
  if (newKeys) for (const { state } of findCopies(location)) attempt(() => inheritAll(workspace, state))
  // A copy whose store is damaged must not stop this one from being set up.
  attempt(() => inheritRevocations(workspace))
  return { workspace, newKeys, setAside }
}

/** As `initState`, with the project's files too. `policyFiles` gives what to write if there is no policy yet. */
export function setUpProject(options: SetUpOptions, policyFiles: (root: string) => PolicyFile[]): Initialised {
  const location = locate(options)
  const policyFile = path.join(location.root, POLICY_FILE)
  // What is written here is the user's own, and what was there before may be anyone's.
  const isClone = !fs.existsSync(location.state) && fs.existsSync(userPolicyOf(location))
  if (!fs.existsSync(path.dirname(policyFile))) writeAcceptance(location, undefined)
  else if (isClone) writeAcceptance(location, NOTHING_ACCEPTED)
  const { workspace, newKeys, setAside } = initState(options)
  const former = formerKeysOf(location)
  const own = workspace.keyring.all()
  const written: string[] = []
  if (!fs.existsSync(policyFile)) {
    for (const each of policyFiles(location.root)) {
      const file = path.join(location.root, each.name)
      if (fs.existsSync(file)) continue
      writeAtomically(file, each.text)
      written.push(file)
    }
  }
  // A reset that was cut short before it moved anything has left the old keys in use.
  const formerKeys = [...former.own, ...former.doubtful].filter((key) => !own.some((kept) => kept.key === key))
  // In a fresh clone the file is another machine's, and stays as it was committed.
  const namesFormerKey = readTrustFile(location).some(({ key }) => formerKeys.includes(key))
  if (!fs.existsSync(trustFileOf(location)) || namesFormerKey) {
    workspace.store.db.transaction(() =>
      editTrustFile(location, (jwks) => withKeys(formerKeys.reduce(withoutKey, jwks), own)),
    )
    written.push(trustFileOf(location))
  }
  finishReset(location)
  return { workspace, written, newKeys, setAside }
}

function assertUsable({ root, stateHome }: Location): void {
  if (!fs.statSync(root, { throwIfNoEntry: false })?.isDirectory()) throw invalidInput(`${root} is not a folder`)
  if (isInside(fileName(root), fileName(stateHome))) {
    throw invalidInput(
      `The project is inside CAPCHAIN_HOME (${stateHome}), which no agent may touch`,
      'Move one of them.',
    )
  }
}

/** The store comes first: keys with no store mean that it was lost. Returns false if another `init` was quicker. */
export function createState(location: Location, now: number, formerKeys: readonly PublicKey[] = []): boolean {
  onDisk('write', storeFileOf(location), () => {
    fs.mkdirSync(location.state, { recursive: true, mode: 0o700 })
    fs.closeSync(fs.openSync(storeFileOf(location), 'a', 0o600))
  })
  const store = new Store(storeFileOf(location))
  const keyring = new Keyring(keyringFileOf(location))
  try {
    return store.db.transaction(() => {
      if (fs.existsSync(keyring.file)) return false
      if (store.settings.get('keys')) {
        throw new CapchainError('missing_key', `${keyring.file} is missing`, RESTORE)
      }
      const keys = FIRST_PURPOSES.map((purpose) => storedKey(generateKey(), purpose, now))
      for (const target of formerKeys) store.revocations.add({ kind: 'key', target })
      keyring.save(keys)
      store.settings.set(
        'keys',
        keys.map(({ key }) => key),
      )
      return true
    })
  } finally {
    store.db.close()
  }
}

/**
 * A moved project takes its keys, agents and revocations along. Any fork can carry its public key, and would get its
 * pause, grants and sign-ins too. So a project that is not the user's own must be the very folder that had them.
 */
function adoptAbandonedState(location: Location, folder: string | undefined, isVouchedFor = false): void {
  const abandoned = findCopies(location).filter(({ isAbandoned }) => isAbandoned)
  const wasHere = ({ state }: Copy): boolean =>
    folder !== undefined && attempt(() => withStore(state, ({ settings }) => settings.get(FOLDER))) === folder
  const likely = isVouchedFor || !readAcceptance(location) ? abandoned : []
  const former = abandoned.find(wasHere) ?? likely.find(({ isOriginal }) => isOriginal) ?? likely[0]
  if (former) onDisk('write', location.state, () => fs.renameSync(former.state, location.state))
}
