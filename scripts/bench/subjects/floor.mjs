// What no verifier can skip: one signature check for each link, and deriving the holder's public key from its secret.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import sodium from 'sodium-native'

const MESSAGE_BYTES = 256
const [publicKey, secretKey] = [Buffer.allocUnsafeSlow(32), Buffer.allocUnsafeSlow(64)]

export function bareChain(depth) {
  const links = Array.from({ length: depth }, () => {
    const [seed, message, signature] = [randomBytes(32), randomBytes(MESSAGE_BYTES), randomBytes(64)]
    sodium.crypto_sign_seed_keypair(publicKey, secretKey, seed)
    sodium.crypto_sign_detached(signature, message, secretKey)
    return { seed, message, signature, key: Buffer.from(publicKey) }
  })
  assert.ok(!checkBareChain([{ ...links[0], message: randomBytes(MESSAGE_BYTES) }]))
  return links
}

export function checkBareChain(links) {
  for (const { signature, message, key } of links) {
    if (!sodium.crypto_sign_verify_detached(signature, message, key)) return false
  }
  sodium.crypto_sign_seed_keypair(publicKey, secretKey, links.at(-1).seed)
  return publicKey.equals(links.at(-1).key)
}
