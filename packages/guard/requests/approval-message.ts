import { fromHex, toBase64Url, toHex } from '../../core/bytes.js'
import { verifySignature } from '../../core/crypto/ed25519.js'
import { type PublicKey, publicKeyBytes, type Signer, signWith } from '../../core/crypto/keys.js'
import { type Clock, toSeconds } from '../../core/duration.js'
import { CapchainError, malformed } from '../../core/errors.js'
import { draftMessage } from '../../core/format/draft.js'
import { Envelope } from '../../core/format/envelope.js'
import { Fields } from '../../core/format/fields.js'
import { hashRequest } from '../../core/format/proof.js'
import type { RequestTerms } from '../../store/requests.js'

const APPROVAL = new Envelope('approval')
const LABELS = { expires: 4, signer: -2, terms: -3 } as const
const PREFIX = 'capapproval1.'
const MOST_CHARACTERS = 1024
const LIFE_SECONDS = 900

interface Approval {
  readonly signer: PublicKey
  /** The hash of the request's terms, among which is its random id. */
  readonly terms: string
  readonly expires: number
}

/** Agrees to exactly these terms, for 15 minutes. It needs no workspace, so the key can stay on the approver's machine. */
export async function signApproval(signer: Signer, terms: RequestTerms, clock: Clock = Date.now): Promise<string> {
  const { toBeSigned, seal } = draftMessage(APPROVAL, LABELS, {
    expires: toSeconds(clock()) + LIFE_SECONDS,
    signer: publicKeyBytes(signer.publicKey),
    terms: fromHex(hashRequest(terms)),
  })
  return PREFIX + seal(await signWith(signer, toBeSigned))
}

/** Checks the signature. Whether that key may approve is the caller's affair. */
export function readApproval(text: string): Approval {
  const compact = typeof text === 'string' && text.length <= MOST_CHARACTERS ? text.replace(/\s+/g, '') : ''
  if (!compact.startsWith(PREFIX)) throw malformed(`An approval is a short text that starts with ${PREFIX}`)
  const { payload, signed, signature } = APPROVAL.open(compact.slice(PREFIX.length))
  const fields = new Fields(payload, LABELS)
  const [signer, terms, expires] = [fields.bytes('signer', 32), fields.bytes('terms', 32), fields.count('expires')]
  fields.end()
  if (!verifySignature(signature, signed, signer)) {
    throw new CapchainError('bad_signature', "The approval's signature is wrong")
  }
  return { signer: toBase64Url(signer), terms: toHex(terms), expires }
}
