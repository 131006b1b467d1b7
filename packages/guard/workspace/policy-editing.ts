// The policy's files, for the commands that read or change them. None of this needs keys or a store.

import path from 'node:path'
import { compilePolicy } from '../../policy/compile.js'
import { readPolicyFiles } from '../../policy/files.js'
import type { PolicyFile } from '../../policy/policy.js'
import { writeAtomically } from '../../store/files.js'
import { readAcceptance, writeAcceptance } from './acceptance.js'
import type { Location } from './location.js'
import { policyFoldersOf } from './policy-layers.js'

/** The project's policy, or the user's own if the project has none. */
export function editablePolicy(location: Location): [PolicyFile, ...PolicyFile[]] {
  const { project, user } = policyFoldersOf(location)
  return readPolicyFiles(location.root, [], project ?? user) as [PolicyFile, ...PolicyFile[]]
}

/** A policy that the user had accepted stays accepted, since the change is theirs. */
export function savePolicy(location: Location, file: PolicyFile, text: string): void {
  const hashNow = (): string => compilePolicy(editablePolicy(location)).source.hash
  const acceptance = readAcceptance(location)
  const wasAccepted = acceptance?.policy !== undefined && acceptance.policy === hashNow()
  writeAtomically(path.resolve(location.root, file.name), text)
  if (wasAccepted) writeAcceptance(location, { ...acceptance, policy: hashNow() })
}
