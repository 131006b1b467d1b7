import { CapchainError } from '../../core/errors.js'
import type { Chain } from '../../core/format/chain.js'
import type { EffectiveRights } from '../../core/verify/effective-rights.js'
import type { Charge } from '../../core/verify/ledger.js'
import { forgottenUntil } from '../../store/prune.js'
import { endOfPersonsChain } from '../agents/grants.js'
import { inheritRevocations } from '../revocation/inherit.js'
import { refreshInBackground } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import type { ProofCaller } from './call.js'

/** The rights of a token from anywhere, if it is valid here. This proves nothing about who presents it. */
export function verifyToken(workspace: Workspace, token: string): EffectiveRights {
  inheritRevocations(workspace)
  refreshInBackground(workspace)
  const rights = currentRights(workspace, token)
  const policy = rights.person && workspace.latestPolicy()
  const ended = policy && endOfPersonsChain(workspace, policy, rights.chain)
  if (ended) throw ended
  return rights
}

function currentRights(workspace: Workspace, token: string): EffectiveRights {
  const rights = workspace.authenticator().verifyChain(token, workspace.now())
  assertRemembered(workspace, rights.chain)
  return rights
}

/** The rights of a caller that proves its key, and the nonce to spend if that is by a new presentation. */
export function verifyProofOf(
  workspace: Workspace,
  { proof, request, requirePresentation, acceptedAt }: ProofCaller,
  audience: string | undefined,
  now: number,
): { readonly rights: EffectiveRights; readonly nonce?: Charge | undefined } {
  const proven = workspace.authenticator().prove(proof, { audience, request, requirePresentation }, acceptedAt ?? now)
  if (acceptedAt !== undefined) return { rights: currentRights(workspace, proof) }
  assertRemembered(workspace, proven.rights.chain, proven.nonce)
  return proven
}

/**
 * What was revoked or spent is forgotten after it expires, so a clock that then goes back must not revive it. Nothing
 * has been forgotten of a chain whose links are all still on record.
 */
export function assertRemembered(workspace: Workspace, { expires, links }: Chain, nonce?: Charge): void {
  const { store } = workspace
  const forgotten = forgottenUntil(store)
  if (Math.min(expires, nonce?.expires ?? expires) > forgotten) return
  if (expires <= forgotten && links.every(({ id }) => store.grants.link(id))) return
  throw new CapchainError(
    'expired',
    'By an earlier reading of the clock, the token has expired',
    "Check this machine's clock.",
  )
}
