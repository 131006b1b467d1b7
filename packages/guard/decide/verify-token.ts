import { CapchainError } from '../../core/errors.js'
import type { EffectiveRights } from '../../core/verify/effective-rights.js'
import type { Charge } from '../../core/verify/ledger.js'
import { FORGOTTEN_UNTIL } from '../../store/prune.js'
import { refreshListIfOld } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import type { ProofCaller } from './call.js'

/** The rights of a token from anywhere, if it is valid here. This proves nothing about who presents it. */
export function verifyToken(workspace: Workspace, token: string): EffectiveRights {
  refreshListIfOld(workspace)
  const rights = workspace.authenticator().verifyChain(token, workspace.now())
  assertRemembered(workspace, rights.chain.expires)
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
  if (acceptedAt !== undefined) return { rights: verifyToken(workspace, proof) }
  assertRemembered(workspace, Math.min(proven.rights.chain.expires, proven.nonce?.expires ?? Number.POSITIVE_INFINITY))
  return proven
}

/** Revocations are dropped after their links expire, so a clock that then steps back must not revive those links. */
function assertRemembered({ store }: Workspace, expires: number): void {
  if (expires > (store.settings.get<number>(FORGOTTEN_UNTIL) ?? 0)) return
  throw new CapchainError(
    'expired',
    'By an earlier reading of the clock, the token has expired',
    "Check this machine's clock.",
  )
}
