// No message here quotes its input, which may be a secret.
import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto'
import { PrivateKey, type PublicKey, publicKeyBytes } from '../../core/crypto/keys.js'
import type { Jwks } from '../../core/crypto/trust.js'
import { attempt, invalidInput } from '../../core/errors.js'
import { decodeUtf8 } from '../../core/utf8.js'

export const KEY_FORMATS = ['jwk', 'pem', 'raw'] as const
export type KeyFormat = (typeof KEY_FORMATS)[number]

/** Nothing in 32 bare bytes tells a seed from a public key, so the caller says which it wants. */
type Half = 'private' | 'public'

const FORMS = 'Give an Ed25519 key as a JWK, as PEM, or as 32 bytes: raw, in hex or in base64.'

/** From a JWK, a JWKS with one key, PKCS #8 PEM or a seed. */
export function readPrivateKey(content: Uint8Array | string): PrivateKey {
  const key = readKey(content, 'private')
  if (key instanceof PrivateKey) return key
  throw invalidInput('That is a public key', 'Give the private key. To trust this one: capchain key trust FILE')
}

/** From a JWK, a JWKS with one key, PEM or 32 bytes. Of a private JWK or PEM it takes the public half. */
export function readPublicKey(content: Uint8Array | string): PublicKey {
  const key = readKey(content, 'public')
  if (key instanceof PrivateKey) return key.publicKey
  publicKeyBytes(key)
  return key
}

/** A JWKS as it is, and a JWK as a JWKS of one. Nothing for any other content. */
export function readJwks(content: Uint8Array | string): Jwks | undefined {
  const text = textOf(content)
  if (!text.startsWith('{')) return undefined
  try {
    const json = JSON.parse(text)
    return Array.isArray(json.keys) ? json : { keys: [json] }
  } catch {
    throw invalidInput('The key starts like a JWK, and is not valid JSON', FORMS)
  }
}

const isRaw = (content: Uint8Array | string): content is Uint8Array =>
  typeof content !== 'string' && content.length === 32 && !/^[\s!-~]*$/.test(Buffer.from(content).toString('latin1'))

const textOf = (content: Uint8Array | string): string =>
  (typeof content === 'string' ? content : isRaw(content) ? '' : decodeUtf8(content, 'The key')).trim()

function readKey(content: Uint8Array | string, half: Half): PrivateKey | PublicKey {
  const jwks = readJwks(content)
  if (jwks && jwks.keys.length !== 1) throw invalidInput(`That holds ${jwks.keys.length} keys, and one is wanted`)
  if (jwks) return fromJwk(jwks.keys[0] ?? {})
  const text = textOf(content)
  if (text.includes('-----BEGIN ')) return fromJwk(fromPem(text).export({ format: 'jwk' }))
  const bytes = isRaw(content) ? Buffer.from(content) : fromBareText(text)
  return half === 'private' ? new PrivateKey(bytes) : bytes.toString('base64url')
}

function fromBareText(text: string): Buffer {
  if (/^[\da-f]{64}$/i.test(text)) return Buffer.from(text, 'hex')
  if (/^[\w+/-]{42}[AEIMQUYcgkosw048]=?$/.test(text)) return Buffer.from(text, 'base64')
  throw invalidInput('That is not a key, nor a file of one', FORMS)
}

function fromJwk({ kty, crv, x, d }: Jwks['keys'][number]): PrivateKey | PublicKey {
  if (kty !== 'OKP' || crv !== 'Ed25519') throw invalidInput('That key is not an Ed25519 key', FORMS)
  if (d === undefined) return String(x)
  const key = new PrivateKey(String(d))
  if (x === undefined || x === key.publicKey) return key
  throw invalidInput("The JWK's public half (x) does not belong to its private half (d)")
}

function fromPem(text: string): KeyObject {
  if (text.includes('ENCRYPTED')) {
    throw invalidInput('That key is encrypted', 'Pipe it in: openssl pkey -in FILE | capchain key import -')
  }
  // OpenSSL's message helps nobody.
  const key = attempt(() => (text.includes('PRIVATE KEY-----') ? createPrivateKey(text) : createPublicKey(text)))
  if (key?.asymmetricKeyType === 'ed25519') return key
  throw invalidInput('That PEM is not an Ed25519 key in PKCS #8 or SPKI form', FORMS)
}

/** A private key is written with its secret. */
export function writeKey(key: PrivateKey | PublicKey, format: KeyFormat, jwk = {}): string {
  const isPrivate = key instanceof PrivateKey
  if (format === 'raw') return isPrivate ? key.exportSeed() : key
  const own = isPrivate ? { ...key.exportJwk() } : { kty: 'OKP', crv: 'Ed25519', x: key }
  if (format === 'jwk') return JSON.stringify({ ...own, ...jwk }, null, 2)
  const pem = isPrivate
    ? createPrivateKey({ key: own, format: 'jwk' }).export({ format: 'pem', type: 'pkcs8' })
    : createPublicKey({ key: own, format: 'jwk' }).export({ format: 'pem', type: 'spki' })
  return String(pem).trimEnd()
}
