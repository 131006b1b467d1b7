import fs from 'node:fs'
import type { PublicKey } from '../../core/crypto/keys.js'
import { type Jwks, type TrustedKey, toJwks, trustedKeysOf } from '../../core/crypto/trust.js'
import { CapchainError, messageOf } from '../../core/errors.js'
import { readJson, readText, writeAtomically } from '../../store/files.js'
import { entryOf, readAcceptance, writeAcceptance } from './acceptance.js'
import { type Location, trustFileOf } from './location.js'

type Jwk = Jwks['keys'][number]

const ML_DSA = 'ML-DSA-65'

/** The post-quantum key that signs beside the audit key `paired`. */
const mlDsaJwk = (pub: string, paired: PublicKey): Jwk => ({ kty: 'AKP', alg: ML_DSA, pub, paired })

export const mlDsaKeysIn = ({ keys }: Jwks): Map<PublicKey, string> =>
  new Map(keys.filter((jwk) => jwk?.alg === ML_DSA).map(({ paired, pub }) => [String(paired), String(pub)]))

export function readTrustFile(location: Pick<Location, 'root'>): TrustedKey[] {
  const file = trustFileOf(location)
  if (!fs.existsSync(file)) return []
  const remedy = 'Mend it, or delete it and run in a terminal: capchain init'
  const jwks = readJson(file, 'invalid_trust', remedy) as Jwks
  try {
    return trustedKeysOf(jwks)
  } catch (error) {
    throw new CapchainError('invalid_trust', `${file}: ${messageOf(error)}`, remedy)
  }
}

/** The keys of the trust file that count here. */
export function acceptedKeys(location: Location): TrustedKey[] {
  const accepted = readAcceptance(location)
  return readTrustFile(location).filter((key) => !accepted || accepted.keys.includes(entryOf(key)))
}

/** `trust.json` as it is written, with any other systems' keys. It is checked first. */
export function readTrustJwks(location: Location): Jwks {
  readTrustFile(location)
  return fs.existsSync(trustFileOf(location)) ? JSON.parse(readText(trustFileOf(location))) : toJwks([])
}

/** As `acceptedKeys`, with their ML-DSA twins. */
export const acceptedJwks = (location: Location): Jwks =>
  withKeys(toJwks([]), acceptedKeys(location), mlDsaKeysIn(readTrustJwks(location)))

/** Leaves the file alone if nothing changes, and says whether it did. Call it under the store's lock. */
export function editTrustFile(location: Location, edit: (jwks: Jwks) => Jwks): boolean {
  const before = readTrustJwks(location)
  const after = edit(before)
  if (JSON.stringify(after) === JSON.stringify(before)) return false
  const wereAccepted = acceptedKeys(location).map(({ key }) => key)
  writeAtomically(trustFileOf(location), `${JSON.stringify(after, null, 2)}\n`)
  const known = trustedKeysOf(before).map(({ key }) => key)
  const stillAccepted = (key: TrustedKey): boolean => !known.includes(key.key) || wereAccepted.includes(key.key)
  acceptKeys(location, trustedKeysOf(after).filter(stillAccepted))
  return true
}

/** The user vouches for these entries of the trust file. */
export function acceptKeys(location: Location, keys: readonly TrustedKey[]): void {
  const accepted = readAcceptance(location)
  if (accepted) writeAcceptance(location, { ...accepted, keys: [...new Set([...accepted.keys, ...keys.map(entryOf)])] })
}

/** Adds keys. One that is there already can only end sooner, so an old file revives nothing. */
export function withKeys(jwks: Jwks, keys: readonly TrustedKey[], mlDsaKeys = new Map<PublicKey, string>()): Jwks {
  const merged = [...jwks.keys]
  for (const added of toJwks(keys).keys) {
    const at = merged.findIndex((jwk) => jwk?.x === added.x && jwk?.purpose === added.purpose)
    const known = merged[at]
    if (!known) merged.push(added)
    else if (added.exp !== undefined && !((known.exp as number) <= (added.exp as number))) {
      merged[at] = { ...known, exp: added.exp }
    }
  }
  const present = mlDsaKeysIn(jwks)
  const lacking = [...mlDsaKeys].filter(([paired]) => !present.has(paired) && keys.some(({ key }) => key === paired))
  return { ...jwks, keys: [...merged, ...lacking.map(([paired, pub]) => mlDsaJwk(pub, paired))] }
}

export const withoutKey = (jwks: Jwks, key: PublicKey): Jwks => ({
  ...jwks,
  keys: jwks.keys.filter((jwk) => jwk?.x !== key && jwk?.paired !== key),
})
