import fs from 'node:fs'
import type { TrustedKey } from '../../core/crypto/trust.js'
import { invalidInput } from '../../core/errors.js'
import { compilePolicy } from '../../policy/compile.js'
import { readPolicyFiles } from '../../policy/files.js'
import { entryOf, NOTHING_ACCEPTED, writeAcceptance } from '../workspace/acceptance.js'
import { type Location, userPolicyOf } from '../workspace/location.js'
import { policyFoldersOf } from '../workspace/policy-layers.js'
import { readTrustFile } from '../workspace/trust-file.js'
import { Workspace } from '../workspace/workspace.js'
import { setUpOnFirstSight } from './first-sight.js'

/** How much of a project's policy and keys the user vouches for. */
export type Extent = 'nothing' | 'current' | 'always'

const REASONS: Readonly<Record<Extent, string>> = {
  nothing: "The project's policy and keys are no longer accepted",
  current: "Accepted the project's policy and keys as they stand",
  always: "Accepted the project's policy and keys, with any later change",
}

/** Returns the policy's files and the keys that were accepted as they stand. */
export function acceptProject(location: Location, extent: Extent): { files: readonly string[]; keys: TrustedKey[] } {
  if (!fs.existsSync(userPolicyOf(location))) {
    const reason = "You have no policy of your own, so each project's holds as it is written"
    throw invalidInput(reason, 'To have one, run: capchain init --global')
  }
  if (extent === 'current' && policyFoldersOf(location).project === undefined) {
    throw invalidInput(`${location.root} has no policy to accept`, `It runs on your own, in ${userPolicyOf(location)}`)
  }
  const source = extent === 'current' ? compilePolicy(readPolicyFiles(location.root)).source : undefined
  const keys = source ? readTrustFile(location) : []
  setUpOnFirstSight(location, { isVouchedFor: extent !== 'nothing' })
  const workspace = new Workspace({ ...location, workspace: location.root })
  try {
    workspace.store.db.transaction(() => {
      const decision = extent === 'nothing' ? 'revoke' : 'grant'
      workspace.record({ event: 'operator', decision, action: 'accept', reason: REASONS[extent], policy: source?.hash })
      const accepted = source ? { policy: source.hash, keys: keys.map(entryOf) } : NOTHING_ACCEPTED
      writeAcceptance(location, extent === 'always' ? undefined : accepted)
    })
  } finally {
    workspace.close()
  }
  return { files: source?.files ?? [], keys }
}
