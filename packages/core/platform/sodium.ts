import type { Backend } from './backend.js'

interface Sodium {
  crypto_sign_verify_detached(signature: Uint8Array, message: Uint8Array, publicKey: Uint8Array): boolean
  crypto_sign_seed_keypair(publicKey: Uint8Array, secretKey: Uint8Array, seed: Uint8Array): void
  crypto_sign_detached(signature: Uint8Array, message: Uint8Array, secretKey: Uint8Array): void
}

/** `sodium-native` is an optional dependency, with no build for some platforms. */
export function loadSodium(): Backend | undefined {
  let sodium: Sodium
  try {
    sodium = process.getBuiltinModule('node:module').createRequire(import.meta.url)('sodium-native')
  } catch {
    return undefined
  }
  // Making a buffer that native code can reach is slow, so these serve every call, and are wiped after each.
  const scratch = (length: number): Uint8Array => new Uint8Array(new ArrayBuffer(length))
  const [seedIn, publicOut, secretKey, signatureOut] = [scratch(32), scratch(32), scratch(64), scratch(64)]
  return {
    name: 'sodium',
    verify: (signature, message, publicKey) => sodium.crypto_sign_verify_detached(signature, message, publicKey),
    expand(seed) {
      seedIn.set(seed)
      sodium.crypto_sign_seed_keypair(publicOut, secretKey, seedIn)
      seedIn.fill(0)
      secretKey.fill(0)
      const publicKey = publicOut.slice()
      return {
        publicKey,
        sign(message) {
          secretKey.set(seed)
          secretKey.set(publicKey, 32)
          sodium.crypto_sign_detached(signatureOut, message, secretKey)
          secretKey.fill(0)
          return signatureOut.slice()
        },
      }
    },
  }
}
