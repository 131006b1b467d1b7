// A backup that is copied over a state folder keeps the files' inodes, so the store itself shows no sign of it. The
// keys' file does: capchain only ever replaces it whole, and never writes it in place.

import path from 'node:path'
import { CapchainError } from '../core/errors.js'
import type { Database } from './database.js'
import { statIfThere } from './file-fault.js'

export interface KeysFingerprint {
  /** Differs after a rotation, `chmod` or `chown`. */
  readonly file: string
  readonly changed: number | undefined
}

export function keysFingerprintBeside(db: Database): KeysFingerprint {
  const file = path.join(path.dirname(db.file), 'keys.json')
  const stats = statIfThere(file)
  return {
    file: [stats?.ino, stats?.birthtimeMs, stats?.mode, stats?.uid, stats?.nlink].join(),
    changed: stats?.ctimeMs,
  }
}

export const wasCopiedOver = (before: KeysFingerprint | undefined, now: KeysFingerprint): boolean =>
  before?.file === now.file && before.changed !== now.changed

/** Returns a check that throws from the moment that the state is reset or restored, in either way. */
export function watchForRestore(db: Database): () => void {
  let last = keysFingerprintBeside(db)
  return () => {
    db.assertInPlace()
    const now = keysFingerprintBeside(db)
    if (wasCopiedOver(last, now))
      throw new CapchainError('internal_error', 'The store was written over', 'Start this program again.')
    last = now
  }
}
