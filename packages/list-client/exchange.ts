import type { DecisionCode } from '../core/codes.js'
import type { PublicKey } from '../core/crypto/keys.js'
import { CapchainError } from '../core/errors.js'
import { secureUrl } from '../core/secure-url.js'
import { post, unreachable } from './source.js'

export const EXCHANGE = {
  path: '/v1/token',
  grantType: 'urn:ietf:params:oauth:grant-type:token-exchange',
  subjectType: 'urn:ietf:params:oauth:token-type:id_token',
  issuedType: 'urn:ietf:params:oauth:token-type:access_token',
} as const

interface Wanted {
  readonly holder: PublicKey
  readonly role?: string | undefined
  readonly audience?: string | undefined
}

/** Asks a service for a token in return for an ID token. Throws its refusal, or `unreachable`. */
export async function exchangeAt(
  service: string,
  idToken: string,
  { holder, role, audience }: Wanted,
): Promise<string> {
  const base = secureUrl(service)
  const url = base.origin + base.pathname.replace(/\/(?:v1\/token)?$/, '') + EXCHANGE.path
  const form = new URLSearchParams({
    grant_type: EXCHANGE.grantType,
    subject_token_type: EXCHANGE.subjectType,
    subject_token: idToken,
    req_cnf: JSON.stringify({ jwk: { kty: 'OKP', crv: 'Ed25519', x: holder } }),
    ...(role && { scope: role }),
    ...(audience && { audience }),
  })
  const { status, answer = {} } = await post(url, form).catch((error) => {
    throw unreachable(url, error)
  })
  const { access_token: token, code, error_description: reason } = answer
  if (status === 200 && typeof token === 'string') return token
  if (status !== 400 || typeof code !== 'string') throw unreachable(url, `it answered ${status}`)
  throw new CapchainError(code as DecisionCode, `The service refused it: ${reason}`)
}
