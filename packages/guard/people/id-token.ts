import { createRemoteJWKSet, decodeJwt, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose'
import { allowInsecureRequests, discovery } from 'openid-client'
import { sha256Hex } from '../../core/bytes.js'
import { attempt, CapchainError, malformed, messageOf } from '../../core/errors.js'
import { isPerson, type Person } from '../../core/format/link.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import { secureUrl } from '../../core/secure-url.js'
import type { IdentityProvider } from '../../policy/people.js'

/** An OpenID Connect ID token that a provider of the policy signed for one of its audiences, and that is in its time. */
export interface IdToken {
  readonly provider: IdentityProvider
  readonly person: Person
  readonly claims: JWTPayload
  /** The audiences that it was issued to. */
  readonly clients: readonly string[]
  /** Of what was signed. A signature can have several spellings. */
  readonly digest: string
  /** Seconds since 1970. From `expires` on, it is refused. */
  readonly issued: number
  readonly expires: number
  /** When the person last proved who they are. A refresh token does not change it. */
  readonly authenticated: number | undefined
}

export const ID_TOKEN_CHARACTERS = 32_768
/** Public keys only: whoever could check an HMAC could make one. */
const ALGORITHMS = 'RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519'.split(' ')
const PATIENCE_SECONDS = 5
const DISCOVER_AGAIN_MS = { found: 3_600_000, failed: 1000 }

/** Only the policy's issuers are ever contacted, whatever a token names. */
export async function verifyIdToken(
  text: string,
  providers: readonly IdentityProvider[],
  now: number,
): Promise<IdToken> {
  const isJwt = typeof text === 'string' && text.length <= ID_TOKEN_CHARACTERS && /^[\w-]+\.[\w-]+\.[\w-]*$/.test(text)
  const stated = isJwt ? attempt(() => decodeJwt(text)) : undefined
  if (!stated) throw malformed(`An ID token is a signed JWT of at most ${ID_TOKEN_CHARACTERS} characters`)
  const provider = providers.find(({ issuer }) => issuer === stated.iss)
  if (!provider) {
    const suggestion = 'List it under "people" in the policy. A project\'s own list counts once it is accepted.'
    throw new CapchainError('untrusted_issuer', "The policy does not name the ID token's issuer", suggestion)
  }
  const { issuer, audiences } = provider
  const { payload: claims, protectedHeader } = await jwtVerify(text, keysOf(issuer), {
    issuer,
    audience: [...audiences],
    algorithms: ALGORITHMS,
    requiredClaims: ['sub', 'iat', 'exp'],
    clockTolerance: CLOCK_SKEW_SECONDS,
    currentDate: new Date(now * 1000),
  }).catch((error) => {
    throw refusalFor(error)
  })
  // An issuer signs access tokens and logout tokens with the same keys.
  if (!/^(?:application\/)?jwt$/i.test(String(protectedHeader.typ ?? 'jwt')) || 'events' in claims) {
    throw malformed('That is another kind of JWT, and no ID token')
  }
  const clients = (claims.azp === undefined ? [claims.aud].flat() : [claims.azp]) as string[]
  if (!clients.every((client) => audiences.includes(client))) throw forAnotherClient()
  const { sub, iat, exp, auth_time: authenticated } = claims as Required<JWTPayload>
  const person = { issuer, subject: sub }
  if (!isPerson(person)) throw malformed('The ID token\'s "sub" must be text of 1 to 256 characters, on one line')
  if (!isTime(iat) || !isTime(exp) || !(authenticated === undefined || isTime(authenticated))) {
    throw malformed("The ID token's times must be seconds since 1970")
  }
  if (iat > now + CLOCK_SKEW_SECONDS) throw tooEarly()
  const digest = sha256Hex(text.slice(0, text.lastIndexOf('.')))
  const expires = Math.ceil(exp) + CLOCK_SKEW_SECONDS
  return { provider, person, claims, clients, digest, issued: iat, expires, authenticated }
}

const isTime = (value: unknown): value is number => typeof value === 'number' && value >= 0 && value < 1e11

const forAnotherClient = (): CapchainError =>
  new CapchainError('wrong_audience', 'The ID token is for a client that the policy does not name as an audience')

const tooEarly = (): CapchainError =>
  new CapchainError('not_yet_valid', 'The ID token is not valid yet', "Check this machine's clock.")

function refusalFor(error: unknown): CapchainError {
  if (error instanceof CapchainError) return error
  if (error instanceof errors.JWTExpired)
    return new CapchainError('expired', 'The ID token has expired', 'Sign in again.')
  if (!(error instanceof errors.JWTClaimValidationFailed)) {
    return new CapchainError('bad_signature', 'The ID token is not signed by a public key of its issuer')
  }
  if (error.claim === 'aud') return forAnotherClient()
  return error.claim === 'nbf' ? tooEarly() : malformed(`The ID token's "${error.claim}" is missing or wrong`)
}

const discovered = new Map<string, Promise<JWTVerifyGetKey>>()

/** `jose` keeps the keys for ten minutes, and looks for one that it does not know at most every 30 s. */
function keysOf(issuer: string): JWTVerifyGetKey {
  return async (header, token) => {
    try {
      return await (await (discovered.get(issuer) ?? rediscover(issuer)))(header, token)
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error
      const reason = `Cannot get the keys of ${issuer}: ${messageOf(error)}`
      throw new CapchainError('unreachable', reason, 'Check that it runs, and the issuer in the policy.')
    }
  }
}

function rediscover(issuer: string): Promise<JWTVerifyGetKey> {
  const keys = discover(issuer)
  const forgetIn = (milliseconds: number) => () => setTimeout(() => discovered.delete(issuer), milliseconds).unref()
  discovered.set(issuer, keys)
  keys.then(forgetIn(DISCOVER_AGAIN_MS.found), forgetIn(DISCOVER_AGAIN_MS.failed))
  return keys
}

async function discover(issuer: string): Promise<JWTVerifyGetKey> {
  const url = secureUrl(issuer)
  const isPlain = url.protocol === 'http:'
  const options = { timeout: PATIENCE_SECONDS, execute: isPlain ? [allowInsecureRequests] : [] }
  const { jwks_uri: address = '' } = (await discovery(url, 'capchain', undefined, undefined, options)).serverMetadata()
  const keys = secureUrl(address)
  if (keys.protocol === 'http:' && !isPlain) throw new Error('they are not served over https')
  return createRemoteJWKSet(keys, { timeoutDuration: PATIENCE_SECONDS * 1000 })
}
