// A hook that serves every project sets each one up when it first sees it, and adds no file to any.
import fs from 'node:fs'
import path from 'node:path'
import { DEFAULT_TEXT } from '../../policy/default-text.js'
import { onDisk } from '../../store/file-fault.js'
import { writeAtomically } from '../../store/files.js'
import { NOTHING_ACCEPTED, writeAcceptance } from '../workspace/acceptance.js'
import { keyringFileOf, type Location, userPolicyOf } from '../workspace/location.js'
import { initState, type SetUpOptions } from './set-up.js'

const HEADING =
  '# Who may do what in each project that has no policy of its own. An edit holds from the next tool call.'

/** Writes the defaults as the user's own policy if they have none, and says whether it did. */
export function initUserPolicy(location: Location): boolean {
  const file = userPolicyOf(location)
  // A symlink that leads nowhere is a fault to report, and no reason to start again.
  if (fs.lstatSync(file, { throwIfNoEntry: false })) return false
  onDisk('write', file, () => fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 }))
  writeAtomically(file, DEFAULT_TEXT.replace(/^#.*/, HEADING), 0o600)
  return true
}

export function setUpOnFirstSight(
  location: Location,
  { clock, isVouchedFor }: Omit<SetUpOptions, 'workspace'> = {},
): void {
  initUserPolicy(location)
  if (fs.existsSync(keyringFileOf(location))) return
  writeAcceptance(location, NOTHING_ACCEPTED)
  initState({ ...location, workspace: location.root, clock, isVouchedFor }).workspace.close()
}
