import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { SignJWT } from 'jose'
import { startServer } from './service.mjs'

let started
export const startIssuer = () => (started ??= startServer([fileURLToPath(new URL('issuer.mjs', import.meta.url))]))

/** A new ID token, from an issuer that the project's policy names from now on. */
export async function signIn(root, subject) {
  const issuer = await startIssuer()
  const policy = path.join(root, '.capchain/policy.yaml')
  const people = [{ issuer: issuer.url, audience: 'bench', roles: [{ role: 'coder', when: { sub: '*' } }] }]
  if (!fs.readFileSync(policy, 'utf8').includes(issuer.url))
    fs.appendFileSync(policy, `people: ${JSON.stringify(people)}\n`)
  const idToken = await new SignJWT({ iss: issuer.url, sub: subject, aud: 'bench' })
    .setProtectedHeader({ alg: 'ES256' })
    .setIssuedAt()
    .setExpirationTime('5m')
    .sign(issuer.key)
  return { idToken, person: { issuer: issuer.url, subject } }
}
