// Anyone may have written the `.capchain` of a cloned repository. For a user who has a policy of their own, it can only
// take rights away until they accept it. A project with no record here is the user's own.
import fs from 'node:fs'
import path from 'node:path'
import type { TrustedKey } from '../../core/crypto/trust.js'
import { CapchainError } from '../../core/errors.js'
import type { Policy } from '../../policy/policy.js'
import { readJson, writeAtomically } from '../../store/files.js'
import { type Location, userPolicyOf } from './location.js'

/** What the user has accepted of a project that is not their own. */
export interface Acceptance {
  /** The hash of the policy's files. */
  readonly policy?: string | undefined
  /** The entries of the trust file, by `entryOf`. */
  readonly keys: readonly string[]
}

export const NOTHING_ACCEPTED: Acceptance = { keys: [] }

/** Outside the project's state, so that it can be written before that is made or adopted. */
export const acceptanceFileOf = ({ stateHome, state }: Location): string =>
  path.join(stateHome, 'accepted', `${path.basename(state)}.json`)

export const entryOf = ({ purpose, key, until }: TrustedKey): string => [purpose, key, until].join(' ').trimEnd()

/** Absent if the project is trusted whatever its files say. */
export function readAcceptance(location: Location): Acceptance | undefined {
  const file = acceptanceFileOf(location)
  if (!fs.existsSync(userPolicyOf(location)) || !fs.existsSync(file)) return undefined
  const mend = 'In a terminal in the project, run: capchain accept --undo'
  const { version, policy, keys } = { ...(readJson(file, 'invalid_trust', mend) as Acceptance & { version: unknown }) }
  if (version === 1 && Array.isArray(keys)) return { policy, keys }
  throw new CapchainError('invalid_trust', `${file} is damaged, or from a later release`, mend)
}

/** With no `acceptance`, the project becomes the user's own. */
export function writeAcceptance(location: Location, acceptance: Acceptance | undefined): void {
  const file = acceptanceFileOf(location)
  if (!acceptance) {
    fs.rmSync(file, { force: true })
    return
  }
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 })
  writeAtomically(file, `${JSON.stringify({ version: 1, ...acceptance })}\n`, 0o600)
}

/** Whether the project's policy takes the place of the user's own. */
export function isAccepted(location: Location, project: Policy | undefined): boolean {
  if (!project) return false
  const acceptance = readAcceptance(location)
  return !acceptance || acceptance.policy === project.source.hash
}

export const NOT_ACCEPTED = {
  reason: "You have not accepted this project's policy as it stands, so it can only narrow your own",
  suggestion: 'If you trust what is in .capchain, run in a terminal: capchain accept',
}
