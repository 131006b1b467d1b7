import { invalidInput, messageOf } from '../errors.js'
import { type PublicKey, publicKeyBytes } from './keys.js'

export const KEY_PURPOSES = ['root', 'publisher', 'approver', 'audit', 'jwt'] as const
/** What a key may sign: first links, revocation lists, approvals, audit checkpoints or exported JWTs. */
export type KeyPurpose = (typeof KEY_PURPOSES)[number]

/** A key verifies for its one purpose and nothing else. */
export interface TrustedKey {
  readonly key: PublicKey
  readonly purpose: KeyPurpose
  /** Seconds since 1970 at which trust ends, as after a rotation. */
  readonly until?: number | undefined
}

/** The content of a `trust.json`: a JWK Set (RFC 7517) in which each key states its `purpose`. */
export interface Jwks {
  readonly capchain_version?: number
  readonly keys: readonly Readonly<Record<string, unknown>>[]
}

/** A `trust.json`, or a list in which a bare key is a root. */
export type Trust = Jwks | readonly (PublicKey | TrustedKey)[]

const TRUST_VERSION = 1

export function trustedKeysOf(trust: Trust): TrustedKey[] {
  const entries = Array.isArray(trust) ? (trust as (PublicKey | TrustedKey)[]) : entriesOf(trust as Jwks)
  return entries.map((entry, index) => {
    const trusted: TrustedKey = typeof entry === 'string' ? { key: entry, purpose: 'root' } : entry
    try {
      publicKeyBytes(trusted.key)
      if (!KEY_PURPOSES.includes(trusted.purpose)) throw new Error(`its purpose must be ${KEY_PURPOSES.join(', ')}`)
      if (trusted.until !== undefined && !Number.isFinite(trusted.until)) throw new Error('its end is not a number')
      return trusted
    } catch (error) {
      throw invalidInput(`Trusted key ${index + 1}: ${messageOf(error)}`)
    }
  })
}

/** A JWKS may hold other systems' keys too. Those state no purpose, so they verify nothing here. */
function entriesOf(jwks: Jwks): TrustedKey[] {
  if (!Array.isArray(jwks?.keys)) throw invalidInput('Trust is a list of public keys, or a JWKS with "keys"')
  if ((jwks.capchain_version ?? TRUST_VERSION) !== TRUST_VERSION) {
    throw invalidInput(`This trust file has version ${jwks.capchain_version}`, 'Upgrade capchain.')
  }
  if (jwks.keys.some((jwk) => jwk?.d !== undefined)) throw invalidInput('A trust file must not hold a private key')
  return jwks.keys
    .filter((jwk) => jwk?.crv === 'Ed25519' && jwk.purpose !== undefined)
    .map((jwk) => ({ key: jwk.x, purpose: jwk.purpose, until: jwk.exp }) as TrustedKey)
}

/**
 * Writes public keys as the content of a `trust.json`.
 *
 * @example
 * ```js
 * const trust = toJwks([{ key: root.publicKey, purpose: 'root' }])
 * const elsewhere = new Verifier({ trust, revocations: new RevocationSet() })
 * assert.equal(elsewhere.verify(holder.token).code, 'allowed')
 * ```
 */
export const toJwks = (keys: readonly TrustedKey[]): Jwks => ({
  capchain_version: TRUST_VERSION,
  keys: keys.map(({ key, purpose, until }) => ({
    kty: 'OKP',
    crv: 'Ed25519',
    x: key,
    kid: key,
    alg: 'EdDSA',
    use: 'sig',
    purpose,
    exp: until,
  })),
})

/** The keys of one purpose, each with the time at which trust in it ends. The earliest end wins. */
export function keysFor(keys: readonly TrustedKey[], wanted: KeyPurpose): Map<PublicKey, number> {
  const ends = new Map<PublicKey, number>()
  for (const { key, purpose, until = Number.POSITIVE_INFINITY } of keys) {
    if (purpose === wanted) ends.set(key, Math.min(until, ends.get(key) ?? until))
  }
  return ends
}
