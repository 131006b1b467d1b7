// This machine's own keys. The keyring is the truth, and is replaced in one write; all else is derived from it.

import { generateKey, PrivateKey, type PublicKey, publicKeyBytes, type Signer } from '../../core/crypto/keys.js'
import { type Jwks, type KeyPurpose, type TrustedKey, toJwks } from '../../core/crypto/trust.js'
import { invalidInput } from '../../core/errors.js'
import type { Policy } from '../../policy/policy.js'
import { type StoredKey, storedKey } from '../../store/keyring.js'
import { revoke } from '../revocation/revoke.js'
import { signHead } from '../workspace/audit-record.js'
import { editTrustFile, mlDsaKeysIn, readTrustJwks, withKeys } from '../workspace/trust-file.js'
import type { Workspace } from '../workspace/workspace.js'

/** A compromised key is kept with this end, so that no clock and no copy of an older trust file revives it. */
const NEVER = 0
const SHORTEST_OVERLAP = 86_400

export interface Rotation {
  /** By default a new one is made. */
  readonly key?: PrivateKey | undefined
  /** Seconds for which the old key still verifies. By default a day, or for a root until its last token expires. */
  readonly overlap?: number | undefined
  /** Revokes every earlier key of the purpose, as they were all kept in one file. */
  readonly compromised?: boolean | undefined
}

export interface Rotated {
  readonly purpose: KeyPurpose
  readonly key: PublicKey
  /** The keys that this rotation gave an end. */
  readonly retired: readonly TrustedKey[]
  readonly trustFileChanged: boolean
}

/** The key that signs for a purpose. It is made if there is none yet. Call it outside any transaction. */
export function ensureKey(workspace: Workspace, purpose: KeyPurpose): PrivateKey {
  const { keyring, store } = workspace
  if (!keyring.find(purpose)) {
    store.db.transaction(() => keyring.find(purpose) ?? replaceKey(workspace, purpose, generateKey(), {}))
  }
  return keyring.signer(purpose)
}

/**
 * Makes a key the one that signs for a purpose. Stored agents get tokens from a new root at their next call.
 *
 * @example
 * ```js
 * const before = await lead.holder()
 * await rotateKey(guard.workspace, 'root')
 * assert.notEqual((await lead.holder()).chain.root.signer, before.chain.root.signer)
 * ```
 */
export async function rotateKey(workspace: Workspace, purpose: KeyPurpose, rotation: Rotation = {}): Promise<Rotated> {
  const key = rotation.key ?? generateKey()
  // A stolen key must be replaceable while the policy is broken.
  const policy = await workspace.policyOrLastGood().catch(() => undefined)
  const rotated = workspace.store.db.transaction(() => replaceKey(workspace, purpose, key, rotation, policy))
  const paired = policy !== undefined && (await publishMlDsaKey(workspace, policy))
  return { ...rotated, trustFileChanged: rotated.trustFileChanged || paired }
}

/** Makes a signer's key the root, as a rotation does, unless it is that already. Its private half is never kept. */
export function useRootSigner(workspace: Workspace, signer: Signer): void {
  if (typeof signer?.sign !== 'function') throw invalidInput('A signer is an object with "publicKey" and "sign"')
  const { publicKey } = signer
  publicKeyBytes(publicKey)
  const external = { publicKey, sign: (message: Uint8Array) => signer.sign(message) }
  const isRoot = (): boolean => workspace.keyring.find('root')?.key === publicKey
  const overlap = Math.max(0, workspace.store.grants.latestRootLinkExpiry() - workspace.now())
  if (!isRoot()) workspace.store.db.transaction(() => isRoot() || replaceKey(workspace, 'root', external, { overlap }))
  workspace.rootSigner = external
}

function replaceKey(
  workspace: Workspace,
  purpose: KeyPurpose,
  key: Signer,
  { overlap, compromised }: Rotation,
  policy?: Policy,
): Rotated {
  const { keyring } = workspace
  assertUnused(workspace, key, purpose)
  const until = compromised ? NEVER : workspace.now() + (overlap ?? overlapFor(workspace, purpose))
  const ends = (old: StoredKey): boolean =>
    old.purpose === purpose && (compromised ? old.until !== NEVER : old.until === undefined)
  const before = keyring.all()
  const retired = before.filter(ends).map((old) => ({ key: old.key, purpose, until }))
  const kept = before.map((old) => (ends(old) ? { ...old, until } : old))
  keyring.save([...kept, storedKey(key, purpose, workspace.now())])
  return { purpose, key: key.publicKey, retired, trustFileChanged: followKeyring(workspace, policy) }
}

function assertUnused(workspace: Workspace, key: Signer, purpose: KeyPurpose): void {
  const trusted = workspace.trust()
  if (key instanceof PrivateKey && trusted.some((each) => each.key === key.exportSeed())) {
    throw invalidInput('That is a public key, and anyone could sign with it as a seed', 'Give the private key.')
  }
  if (workspace.store.revocations.hasKey(key.publicKey)) throw invalidInput(`${key.publicKey} was revoked`)
  const clashes = (each: TrustedKey): boolean => each.purpose !== purpose || each.until !== undefined
  const known = [...workspace.keyring.all(), ...trusted.filter(clashes)].find((each) => each.key === key.publicKey)
  if (!known) return
  const tense = known.until === undefined ? 'already is' : 'has been'
  throw invalidInput(`${known.key} ${tense} a ${known.purpose} key here`, 'A key has one purpose, and one life.')
}

function overlapFor(workspace: Workspace, purpose: KeyPurpose): number {
  const latest = purpose === 'root' ? workspace.store.grants.latestRootLinkExpiry() : 0
  return Math.max(SHORTEST_OVERLAP, latest - workspace.now())
}

/** Finishes a rotation that was killed after it had written the keyring. It does nothing otherwise. */
export function finishRotation(workspace: Workspace): void {
  if (unlisted(workspace).length > 0) workspace.store.db.transaction(() => followKeyring(workspace))
}

function unlisted({ keyring, store }: Workspace): StoredKey[] {
  const listed = store.settings.get<PublicKey[]>('keys') ?? []
  return keyring.all().filter(({ key }) => !listed.includes(key))
}

/** Brings the log, the revocations, the store's list of keys and `trust.json` in line, and says if that file changed. */
function followKeyring(workspace: Workspace, policy?: Policy): boolean {
  const { keyring, store, location } = workspace
  const own = keyring.all()
  const fresh = unlisted(workspace)
  for (const { key, purpose } of fresh) recordKey(workspace, key, `A new ${purpose} key`, 'grant')
  store.settings.set(
    'keys',
    own.map(({ key }) => key),
  )
  for (const { key, purpose, until } of own) {
    if (until === NEVER && !store.revocations.hasKey(key)) revoke(workspace, { key }, `A compromised ${purpose} key`)
  }
  // The new key signs all that went before, which then no longer rests on the old one.
  if (fresh.some(({ purpose }) => purpose === 'audit')) signHead(workspace, store.audit.head(), policy)
  return editTrustFile(location, (jwks) => (namesAny(jwks, own) ? withKeys(jwks, own) : jwks))
}

/** In a fresh clone the file is another machine's, and stays as it was committed. */
const namesAny = ({ keys }: Jwks, own: readonly StoredKey[]): boolean =>
  keys.some((jwk) => own.some(({ key }) => key === jwk?.x))

export function recordKey(workspace: Workspace, key: PublicKey, reason: string, decision: 'grant' | 'revoke'): void {
  workspace.record({ event: 'operator', decision, action: 'key', resource: `key ${key}`, reason })
}

/** This machine's public keys, as others need them. */
export async function ownJwks(workspace: Workspace, policy: Policy | undefined, purpose?: KeyPurpose): Promise<Jwks> {
  const { keyring, store } = workspace
  const own = keyring
    .all()
    .filter((stored) => stored.purpose === (purpose ?? stored.purpose))
    .map((stored) => (store.revocations.hasKey(stored.key) ? { ...stored, until: NEVER } : stored))
  if (!policy?.audit.postQuantum) return toJwks(own)
  const { mlDsaKeyOf } = await import('../audit/post-quantum.js')
  const audit = keyring.signer('audit')
  return withKeys(toJwks([]), own, new Map([[audit.publicKey, mlDsaKeyOf(audit)]]))
}

/** Puts the audit key's ML-DSA twin in `trust.json` while the policy asks for one, and takes it out after. */
export async function publishMlDsaKey(workspace: Workspace, policy: Policy): Promise<boolean> {
  const { location, keyring, store } = workspace
  const current = keyring.current('audit')
  const before = readTrustJwks(location)
  if (!namesAny(before, [current]) || mlDsaKeysIn(before).has(current.key) === policy.audit.postQuantum) return false
  const twins = mlDsaKeysIn(await ownJwks(workspace, policy, 'audit'))
  const edit = (jwks: Jwks): Jwks =>
    withKeys({ ...jwks, keys: jwks.keys.filter((jwk) => jwk?.paired !== current.key) }, [current], twins)
  return store.db.transaction(() => editTrustFile(location, edit))
}
