import fs from 'node:fs'
import path from 'node:path'
import { POLICY_FILE, PROJECT_FOLDER } from '../../policy/files.js'
import { onDisk } from '../../store/file-fault.js'
import { type Location, organisationPolicyOf, userPolicyOf } from './location.js'

export type Layer = 'organisation' | 'user' | 'project'

/** A symlink that leads nowhere counts: to skip it would be to drop its denies. */
const isThere = (file: string): boolean =>
  onDisk('read', file, () => fs.lstatSync(file, { throwIfNoEntry: false })) !== undefined

export const hasOrganisationPolicy = (location: Location): boolean => isThere(organisationPolicyOf(location))

/** The folder of each policy that there is for a project, as `readPolicyFiles` takes it. A project needs one unless the user has one. */
export function policyFoldersOf(location: Location): Partial<Record<Layer, string>> {
  const hasUser = isThere(userPolicyOf(location))
  return {
    ...(hasOrganisationPolicy(location) && { organisation: location.organisation }),
    ...(hasUser && { user: path.dirname(userPolicyOf(location)) }),
    ...((!hasUser || isThere(path.join(location.root, POLICY_FILE))) && { project: PROJECT_FOLDER }),
  }
}
