// What the person does: signing in, and signing out.
import * as oauth from 'openid-client'
import { z } from 'zod'
import { sha256Hex } from '../../../core/bytes.js'
import { CapchainError, invalidInput } from '../../../core/errors.js'
import { quote } from '../../../core/quote.js'
import { listen } from '../../../listener/listen.js'
import { fieldsOf } from '../message.js'
import { joinScopes } from './challenge.js'
import { type AuthorizationServer, discover } from './discovery.js'
import { postJson, signInFailed } from './requests.js'
import type { SignIn, SignInFile } from './sign-in-file.js'
import { configurationOf, redeemCode, renewTokens, revokeTokens } from './token-endpoint.js'

export interface LoginOptions {
  readonly issuer?: string | undefined
  readonly scope?: string | undefined
  readonly clientId?: string | undefined
  readonly clientSecret?: string | undefined
  readonly clientCredentials?: boolean | undefined
  /** Of the redirect address, on 127.0.0.1. */
  readonly port: number
  /** Shows the person where to sign in, and the origin that is then sent the code. */
  onLink(link: URL, receiver: string, redirectUri: string): void
}

/** A sign-in that is under way. */
type Draft = Omit<SignIn, 'client' | 'grant'> & { readonly authorizationServer: AuthorizationServer }

const WAIT_MINUTES = 10

const REGISTERED = z.object({
  client_id: z.string().min(1),
  client_secret: z.string().nullish(),
  token_endpoint_auth_method: z.string().nullish(),
})

export async function login(file: SignInFile, url: URL, options: LoginOptions): Promise<SignIn> {
  const { issuer, clientId, clientSecret, clientCredentials } = options
  if (clientCredentials && !(clientId && clientSecret)) {
    throw invalidInput('--client-credentials needs --client-id, and the secret in CAPCHAIN_CLIENT_SECRET')
  }
  // Before the person takes any trouble: a newer release's file is left alone.
  file.readIfWhole()
  const found = await discover(url, issuer)
  if (clientId && clientSecret && issuer === undefined) {
    const reason = 'A client secret needs --issuer, or the MCP server would choose who is sent it'
    throw invalidInput(
      reason,
      `If that is who gave you the secret, add: --issuer ${quote(found.authorizationServer.issuer)}`,
    )
  }
  const draft = { ...found, scope: joinScopes(options.scope ?? found.scope) }
  const given = clientId ? clientOf(found.authorizationServer, clientId, clientSecret) : undefined
  const signIn = await (given && clientCredentials ? asClient(draft, given) : asPerson(draft, given, options)).catch(
    (error) => {
      if (!(error instanceof CapchainError && error.code === 'sign_in_needed')) throw error
      throw signInFailed(error.message, 'Check the client id and secret, and what that client may do.')
    },
  )
  await file.locked(async () => file.write(signIn))
  return signIn
}

/** The tokens are deleted here first, so that this works with no network. */
export async function logout(file: SignInFile): Promise<{ wasSignedIn: boolean; revoked: boolean }> {
  const signIn = await file.locked(async () => {
    const last = file.readIfWhole()
    file.remove()
    return last
  })
  if (!signIn?.tokens) return { wasSignedIn: false, revoked: false }
  return { wasSignedIn: true, revoked: await revokeTokens(signIn, signIn.tokens) }
}

async function asClient(draft: Draft, client: SignIn['client']): Promise<SignIn> {
  const signIn = { ...draft, client, grant: 'client_credentials' } as const
  return { ...signIn, tokens: await renewTokens(signIn) }
}

async function asPerson(draft: Draft, given: SignIn['client'] | undefined, options: LoginOptions): Promise<SignIn> {
  const { authorizationServer, resource } = draft
  const { issuer, authorization_endpoint, code_challenge_methods_supported, scopes_supported } = authorizationServer
  if (!authorization_endpoint || !code_challenge_methods_supported?.includes('S256')) {
    throw signInFailed(`${issuer} offers no sign-in with PKCE (S256), which MCP requires`)
  }
  const checks = { expectedState: oauth.randomState(), pkceCodeVerifier: oauth.randomPKCECodeVerifier() }
  const { redirectUri, callback, close } = await awaitCallback(options.port, issuer, checks.expectedState)
  try {
    const client = given ?? (await register(authorizationServer, redirectUri))
    const signIn = { ...draft, client, grant: 'authorization_code' } as const
    // OpenID Connect gives a refresh token only for this scope and prompt. Alone, the scope would replace the default ones.
    const offline = draft.scope && scopes_supported?.includes('offline_access') ? 'offline_access' : undefined
    const scope = joinScopes(draft.scope, offline)
    const link = oauth.buildAuthorizationUrl(configurationOf(signIn), {
      redirect_uri: redirectUri,
      resource,
      state: checks.expectedState,
      code_challenge: await oauth.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
      code_challenge_method: 'S256',
      ...(scope && { scope }),
      ...(offline && { prompt: 'consent' }),
    })
    options.onLink(link, new URL(authorizationServer.token_endpoint).origin, redirectUri)
    const answer = await callback
    if (answer === undefined) throw signInFailed(`Nobody signed in within ${WAIT_MINUTES} minutes`)
    if (answer.path !== callbackPath(issuer)) {
      const reason = `The answer came to the redirect address of another authorization server than ${issuer}`
      throw signInFailed(reason, `It was sent nowhere. A client of ${issuer} must have the address ${redirectUri}`)
    }
    return { ...signIn, tokens: await redeemCode(signIn, new URL(`${redirectUri}?${answer.query}`), checks) }
  } finally {
    await close()
  }
}

/** Each issuer has its own, so that one cannot pass the person on to another and be sent that one's code (RFC 9700, 4.4.2.2). */
const callbackPath = (issuer: string): string => `/callback-${sha256Hex(issuer).slice(0, 32)}`

interface Answer {
  readonly path: string
  readonly query: URLSearchParams
}

/** A request without the state is not the browser's, and does not end the wait. */
async function awaitCallback(port: number, issuer: string, state: string) {
  let settle: (answer?: Answer) => void
  const callback = new Promise<Answer | undefined>((resolve) => {
    settle = resolve
  })
  const { origin, close } = await listen(
    ({ url = '' }, response) => {
      const [, path = '', search] = /^(.*?)\?(.*)/.exec(url) ?? []
      const query = new URLSearchParams(search)
      const isOurs = query.get('state') === state
      response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', 'cache-control': 'no-store' })
      response.end(isOurs ? 'You can close this page. The terminal has the result.\n' : 'No sign-in waits for this.\n')
      if (isOurs) settle({ path, query })
    },
    { port },
    'Choose another --port.',
  )
  setTimeout(() => settle(), WAIT_MINUTES * 60_000).unref()
  return { redirectUri: origin + callbackPath(issuer), callback, close: () => close(100) }
}

/** RFC 7591. */
async function register(server: AuthorizationServer, redirectUri: string): Promise<SignIn['client']> {
  const { issuer, registration_endpoint, token_endpoint_auth_methods_supported: methods = ['none'] } = server
  const ownClient = `Register a client with the redirect address ${redirectUri}, and give --client-id and that --port.`
  if (!registration_endpoint) throw signInFailed(`${issuer} does not let clients register themselves`, ownClient)
  const response = await postJson(new URL(registration_endpoint), {
    client_name: 'capchain',
    application_type: 'native',
    redirect_uris: [redirectUri],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: ['none', 'client_secret_basic', 'client_secret_post'].find((m) => methods.includes(m)),
  })
  const answer = await response.json().catch(() => undefined)
  const { data } = REGISTERED.safeParse(answer)
  if (!response.ok || !data) {
    const { error = `HTTP status ${response.status}`, error_description: why = error } = fieldsOf(answer)
    throw signInFailed(`${issuer} registered no client: ${String(why).slice(0, 200)}`, ownClient)
  }
  const { client_id, client_secret, token_endpoint_auth_method: method } = data
  return clientOf(server, client_id, method === 'none' ? undefined : client_secret, method ? [method] : undefined)
}

const clientOf = (
  server: AuthorizationServer,
  id: string,
  secret: string | null | undefined,
  methods = server.token_endpoint_auth_methods_supported,
): SignIn['client'] => ({
  id,
  secret: secret || undefined,
  sendsSecretInBody: methods?.includes('client_secret_basic') === false,
})
