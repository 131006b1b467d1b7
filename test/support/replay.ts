import { readFileSync } from 'node:fs'
import { testKey } from './forge.mjs'

export const readJson = (path) => JSON.parse(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'))

const trust = readJson('keys/trust.json')
export const VECTOR_FOLDERS = ['docs/vectors', 'docs/vectors/v2']

/** The cases of one file in every version, each with its file's other members. */
export const casesOf = (name) =>
  VECTOR_FOLDERS.flatMap((folder) => {
    const { cases, ...shared } = readJson(`${folder}/${name}.json`)
    return cases.map((each) => ({ ...shared, ...each }))
  })
export const chainVectors = ['tokens', 'presentations'].flatMap(casesOf)

/** Runs one vector as docs/format.md says to, through any build of the library, and gives the code. */
export function replay({ RevocationSet, Verifier }, vector) {
  const { token, key, presentation, request, context, audience, now, revoked = {}, times = 1 } = vector
  const revocations = new RevocationSet()
  for (const id of revoked.links ?? []) revocations.add(id)
  for (const publicKey of revoked.keys ?? []) revocations.addKey(publicKey)
  for (const [id, claims] of Object.entries(revoked.claims ?? {})) {
    for (const claim of claims) revocations.addClaim(id, claim)
  }
  const verifier = new Verifier({ trust, revocations, audience, clock: () => now * 1000 })
  const text = presentation ?? `${token.replace('cap1', 'capsecret1')}.${testKey(key).seed.toString('base64url')}`
  return Array.from({ length: times }, () => verifier.check(text, request, { context })).at(-1).code
}
