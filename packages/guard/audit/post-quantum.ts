import { createHash } from 'node:crypto'
import { ml_dsa65 } from '@noble/post-quantum/ml-dsa.js'
import { toBase64Url } from '../../core/bytes.js'
import type { PrivateKey } from '../../core/crypto/keys.js'
import type { Checkpoint } from '../../store/audit-entry.js'
import { checkpointMessage, checkpointOf, type Signed } from '../workspace/audit-record.js'

/**
 * The pair derives from the audit key's seed, so it is backed up and rotated with it.
 * Breaking Ed25519 gives away a scalar that was hashed from the seed, and not the seed.
 */
function pairOf(key: PrivateKey): ReturnType<typeof ml_dsa65.keygen> {
  const hash = createHash('shake256', { outputLength: 32 })
  return ml_dsa65.keygen(hash.update(`capchain audit ML-DSA-65 ${key.exportSeed()}`).digest())
}

export const mlDsaKeyOf = (key: PrivateKey): string => toBase64Url(pairOf(key).publicKey)

export const hybridCheckpointOf = (key: PrivateKey, entry: Signed, next: number): Checkpoint => ({
  ...checkpointOf(key, entry, next),
  mlDsa: toBase64Url(ml_dsa65.sign(checkpointMessage(entry, next), pairOf(key).secretKey)),
})

export function verifyMlDsa(signature: Uint8Array, message: Uint8Array, publicKey: string): boolean {
  try {
    return ml_dsa65.verify(signature, message, Buffer.from(publicKey, 'base64url'))
  } catch {
    return false
  }
}
