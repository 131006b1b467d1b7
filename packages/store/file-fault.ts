import fs from 'node:fs'
import path from 'node:path'
import { attempt, CapchainError, messageOf } from '../core/errors.js'
import { quote } from '../core/quote.js'

export const FREE_SPACE = 'Free some disk space, then run in a terminal: capchain doctor'
/** Not the one file: SQLite would lay the log that is beside it over an older copy. */
export const RESTORE = 'Replace its whole folder with a backup, or run in a terminal: capchain init --reset'

const READ_ONLY_DISK = 'Its disk is read-only. Mount it writable, then try again.'

const codeOf = (error: unknown): string => String((error as NodeJS.ErrnoException | undefined)?.code)

const isForbidden = (error: unknown): boolean => ['EACCES', 'EPERM'].includes(codeOf(error))

/** Throws if permissions keep a file from being read, which `existsSync` would report as missing. */
export function assertNotForbidden(file: string): void {
  try {
    fs.accessSync(file, fs.constants.R_OK)
  } catch (error) {
    if (isForbidden(error)) throw explained(error, 'read', file)
  }
}

/** "permission denied", without the system call and the path that Node puts around it. */
export const causeOf = (error: unknown): string => messageOf(error).replace(/^E[A-Z]+: |, \w+( '.*')?$/gs, '')

/** What to do when the disk or a permission is at fault. `place` is the file to read, or the folder to write in. */
export function remedyFor(error: unknown, place: string): string | undefined {
  if (isForbidden(error)) return remedyForAccess(place)
  if (codeOf(error) === 'EROFS') return READ_ONLY_DISK
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error)) ? FREE_SPACE : undefined
}

/** Nothing inside a closed folder can be seen, so the obstacle is the deepest part of the path that can. */
function remedyForAccess(place: string): string {
  const stats = attempt(() => fs.statSync(place))
  if (!stats && place !== path.dirname(place)) return remedyForAccess(path.dirname(place))
  if (stats?.uid === process.getuid?.()) return `In a terminal, run: chmod u+rwX ${quote(place)}`
  return `${place} belongs to another user. Run capchain as that user, or get access to it.`
}

/** SQLITE_IOERR_READ, SQLITE_IOERR_SHORT_READ and SQLITE_IOERR_CORRUPTFS. Other I/O errors come from writing. */
const READ_ERRORS = [266, 522, 8458]

/** A failure of SQLite, with its remedy. */
export const storeFault = (file: string, error: unknown): CapchainError =>
  new CapchainError('internal_error', `The store ${file} failed: ${messageOf(error)}`, remedyForStore(file, error))

function remedyForStore(file: string, error: unknown): string {
  const cause = messageOf(error)
  const { errcode, sqliteExtendedCode = errcode } = error as { errcode?: number; sqliteExtendedCode?: number }
  if (/malformed|not a database|no such table/.test(cause) || READ_ERRORS.includes(sqliteExtendedCode ?? 0))
    return RESTORE
  if (/locked|busy/.test(cause))
    return 'Another process holds it. Try again; if that fails, run in a terminal: capchain doctor'
  if (isOnReadOnlyDisk(file)) return READ_ONLY_DISK
  if (/readonly|unable to open/.test(cause)) return remedyForStoreAccess(file)
  // The addon for Node 20 gives no code when reading rows fails.
  if (/I\/O/.test(cause) && sqliteExtendedCode === undefined && hasFreeSpace(file)) return RESTORE
  return /full|I\/O/.test(cause) ? FREE_SPACE : 'In a terminal, run: capchain doctor'
}

const hasFreeSpace = (file: string): boolean => (attempt(() => fs.statfsSync(file).bavail) ?? 0) > 256

function isOnReadOnlyDisk(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.W_OK)
    return false
  } catch (error) {
    return codeOf(error) === 'EROFS'
  }
}

/** SQLite keeps two more files beside a store, and gives them its mode. What it has opened read-only stays so. */
function remedyForStoreAccess(file: string): string {
  const folder = path.dirname(file)
  const isOthers = (place: string): boolean => {
    const owner = attempt(() => fs.statSync(place).uid)
    return owner !== undefined && owner !== (process.getuid?.() ?? owner)
  }
  const theirs = [folder, file, `${file}-wal`, `${file}-shm`].find(isOthers)
  if (theirs === undefined)
    return `Make it writable, then restart any program that still refuses. In a terminal, run: chmod -R u+rwX ${quote(folder)}`
  return `${theirs} belongs to another user, as after sudo. In a terminal, run: sudo chown -R ${process.getuid?.()} ${quote(folder)}`
}

type Verb = 'read' | 'write'

function explained(error: unknown, verb: Verb, file: string): CapchainError {
  const remedy = remedyFor(error, verb === 'read' ? file : path.dirname(file)) ?? 'In a terminal, run: capchain doctor'
  return new CapchainError('internal_error', `Cannot ${verb} ${file}: ${causeOf(error)}`, remedy)
}

/** Runs work on a file. A failure of the system leaves as a `CapchainError` that names a remedy. */
export function onDisk<Result>(verb: Verb, file: string, work: () => Result): Result {
  try {
    return work()
  } catch (error) {
    throw error instanceof CapchainError ? error : explained(error, verb, file)
  }
}

/** For a command's last catch: a failure of the system on a named file gets its remedy. Any other error stays as it is. */
export function withRemedy(error: unknown): unknown {
  const { syscall = '', path: file } = (error ?? {}) as NodeJS.ErrnoException
  if (file === undefined) return error
  const remedy = remedyFor(error, /^(?:mkdir|rename|rm|rmdir|unlink)$/.test(syscall) ? path.dirname(file) : file)
  return remedy ? new CapchainError('internal_error', `Cannot use ${file}: ${causeOf(error)}`, remedy) : error
}

/** A file or a database that a later release wrote is refused, and left alone. */
export const tooNew = (what: string): CapchainError =>
  new CapchainError('store_too_new', `${what} was written by a newer capchain`, 'Upgrade capchain.')

/** Nothing if there is no such file. Any other failure is explained. */
export const statIfThere = (file: string): fs.Stats | undefined =>
  onDisk('read', file, () => fs.statSync(file, { throwIfNoEntry: false }))
