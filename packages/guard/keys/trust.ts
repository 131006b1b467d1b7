// Other people's keys, which live in `trust.json`.

import type { PublicKey } from '../../core/crypto/keys.js'
import { type Jwks, KEY_PURPOSES, type KeyPurpose, type TrustedKey, trustedKeysOf } from '../../core/crypto/trust.js'
import { invalidInput } from '../../core/errors.js'
import { acceptKeys, editTrustFile, mlDsaKeysIn, withKeys, withoutKey } from '../workspace/trust-file.js'
import type { Workspace } from '../workspace/workspace.js'
import { readJwks, readPublicKey } from './format.js'
import { recordKey } from './keys.js'

export interface ListedKey extends TrustedKey {
  /** `current` signs here, `trusted` is another's, and `retiring` verifies until its end. */
  readonly state: 'current' | 'trusted' | 'retiring' | 'ended' | 'revoked'
  /** This machine has the private half. */
  readonly own: boolean
}

/** This machine's keys and the trusted ones, by purpose. */
export function listKeys(workspace: Workspace): ListedKey[] {
  const own = new Set(workspace.keyring.all().map(({ key }) => key))
  const stateOf = ({ key, until }: TrustedKey): ListedKey['state'] => {
    if (until === 0 || workspace.store.revocations.hasKey(key)) return 'revoked'
    if (until === undefined) return own.has(key) ? 'current' : 'trusted'
    return workspace.now() < until ? 'retiring' : 'ended'
  }
  return trustedKeysOf(withKeys({ keys: [] }, workspace.trust()))
    .sort((a, b) => KEY_PURPOSES.indexOf(a.purpose) - KEY_PURPOSES.indexOf(b.purpose))
    .map((trusted) => ({ ...trusted, state: stateOf(trusted), own: own.has(trusted.key) }))
}

/**
 * Trusts the keys of a trust file, or one key, and returns how they stand now.
 * `purpose` picks among keys that state theirs, and is given to one that does not.
 */
export function trustKeys(workspace: Workspace, content: Uint8Array | string, purpose?: KeyPurpose): ListedKey[] {
  const jwks = readJwks(content)
  const offered = offeredKeys(content, jwks, purpose)
  return workspace.store.db.transaction(() => {
    const own = workspace.keyring.all()
    if (offered.some(({ key }) => own.some(({ seed }) => seed === key))) {
      throw invalidInput('That is a private key, which must never be in a trust file', 'See: capchain key export')
    }
    // No file from elsewhere may end one of this machine's own keys.
    const foreign = offered.filter(({ key }) => !own.some((stored) => stored.key === key))
    const known = listKeys(workspace)
    for (const each of offered) assertOnePurpose(each, [...known, ...offered])
    // A whole file may list keys that were revoked since. One such key by itself is a mistake.
    const [only, another] = offered
    if (only && !another && workspace.store.revocations.hasKey(only.key)) throw invalidInput(`${only.key} was revoked`)
    for (const { key, purpose, until } of foreign) {
      const before = known.find((each) => each.key === key)
      if (!before) recordKey(workspace, key, `Trusted a ${purpose} key`, 'grant')
      else if (until !== undefined && !((before.until as number) <= until)) {
        recordKey(workspace, key, `A trusted ${purpose} key has an end`, 'revoke')
      }
    }
    editTrustFile(workspace.location, (file) => withKeys(file, foreign, jwks && mlDsaKeysIn(jwks)))
    acceptKeys(workspace.location, foreign)
    return listKeys(workspace).filter(({ key }) => offered.some((each) => each.key === key))
  })
}

function offeredKeys(content: Uint8Array | string, jwks: Jwks | undefined, purpose?: KeyPurpose): TrustedKey[] {
  if (jwks?.keys.some((jwk) => jwk?.purpose !== undefined)) {
    const stated = trustedKeysOf(jwks).filter((each) => each.purpose === (purpose ?? each.purpose))
    if (stated.length > 0) return stated
    throw invalidInput(`That holds no ${purpose ?? 'Ed25519'} key`)
  }
  if (purpose) return [{ key: readPublicKey(content), purpose }]
  readPublicKey(content)
  throw invalidInput('That key does not say what it is for', `Add --purpose with one of ${KEY_PURPOSES.join(', ')}.`)
}

function assertOnePurpose({ key, purpose }: TrustedKey, all: readonly TrustedKey[]): void {
  const other = all.find((each) => each.key === key && each.purpose !== purpose)
  if (other) throw invalidInput(`${key} is a ${other.purpose} key, and a key has one purpose`, 'Use another key.')
}

/** Stops trusting another's key, or ends the overlap of one of this machine's own. */
export function untrustKey(workspace: Workspace, key: PublicKey): ListedKey {
  const { keyring, location, store } = workspace
  return store.db.transaction(() => {
    const known = listKeys(workspace).find((each) => each.key === key)
    if (!known) throw invalidInput('That key is not trusted here', 'See the keys: capchain key list')
    const { purpose, own, until } = known
    if (own && keyring.find(purpose)?.key === key) {
      const suggestion = `Replace it first: capchain key rotate --purpose ${purpose}`
      throw invalidInput(`${key} is this machine's current ${purpose} key`, suggestion)
    }
    recordKey(workspace, key, `Stopped trusting a ${purpose} key`, 'revoke')
    const ended = { key, purpose, until: Math.min(until ?? workspace.now(), workspace.now()) }
    if (own) keyring.save(keyring.all().map((stored) => (stored.key === key ? { ...stored, ...ended } : stored)))
    // An own key stays listed with its end, so that others learn of it and old checkpoints can still be checked.
    const isListed = ({ keys }: Jwks): boolean => keys.some((jwk) => jwk?.x === key)
    editTrustFile(location, (file) => (own && isListed(file) ? withKeys(file, [ended]) : withoutKey(file, key)))
    return { ...known, ...ended, state: 'ended' }
  })
}
