import { PrivateKey, type Signer } from '../core/crypto/keys.js'
import type { KeyPurpose, TrustedKey } from '../core/crypto/trust.js'
import { CapchainError } from '../core/errors.js'
import { RESTORE, tooNew } from './file-fault.js'
import { readJson, writeAtomically } from './files.js'

export interface StoredKey extends TrustedKey {
  /** Absent for a root that a program's signer holds, as in a KMS. */
  readonly seed?: string | undefined
  /** Seconds since 1970. */
  readonly created: number
}

/** Version 2 may have a root with no seed. A keyring without one is still written as version 1. */
const VERSION = 2
/** 32 bytes in base64url. */
const KEY_CHARACTERS = 43

/** The workspace's own private keys, in one owner-only file, so that a rotation is one atomic write. */
export class Keyring {
  readonly file: string

  constructor(file: string) {
    this.file = file
  }

  /** Oldest first. */
  all(): StoredKey[] {
    const content = readJson(this.file, 'missing_key', RESTORE) as { version?: number; keys?: StoredKey[] } | null
    if (Number(content?.version) > VERSION) throw tooNew(this.file)
    if (!Array.isArray(content?.keys)) throw new CapchainError('missing_key', `${this.file} holds no keys`, RESTORE)
    if (!content.keys.every((stored) => isWhole(stored, content.version === VERSION)))
      throw new CapchainError('missing_key', `A key in ${this.file} is damaged`, RESTORE)
    return content.keys
  }

  /** The key that signs for a purpose: the newest that is not being retired. */
  find(purpose: KeyPurpose): StoredKey | undefined {
    return this.all().findLast((stored) => stored.purpose === purpose && stored.until === undefined)
  }

  current(purpose: KeyPurpose): StoredKey {
    const key = this.find(purpose)
    if (key) return key
    const suggestion = `In a terminal, run: capchain key new --purpose ${purpose}`
    throw new CapchainError('missing_key', `This workspace has no ${purpose} key`, suggestion)
  }

  signer(purpose: KeyPurpose): PrivateKey {
    const { key, seed } = this.current(purpose)
    if (seed !== undefined) return new PrivateKey(seed)
    const suggestion = 'Do this in a program that has it: new Guard({ signer })'
    throw new CapchainError('internal_error', `The ${purpose} key ${key} is held by a signer, and not here`, suggestion)
  }

  /** Call it inside a transaction of the store, whose lock keeps two writers apart. */
  save(keys: readonly StoredKey[]): void {
    const version = keys.every(({ seed }) => seed !== undefined) ? 1 : VERSION
    writeAtomically(this.file, `${JSON.stringify({ version, keys }, null, 2)}\n`, 0o600)
  }
}

const isKeyText = (text: unknown): boolean => typeof text === 'string' && text.length === KEY_CHARACTERS

const isWhole = (stored: StoredKey | null, mayLackSeed: boolean): boolean =>
  isKeyText(stored?.key) &&
  (isKeyText(stored?.seed) || (mayLackSeed && stored?.purpose === 'root' && !('seed' in stored)))

/** Of any signer but a `PrivateKey`, only the public half is kept. */
export const storedKey = (key: Signer, purpose: KeyPurpose, created: number): StoredKey => ({
  key: key.publicKey,
  purpose,
  seed: key instanceof PrivateKey ? key.exportSeed() : undefined,
  created,
})
