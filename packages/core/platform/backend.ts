/** One implementation of Ed25519. `ed25519.ts` screens the inputs on which implementations disagree. */
export interface Backend {
  readonly name: BackendName
  /** The cofactorless equation, with S below the group order. */
  verify(signature: Uint8Array, message: Uint8Array, publicKey: Uint8Array): boolean
  expand(seed: Uint8Array): KeyPair
}

/** libsodium, Node's own crypto, or plain JavaScript, which runs everywhere. */
export type BackendName = 'sodium' | 'node' | 'noble'

export interface KeyPair {
  readonly publicKey: Uint8Array
  sign(message: Uint8Array): Uint8Array
}
