import { verifyRevocation } from '../../core/format/signed-revocation.js'
import type { Workspace } from '../workspace/workspace.js'
import { type Revoked, revokeEntry } from './revoke.js'

/**
 * Carries out a signed revocation, and queues it for the service. Throws unless its signer may make it.
 *
 * @example
 * ```js
 * const { signer, token } = await lead.holder()
 * acceptRevocation(guard.workspace, await signRevocation(signer, { token }))
 * assert.equal((await lead.access('read', 'memory:notes')).code, 'revoked')
 * ```
 */
export function acceptRevocation(workspace: Workspace, statement: string): Revoked {
  const { entry, signer } = verifyRevocation(statement, workspace.trust(), workspace.now())
  return revokeEntry(workspace, entry, `Revoked by the key ${signer}`, statement)
}
