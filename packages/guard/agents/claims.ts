import { invalidInput } from '../../core/errors.js'
import { parseClaim, rightsOfClaims } from '../../core/rules/claim.js'
import type { Workspace } from '../workspace/workspace.js'
import { type Granted, type GrantRequest, grant } from './grant.js'

export interface ClaimsGrant extends Pick<GrantRequest, 'agent' | 'from' | 'ttl' | 'task' | 'attributes'> {
  readonly claims: readonly string[]
  /** The scopes among the claims are bound to these, and are then not held as plain names. */
  readonly resources?: readonly string[] | undefined
}

/** Gives claims as one expiring token, from the nearest superior that can give them, else from the root. */
export async function grantClaims(
  workspace: Workspace,
  { claims, resources = [], ...request }: ClaimsGrant,
): Promise<Granted> {
  const listed = [...claims, ...resources.map((resource) => `resource:${resource}`)]
  const kinds = listed.map((claim) => parseClaim(claim).kind)
  if (kinds.includes('resource') && !kinds.includes('scope')) {
    throw invalidInput('A resource with no scope gives nothing', 'Add one, as in --claim scope:read.')
  }
  if (kinds.every((kind) => kind === 'context'))
    throw invalidInput('A context only restricts the claims that come with it')
  const { allow, context, roles } = rightsOfClaims(listed)
  if (new Set(roles).size > 1) throw invalidInput('An agent has one role')
  const rules = resources.length > 0 ? allow.filter(({ kind }) => kind !== 'scope') : allow
  return grant(workspace, { ...request, nearest: true, role: roles[0], allow: rules, context })
}
