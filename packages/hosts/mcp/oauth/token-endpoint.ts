// Getting and giving up tokens, through openid-client.
import * as oauth from 'openid-client'
import { CapchainError, succeeds } from '../../../core/errors.js'
import { fieldsOf } from '../message.js'
import { request, signInFailed } from './requests.js'
import type { SignIn, Tokens } from './sign-in-file.js'

/** A token is replaced this long before it ends, or half way if that is later. */
const EARLY_MS = 60_000
/** The grant or the client is gone, so asking again is of no use. */
const FINAL_ERRORS = ['invalid_grant', 'invalid_client', 'unauthorized_client']

export function configurationOf({ authorizationServer, client }: SignIn): oauth.Configuration {
  const withSecret = client.sendsSecretInBody ? oauth.ClientSecretPost : oauth.ClientSecretBasic
  const authentication = client.secret === undefined ? oauth.None() : withSecret(client.secret)
  const configuration = new oauth.Configuration(authorizationServer, client.id, undefined, authentication)
  configuration[oauth.customFetch] = request
  // Discovery has refused plain HTTP to any other machine.
  oauth.allowInsecureRequests(configuration)
  return configuration
}

export function redeemCode(signIn: SignIn, callback: URL, checks: oauth.AuthorizationCodeGrantChecks): Promise<Tokens> {
  const { resource } = signIn
  return tokensFrom(signIn, oauth.authorizationCodeGrant(configurationOf(signIn), callback, checks, { resource }))
}

/** New tokens, with no person's help. The error is `sign_in_needed` if there will be none. */
export async function renewTokens(signIn: SignIn): Promise<Tokens> {
  const { resource, scope, tokens } = signIn
  const configuration = configurationOf(signIn)
  if (signIn.grant === 'client_credentials') {
    return tokensFrom(signIn, oauth.clientCredentialsGrant(configuration, { resource, ...(scope && { scope }) }))
  }
  if (tokens?.refresh === undefined) throw new CapchainError('sign_in_needed', 'There is no refresh token')
  return tokensFrom(signIn, oauth.refreshTokenGrant(configuration, tokens.refresh, { resource }))
}

/** Whether the authorization server took back the refresh token, or else the access token. */
export function revokeTokens(signIn: SignIn, { access, refresh }: Tokens): Promise<boolean> {
  return succeeds(oauth.tokenRevocation(configurationOf(signIn), refresh ?? access))
}

async function tokensFrom(signIn: SignIn, answer: Promise<oauth.TokenEndpointResponse>): Promise<Tokens> {
  const { issuer } = signIn.authorizationServer
  const asked = Date.now()
  const { access_token, token_type, expires_in, refresh_token } = await answer.catch((error) => {
    throw failureOf(issuer, error)
  })
  if (token_type !== 'bearer' || !/^[!-~]+$/.test(access_token)) throw signInFailed(`${issuer} gave no bearer token`)
  const tokens = { access: access_token, refresh: refresh_token ?? signIn.tokens?.refresh }
  const lifetime = (expires_in ?? 0) * 1000
  if (!lifetime || !Number.isFinite(lifetime)) return tokens
  const expiresAt = asked + lifetime
  // Trying to renew any other token ends the sign-in.
  const isRenewable = tokens.refresh !== undefined || signIn.grant === 'client_credentials'
  return { ...tokens, expiresAt, refreshAt: expiresAt - (isRenewable ? Math.min(EARLY_MS, lifetime / 2) : 0) }
}

/** Of the server's answer only its code is kept. The rest may quote a token, and a model will read this. */
function failureOf(issuer: string, error: Error): CapchainError {
  const own = [error, error.cause].find((each) => each instanceof CapchainError)
  if (own) return own
  const { status = fieldsOf(error.cause).status, error: stated } = fieldsOf(error)
  const code = error instanceof oauth.WWWAuthenticateChallengeError ? 'invalid_client' : stated
  if (typeof code === 'string' && /^[a-z_]{1,40}$/.test(code)) {
    const reason = `${issuer} answered ${code}`
    return FINAL_ERRORS.includes(code) ? new CapchainError('sign_in_needed', reason) : signInFailed(reason)
  }
  const detail = error instanceof oauth.ClientError && error.cause instanceof Error ? error.cause : error
  return signInFailed(`${issuer} gave no token: ${status ? `HTTP status ${status}` : detail.message}`)
}
