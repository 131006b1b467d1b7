import { fromBase64Url, randomBytes, toBase64Url } from '../bytes.js'
import { CapchainError, invalidInput } from '../errors.js'
import type { KeyPair } from '../platform/backend.js'
import { expandSeed, isWeakPoint, verifySignature } from './ed25519.js'

/** An Ed25519 public key in base64url: the `x` of its JWK. */
export type PublicKey = string

/** Anything that can sign: a key in memory, or one in a KMS or HSM. */
export interface Signer {
  readonly publicKey: PublicKey
  sign(message: Uint8Array): Uint8Array | Promise<Uint8Array>
}

export interface PrivateJwk {
  readonly kty: 'OKP'
  readonly crv: 'Ed25519'
  readonly x: PublicKey
  readonly d: string
}

/** A key in memory. Logging or serialising it shows only the public half. */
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

  exportJwk(): PrivateJwk {
    return { kty: 'OKP', crv: 'Ed25519', x: this.publicKey, d: this.exportSeed() }
  }
}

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
