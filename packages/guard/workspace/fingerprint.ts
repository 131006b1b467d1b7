import { SETTLING_MS } from '../../accesses/files/folder-stamps.js'
import { statIfThere } from '../../store/file-fault.js'

export interface Fingerprint {
  /** Changes when one of the files is written, replaced, made or deleted. No program can set a time of change. */
  readonly text: string
  /** Until then, a further edit in place might leave the text as it is. */
  readonly isSettled: boolean
}

/** Tells whether files have changed, without reading them. Take it before reading them. */
export function fingerprintOf(files: readonly string[]): Fingerprint {
  const settledBy = Date.now() - SETTLING_MS
  const all = files.map(statIfThere)
  return {
    text: all.map((stats) => `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`).join(),
    isSettled: all.every((stats) => !stats || stats.ctimeMs < settledBy),
  }
}
