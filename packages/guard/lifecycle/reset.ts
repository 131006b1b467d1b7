// `init --reset` loses the revocations, so the old keys must stop being trusted, even if it is cut short.
import fs from 'node:fs'
import type { PublicKey } from '../../core/crypto/keys.js'
import { attempt } from '../../core/errors.js'
import { assertNotForbidden, onDisk } from '../../store/file-fault.js'
import { readJson, writeAtomically } from '../../store/files.js'
import { keysIn, withStore } from '../workspace/copies.js'
import { keyringFileOf, type Location } from '../workspace/location.js'
import { readTrustFile } from '../workspace/trust-file.js'

export interface FormerKeys {
  /** This machine's. They are revoked, and taken out of `trust.json`. */
  readonly own: readonly PublicKey[]
  /** With the keys and the store both unreadable, any trusted root may have been. They are only taken out. */
  readonly doubtful: readonly PublicKey[]
}

/** It is there from before the old state is moved until `trust.json` is clean. */
const noteOf = ({ state }: Location): string => `${state}.reset-pending`

/** Returns where the old keys and store went, if there were any. */
export function setStateAside(location: Location, now: number): string | undefined {
  if (!fs.existsSync(location.state)) return undefined
  const pending = formerKeysOf(location)
  const own = ownKeys(location)
  const doubtful = own.length > 0 ? [] : rootsInDoubt(location)
  const note = { version: 1, own: [...pending.own, ...own], doubtful: [...pending.doubtful, ...doubtful] }
  writeAtomically(noteOf(location), JSON.stringify(note), 0o600)
  const aside = `${location.state}.reset-${now}-${process.pid}`
  onDisk('write', aside, () => fs.renameSync(location.state, aside))
  return aside
}

/** The keys that a reset has yet to distrust. */
export function formerKeysOf(location: Location): FormerKeys {
  const note = noteOf(location)
  if (!fs.existsSync(note)) return { own: [], doubtful: [] }
  return readJson(
    note,
    'internal_error',
    "Take this machine's old keys out of trust.json, and delete it.",
  ) as FormerKeys
}

export const finishReset = (location: Location): void => fs.rmSync(noteOf(location), { force: true })

/** From whichever of the two files can still be read. */
function ownKeys(location: Location): PublicKey[] {
  const listed = attempt(() => withStore(location.state, ({ settings }) => settings.get<PublicKey[]>('keys')))
  return [...new Set([...keysIn(location.state), ...(listed ?? [])])]
}

function rootsInDoubt(location: Location): PublicKey[] {
  // A permission can be mended, and nothing need then be guessed.
  assertNotForbidden(keyringFileOf(location))
  return readTrustFile(location).flatMap(({ key, purpose }) => (purpose === 'root' ? [key] : []))
}
