import { fromBase64Url, randomBytes, toBase64Url } from '../bytes.js'
import { CapchainError, invalidInput } from '../errors.js'
import type { KeyPair } from '../platform/backend.js'
import { expandSeed, isWeakPoint, verifySignature } from './ed25519.js'

/** An Ed25519 public key in base64url: the `x` of its JWK. */
export type PublicKey = string

/**
 * Anything that makes pure Ed25519 signatures: a key in memory, or one in a KMS or HSM.
 *
 * @example
 * ```js
 * const kms = generateKey() // stands for a remote key
 * const signer = { publicKey: kms.publicKey, sign: async (message) => kms.sign(message) }
 * const lead = await issue(signer, { agent: 'lead' })
 * assert.equal(lead.chain.root.signer, kms.publicKey)
 * ```
 */
export interface Signer {
  readonly publicKey: PublicKey
  sign(message: Uint8Array): Uint8Array | Promise<Uint8Array>
}

/** A private key as a JWK (RFC 8037). `d` is the secret. */
export interface PrivateJwk {
  readonly kty: 'OKP'
  readonly crv: 'Ed25519'
  readonly x: PublicKey
  readonly d: string
}

/**
 * An Ed25519 key in memory. Logging or serialising it shows only the public half.
 *
 * @example
 * ```js
 * const key = generateKey()
 * const saved = key.exportSeed() // a secret
 * assert.equal(new PrivateKey(saved).publicKey, key.publicKey)
 * ```
 */
export class PrivateKey implements Signer {
  readonly publicKey: PublicKey
  readonly #seed: Uint8Array
  readonly #pair: KeyPair

  /** `seed` is 32 bytes, or those in base64url. */
  constructor(seed: Uint8Array | string) {
    const bytes = typeof seed === 'string' ? fromBase64Url(seed) : seed
    if (bytes?.length !== 32) throw invalidInput('An Ed25519 private key is 32 bytes')
    this.#seed = Uint8Array.from(bytes)
    this.#pair = expandSeed(this.#seed)
    this.publicKey = toBase64Url(this.#pair.publicKey)
  }

  sign(message: Uint8Array): Uint8Array {
    return this.#pair.sign(message)
  }

  /** The secret, in base64url. */
  exportSeed(): string {
    return toBase64Url(this.#seed)
  }

  /** The key as a JWK, with its secret. */
  exportJwk(): PrivateJwk {
    return { kty: 'OKP', crv: 'Ed25519', x: this.publicKey, d: this.exportSeed() }
  }
}

/**
 * Makes a random Ed25519 key, for a root or a holder.
 *
 * @example
 * ```js
 * const root = generateKey()
 * const trust = [root.publicKey] // all that a verifier needs to know
 * assert.equal(trust[0].length, 43)
 * ```
 */
export const generateKey = (): PrivateKey => new PrivateKey(randomBytes(32))

export function publicKeyBytes(key: PublicKey): Uint8Array {
  const bytes = typeof key === 'string' ? fromBase64Url(key) : undefined
  // The text is left out of the message, in case it is a secret that was passed by mistake.
  if (bytes?.length !== 32) throw invalidInput('That is not an Ed25519 public key (43 characters of base64url)')
  if (isWeakPoint(bytes)) throw invalidInput('That public key has small order, so anyone could sign for it')
  return bytes
}

/** Checks an outside signer's work, so that a wrong KMS key fails here and not at some later verifier. */
export async function signWith(signer: Signer, message: Uint8Array): Promise<Uint8Array> {
  const signature = await signer.sign(message)
  if (signer instanceof PrivateKey || verifySignature(signature, message, publicKeyBytes(signer.publicKey))) {
    return signature
  }
  throw new CapchainError('bad_signature', `The signer's signature does not verify under its key ${signer.publicKey}`)
}
