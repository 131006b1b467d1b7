import { fromBase64Url } from '../../core/bytes.js'
import { verifySignature } from '../../core/crypto/ed25519.js'
import { PrivateKey, type PublicKey, publicKeyBytes } from '../../core/crypto/keys.js'
import { type Jwks, keysFor, type TrustedKey, trustedKeysOf } from '../../core/crypto/trust.js'
import { toSeconds } from '../../core/duration.js'
import type { Checkpoint } from '../../store/audit-entry.js'
import { checkpointMessage, type Signed } from '../workspace/audit-record.js'
import { mlDsaKeysIn } from '../workspace/trust-file.js'
import type { Workspace } from '../workspace/workspace.js'
import { mlDsaKeyOf, verifyMlDsa } from './post-quantum.js'

/** The public keys that checkpoints are checked with. */
export class AuditTrust {
  readonly #ends: ReadonlyMap<PublicKey, number>
  /** The ML-DSA key that goes with an audit key, if one is known. */
  readonly mlDsaKeyOf: (key: PublicKey) => string | undefined

  private constructor(keys: readonly TrustedKey[], mlDsaKeyOf: AuditTrust['mlDsaKeyOf'], workspace?: Workspace) {
    const ended = keys.map((each) => (workspace?.store.revocations.hasKey(each.key) ? { ...each, until: 0 } : each))
    this.#ends = keysFor(ended, 'audit')
    this.mlDsaKeyOf = mlDsaKeyOf
  }

  /** A workspace, if there is one, adds what it knows to be revoked. */
  static of(jwks: Jwks, workspace?: Workspace): AuditTrust {
    const paired = mlDsaKeysIn(jwks)
    return new AuditTrust(trustedKeysOf(jwks), (key) => paired.get(key), workspace)
  }

  /** Only this machine's keys may sign its own log. */
  static ownKeysOf(workspace: Workspace): AuditTrust {
    const own = workspace.keyring.all()
    const derive = (key: PublicKey): string | undefined => {
      const seed = own.find((stored) => stored.key === key)?.seed
      return seed && mlDsaKeyOf(new PrivateKey(seed))
    }
    return new AuditTrust(own, derive, workspace)
  }

  knows(key: PublicKey): boolean {
    return this.#ends.has(key)
  }

  /** A retired key vouches for the entries of its own time, in milliseconds. A compromised one vouches for none. */
  vouchesAt(key: PublicKey, time: number): boolean {
    const end = this.#ends.get(key) ?? 0
    return end > 0 && toSeconds(time) <= end
  }

  /** `hybrid` if an ML-DSA signature was checked as well. The key must be known. */
  check(entry: Signed, { key, next, signature, mlDsa }: Checkpoint): 'wrong' | 'signed' | 'hybrid' {
    const message = checkpointMessage(entry, next)
    const bytesOf = (text: string): Uint8Array => fromBase64Url(text) ?? new Uint8Array()
    if (!Number.isInteger(next) || !verifySignature(bytesOf(signature), message, publicKeyBytes(key))) return 'wrong'
    const paired = mlDsa === undefined ? undefined : this.mlDsaKeyOf(key)
    if (mlDsa === undefined || paired === undefined) return 'signed'
    return verifyMlDsa(bytesOf(mlDsa), message, paired) ? 'hybrid' : 'wrong'
  }
}
