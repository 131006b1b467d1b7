import type { PublicKey, Signer } from '../../core/crypto/keys.js'
import { type Clock, toSeconds } from '../../core/duration.js'
import { draftMessage, signDraft } from '../../core/format/draft.js'
import { count, hex, publicKey } from '../../core/format/fields.js'
import { hashRequest } from '../../core/format/proof.js'
import { afterPrefix, defineSignedMessage, SIGNER_LABEL } from '../../core/format/signed-message.js'
import type { RequestTerms } from '../../store/requests.js'

const APPROVAL = defineSignedMessage('approval', { expires: count(4), signer: publicKey(SIGNER_LABEL), terms: hex(-3) })
const PREFIX = 'capapproval1.'
const MOST_CHARACTERS = 1024
const LIFE_SECONDS = 900

interface Approval {
  readonly signer: PublicKey
  /** The hash of the request's terms, among which is its random id. */
  readonly terms: string
  readonly expires: number
}

/**
 * Agrees to exactly these terms, for 15 minutes. It needs no workspace, so the key can stay on the approver's machine.
 *
 * @example
 * ```js
 * const [{ terms }] = await guard.pending()
 * await guard.acceptApproval(await signApproval(approverKey, terms))
 * ```
 */
export async function signApproval(signer: Signer, terms: RequestTerms, clock: Clock = Date.now): Promise<string> {
  const approval = { expires: toSeconds(clock()) + LIFE_SECONDS, signer: signer.publicKey, terms: hashRequest(terms) }
  return PREFIX + (await signDraft(signer, draftMessage(APPROVAL, approval)))
}

/** Checks the signature. The caller checks that the key may approve. */
export const readApproval = (text: string): Approval =>
  APPROVAL.verify(APPROVAL.envelope.open(afterPrefix(text, PREFIX, MOST_CHARACTERS, 'An approval')))
