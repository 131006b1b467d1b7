import { CapchainError } from '../../core/errors.js'
import { verifyRevocation } from '../../core/format/signed-revocation.js'
import { withPersonEntry } from '../../core/mint/person-revocation.js'
import { cutoffOf } from '../../core/verify/person.js'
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
  const now = workspace.now()
  const { entry, signer } = withPersonEntry(verifyRevocation(statement, workspace.trust(), now), now)
  // Other statements reach only the chains of their own root, which its revocation has ended already.
  if (cutoffOf(entry) !== undefined && workspace.store.revocations.hasKey(signer)) {
    throw new CapchainError('revoked', 'The root that signed this was revoked')
  }
  return revokeEntry(workspace, entry, `Revoked by the key ${signer}`, statement)
}
