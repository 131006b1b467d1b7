import fs from 'node:fs'
import { PrivateKey } from '../../core/crypto/keys.js'
import { refusalOf } from '../../core/decision.js'
import { formatTime, toSeconds } from '../../core/duration.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import { quote } from '../../core/quote.js'
import { keyringFileOf, type Location, storeFileOf, type Workspace } from '../../guard/doors.js'
import {
  acceptedKeys,
  isAccepted,
  movedFolders,
  NOT_ACCEPTED,
  pausedUntil,
  policyFoldersOf,
  progressOf,
  readTrustFile,
  readWebhook,
  unsentIds,
} from '../../guard/operator.js'
import { compilePolicy } from '../../policy/compile.js'
import { readPolicyFiles } from '../../policy/files.js'
import { combine } from '../../policy/layers.js'
import { assertNotForbidden, RESTORE } from '../../store/file-fault.js'
import { Keyring } from '../../store/keyring.js'
import { networkDiskOf } from '../../store/network-disk.js'
import { fail, ok, type Result, warn } from '../common/finding.js'

export function checkPolicy(location: Location): Result[] {
  const folders = policyFoldersOf(location)
  const [organisation, user, project] = [folders.organisation, folders.user, folders.project].map((folder) =>
    folder === undefined ? undefined : compilePolicy(readPolicyFiles(location.root, [], folder)),
  )
  const accepted = isAccepted(location, project)
  const used = [project, accepted ? undefined : user, organisation].flatMap((policy) => policy ?? [])
  const valid = used.map(({ source, roles }) => ok(`${source.files[0]} is valid, with ${roles.length} roles`))
  const held = project && !accepted ? [warn(NOT_ACCEPTED.reason, NOT_ACCEPTED.suggestion)] : []
  if (combine({ organisation, user, project, accepted }).mode === 'enforce') return [...valid, ...held]
  const message = 'NOT ENFORCING: in observe mode, calls that the policy refuses go ahead'
  return [...valid, { status: 'off', message, suggestion: `Set "mode: enforce" in ${used[0]?.source.files[0]}` }]
}

export function checkKeys(location: Location): Result[] {
  assertNotForbidden(keyringFileOf(location))
  if (!fs.existsSync(location.state)) return [fail('This machine has no keys for the project', 'Run: capchain init')]
  const keyring = new Keyring(keyringFileOf(location))
  const root = keyring.current('root')
  if (root.seed !== undefined && new PrivateKey(root.seed).publicKey !== root.key)
    return [fail(`The root key in ${keyring.file} is damaged`, RESTORE)]
  const exposed = [location.state, keyring.file, storeFileOf(location)].filter(isOpenToOthers)
  if (exposed.length === 0)
    return [ok(`The root key ${root.key} ${root.seed ? 'is readable only by you' : 'is held by a signer'}`)]
  return exposed.map((file) => fail(`Other users have access to ${file}`, `Run: chmod go-rwx ${quote(file)}`))
}

/** Windows has no such modes. */
const isOpenToOthers = (file: string): boolean =>
  process.platform !== 'win32' && ((fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) !== 0

export function checkTrust(location: Location): Result[] {
  const [listed, trusted] = [readTrustFile(location).length, acceptedKeys(location).length]
  const rest = listed > trusted ? `, of which you have accepted ${trusted}` : ''
  return listed > 0 ? [ok(`.capchain/trust.json lists ${listed} public keys${rest}`)] : []
}

export function checkStore(workspace: Workspace): Result[] {
  const { db, settings } = workspace.store
  const verdict = db.checkIntegrity()
  if (verdict !== 'ok') return [fail(`The store ${db.file} is damaged: ${verdict}`, RESTORE)]
  db.transaction(() => settings.set('examined', workspace.clock()))
  const disk = networkDiskOf(db.file)
  if (disk === undefined) return [ok(`${db.file} is sound and writable`)]
  const message = `${db.file} seems to be on a network disk (${disk}), where SQLite can lose revocations`
  return [warn(message, 'Move CAPCHAIN_HOME to a local disk, then run: capchain init')]
}

/** Offline, the only witness is what the store has on record. */
export function checkClock(workspace: Workspace): Result[] {
  const latest = workspace.store.agents.latestCreated()
  const now = workspace.now()
  if (latest <= now + CLOCK_SKEW_SECONDS) return [ok(`It is ${formatTime(now)}, and nothing on record is later`)]
  const message = `It is ${formatTime(now)}, but the store has a record from ${formatTime(latest)}`
  return [warn(message, 'Check the system clock. While it is behind, tokens outlive their time.')]
}

export const checkPins = (workspace: Workspace): Result[] =>
  movedFolders(workspace).map(({ folder, pinned, target }) =>
    fail(
      `${folder} led to ${pinned} and now leads to ${target}, so the rules that name it allow nothing there`,
      'If that is what you want, run: capchain init --repin',
    ),
  )

export function checkPause(workspace: Workspace): Result[] {
  const until = pausedUntil(workspace, workspace.now())
  if (until === undefined) return []
  const message = `NOT ENFORCING: paused until ${formatTime(until)}`
  return [{ status: 'off', message, suggestion: 'To end the pause, run: capchain pause off' }]
}

/** No decision rests on the webhook, so its faults are warnings. */
export function checkWebhook(workspace: Workspace): Result[] {
  try {
    if (!readWebhook(workspace.location)) return []
  } catch (error) {
    const { reason, suggestion } = refusalOf(error)
    return [warn(reason, suggestion)]
  }
  const { failure } = progressOf(workspace)
  const unsent = unsentIds(workspace).length
  const waiting = unsent > 0 ? `. Requests not yet sent: ${unsent}` : ''
  if (failure) {
    const message = `The webhook failed at ${formatTime(toSeconds(failure.at))}: ${failure.reason}${waiting}`
    return [warn(message, 'To try it, run: capchain requests webhook test')]
  }
  const message = `A webhook is set for requests that wait${waiting}`
  return [unsent > 0 ? warn(message, 'If that stays so, run: capchain requests webhook send') : ok(message)]
}
