// A workspace's state is found by its path, but projects get moved, copied and cloned. This finds the other states of
// the same project on this machine.

import fs from 'node:fs'
import path from 'node:path'
import { fileName, realPathOf } from '../../accesses/files/real-path.js'
import { copiesOf as worktreesOf } from '../../accesses/files/worktrees.js'
import type { PublicKey } from '../../core/crypto/keys.js'
import { attempt } from '../../core/errors.js'
import { readText } from '../../store/files.js'
import { Keyring } from '../../store/keyring.js'
import { isWholeStore, Store } from '../../store/store.js'
import { findWorkspace, keyringFileOf, type Location, rootNoteOf, storeFileOf } from './location.js'
import { readTrustFile } from './trust-file.js'

/** The setting that lists the projects that a store has served, the latest last. */
export const PROJECTS = 'projects'

/** The setting that holds `folderIdentity` of the project that a store serves. */
export const FOLDER = 'folder'

export interface Copy {
  /** Its folder under `CAPCHAIN_HOME`. */
  readonly state: string
  /** It last served this project, which is no longer at its path. */
  readonly isAbandoned: boolean
  /** It holds the private half of the project's key. */
  readonly isOriginal: boolean
}

/** A rename keeps it, and no clone or copy has it. Absent on a disk with no times of birth, as inodes are used again. */
export function folderIdentity(folder: string): string | undefined {
  const { ino, birthtimeNs } = fs.statSync(folder, { bigint: true })
  return birthtimeNs > 0 ? `${ino} ${birthtimeNs}` : undefined
}

/** What every copy of a project has in common: the first root in `trust.json`, which a rotation leaves in place. */
export const projectKeyAt = (root: string): PublicKey | undefined =>
  attempt(() => readTrustFile({ root }).find(({ purpose }) => purpose === 'root')?.key)

/** The project in or above `folder`, if that is a copy of `original`. A git worktree is the same project, and no copy. */
export function copyAt(folder: string, original: string): string | undefined {
  const real = (name: string): string => realPathOf(path.resolve(name)).real
  const [root, source] = [real(findWorkspace(folder) ?? folder), real(original)]
  const project = root === source ? undefined : projectKeyAt(root)
  if (project === undefined || project !== projectKeyAt(source)) return undefined
  return worktreesOf(source).includes(fileName(root)) ? undefined : root
}

/** It opens every store on the machine, so it is not for each call. One that cannot be read is passed over. */
export function findCopies({ root, state: own }: Location): Copy[] {
  const project = projectKeyAt(root)
  if (project === undefined) return []
  const parent = path.dirname(own)
  return (attempt(() => fs.readdirSync(parent)) ?? [])
    .map((name) => path.join(parent, name))
    .filter((state) => state !== own && !path.basename(state).includes('.reset-'))
    .flatMap((state) => attempt(() => asCopyOf(project, state)) ?? [])
}

function asCopyOf(project: PublicKey, state: string): Copy | undefined {
  const root = attempt(() => readText(rootNoteOf({ state })))
  // A symlink at the old path leads to a folder that has a state of its own.
  const isInUse = root !== undefined && fs.existsSync(path.join(root, '.capchain')) && realPathOf(root).real === root
  const isOriginal = keysIn(state).includes(project)
  const served = attempt(() => withStore(state, ({ settings }) => settings.get<PublicKey[]>(PROJECTS))) ?? []
  if (!isOriginal && !served.includes(project) && !(isInUse && projectKeyAt(root) === project)) return undefined
  return { state, isOriginal, isAbandoned: !isInUse && (served.at(-1) ?? project) === project }
}

export const keysIn = (state: string): PublicKey[] =>
  attempt(() => new Keyring(keyringFileOf({ state })).all().map(({ key }) => key)) ?? []

/** Opens another workspace's store for the length of `work`. Returns nothing if there is none. */
export function withStore<Result>(state: string, work: (store: Store) => Result): Result | undefined {
  const file = storeFileOf({ state })
  if (!isWholeStore(file, fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0)) return undefined
  // That workspace may be run by an older capchain, which an upgrade would lock out.
  const store = new Store(file, { upgrades: false })
  try {
    return work(store)
  } finally {
    store.db.close()
  }
}
