// A real OpenID Connect provider on loopback, and a person who signs in there as a browser would.
import { once } from 'node:events'
import http from 'node:http'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import Provider from 'oidc-provider'
import * as client from 'openid-client'
import { onTestFinished } from 'vitest'

export const CLIENT = 'coordinator'
const CALLBACK = 'http://127.0.0.1/callback'
const ACCOUNTS = {
  ada: { groups: ['staff', 'platform'], email: 'ada@example.com', email_verified: true },
  bob: { groups: ['staff'], email: 'bob@example.com', email_verified: true },
  eve: { groups: [], email: 'eve@example.com', email_verified: false },
}

/** Follows the provider's pages as `name`, and returns the address that it sends the browser back to. */
export async function browse(start, name) {
  const cookies = new Map()
  let [url, body] = [new URL(start), undefined]
  while (url.origin === new URL(start).origin) {
    const headers = { cookie: [...cookies].map((pair) => pair.join('=')).join('; ') }
    const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' })
    for (const cookie of response.headers.getSetCookie()) cookies.set(...cookie.split(';')[0].split('='))
    const [page, next] = [await response.text(), response.headers.get('location')]
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1]
    if (!next && !prompt) throw new Error(page)
    body = next ? undefined : new URLSearchParams({ prompt, login: name, password: 'any' })
    url = new URL(next ?? url, url)
  }
  return url
}

export async function identityProvider() {
  const server = http.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const stop = () => void server.close().closeAllConnections()
  onTestFinished(stop)
  const issuer = `http://127.0.0.1:${server.address().port}`
  const { privateKey } = await generateKeyPair('ES256', { extractable: true })
  const provider = new Provider(issuer, {
    clients: [CLIENT, 'other'].map((client_id) => ({
      client_id,
      application_type: 'native',
      token_endpoint_auth_method: 'none',
      id_token_signed_response_alg: 'ES256',
      grant_types: ['authorization_code', 'refresh_token'],
      redirect_uris: [CALLBACK],
    })),
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: 'one' }] },
    claims: { openid: ['sub', 'groups'], email: ['email', 'email_verified'] },
    cookies: { keys: [crypto.randomUUID()] },
    conformIdTokenClaims: false,
    issueRefreshToken: () => true,
    ttl: { AccessToken: 300, Grant: 900, IdToken: 300, Interaction: 300, RefreshToken: 900, Session: 900 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
  })
  server.on('request', provider.callback())

  /** The authorization code flow. Returns the ID token. */
  async function signIn(name, { clientId = CLIENT, nonce = client.randomNonce() } = {}) {
    const options = { execute: [client.allowInsecureRequests] }
    const config = await client.discovery(new URL(issuer), clientId, undefined, client.None(), options)
    const pkceCodeVerifier = client.randomPKCECodeVerifier()
    const url = client.buildAuthorizationUrl(config, {
      ...{ redirect_uri: CALLBACK, scope: 'openid email', nonce, max_age: '0', code_challenge_method: 'S256' },
      code_challenge: await client.calculatePKCECodeChallenge(pkceCodeVerifier),
    })
    const checks = { pkceCodeVerifier, expectedNonce: nonce }
    return (await client.authorizationCodeGrant(config, await browse(url, name), checks)).id_token
  }

  /** A token of Ada's with the provider's key, for what it would not issue on request, or not at this time. */
  function sign(claims = {}, header = {}, key = privateKey) {
    const iat = claims.iat ?? Math.floor(Date.now() / 1000)
    const usual = {
      iss: issuer,
      aud: CLIENT,
      sub: 'ada',
      iat,
      exp: iat + 300,
      jti: crypto.randomUUID(),
      ...ACCOUNTS.ada,
    }
    return new SignJWT({ ...usual, ...claims }).setProtectedHeader({ alg: 'ES256', kid: 'one', ...header }).sign(key)
  }

  return { issuer, signIn, sign, stop, person: (subject) => ({ issuer, subject }) }
}

/** Platform staff lead, and anyone with a checked address at example.com reads. */
export const policyFor = ({ issuer }, lead = {}) => ({
  main: 'lead',
  roles: {
    lead: { allow: ['read,write memory:*', 'read url:*', 'execute tool:*'], delegates: ['deployer'] },
    deployer: { allow: ['execute deploy:*'] },
    reader: { allow: ['read memory:*'] },
  },
  requests: { rules: [{ allow: ['read reports:*'], max_uses: 50 }] },
  people: [
    {
      issuer,
      audience: CLIENT,
      roles: [
        { role: 'lead', when: { groups: ['admins', 'platform'] }, ttl: '10m', ...lead },
        { role: 'reader', when: { email: '*@example.com' } },
      ],
    },
  ],
})
