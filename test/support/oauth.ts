// A real authorization server, a real MCP server that asks it about each token, and a person with a browser.
import { createHash } from 'node:crypto'
import { Readable } from 'node:stream'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import Provider from 'oidc-provider'
import { serve } from './loopback.js'

export const SECRET = 'a-secret-of-the-client'

/** `intercept` on either may answer a request in its place, by returning something. */
export async function protectedServer({ lifetime = 3600 } = {}) {
  const state = { grants: [], tokens: [], seen: [], calls: 0, needs: 'read', intercept: {} }
  let provider
  const issuer = await serve(
    async (request, response) =>
      (await state.intercept.issuer?.(request, response)) || provider.callback()(request, response),
  )
  const origin = await serve(
    async (request, response) => state.intercept.mcp?.(request, response) || mcp(request, response),
  )
  const url = `${origin}/mcp`
  // People register this path, so it must never change.
  const callback = `/callback-${createHash('sha256').update(issuer).digest('hex').slice(0, 32)}`
  const native = { application_type: 'native', grant_types: ['authorization_code', 'refresh_token'] }
  provider = new Provider(issuer, {
    clients: [
      { client_id: 'ci', client_secret: SECRET, grant_types: ['client_credentials'], response_types: [] },
      { ...native, client_id: 'app', client_secret: SECRET, redirect_uris: [`http://127.0.0.1${callback}`] },
    ],
    cookies: { keys: ['test'] },
    rotateRefreshToken: true,
    features: {
      ...Object.fromEntries(
        ['registration', 'revocation', 'clientCredentials'].map((name) => [name, { enabled: true }]),
      ),
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ scope: 'read write', audience, accessTokenTTL: lifetime }),
      },
    },
  })
  provider.on('grant.success', ({ oidc, body }) => {
    state.grants.push(oidc.params.grant_type)
    state.tokens.push(body)
  })
  provider.on('grant.error', (_, error) => state.grants.push(error.error))
  const find = async (token) => (await provider.AccessToken.find(token)) ?? provider.ClientCredentials.find(token)

  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: 'tracker', version: '1' })
    server.registerTool('search', {}, () => ({ content: [{ type: 'text', text: `call ${++state.calls}` }] }))
    server.registerTool('debug', {}, ({ http }) => ({
      content: [{ type: 'text', text: http.req.headers.get('authorization') }],
    }))
    return server
  })

  async function mcp(request, response) {
    const { method, headers } = request
    if (request.url === '/.well-known/oauth-protected-resource/mcp') {
      return response.end(
        JSON.stringify({ resource: url, authorization_servers: [issuer], scopes_supported: ['read'] }),
      )
    }
    state.seen.push(headers.authorization)
    const token = await find(headers.authorization?.replace('Bearer ', '') ?? 'none')
    const refuse = (status, more) => response.writeHead(status, { 'www-authenticate': `Bearer ${more}` }).end()
    if (token?.aud !== url) return refuse(401, `resource_metadata="${origin}/.well-known/oauth-protected-resource/mcp"`)
    if (!token.scopes.has(state.needs)) return refuse(403, `error="insufficient_scope", scope="${state.needs}"`)
    const body = method === 'POST' ? Readable.toWeb(request) : undefined
    const reply = await handler.fetch(new Request(url, { method, headers, body, duplex: 'half' }))
    response.writeHead(reply.status, Object.fromEntries(reply.headers))
    for await (const part of reply.body ?? []) response.write(part)
    response.end()
  }

  return Object.assign(state, {
    ...{ issuer, origin, url },
    dropAccessToken: async () => (await find(state.tokens.at(-1).access_token)).destroy(),
    refreshToken: () => provider.RefreshToken.find(state.tokens.at(-1).refresh_token),
  })
}

/** Signs in and consents, or declines. Returns the address that the browser is then sent to. */
export async function browse(link, { declines = false } = {}) {
  const cookies = new Map()
  let [url, body] = [new URL(link), undefined]
  while (!url.pathname.startsWith('/callback')) {
    const headers = { cookie: [...cookies].map((pair) => pair.join('=')).join('; ') }
    const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' })
    for (const cookie of response.headers.getSetCookie()) cookies.set(...cookie.split(';')[0].split('='))
    const page = await response.text()
    const next = response.headers.get('location') ?? (declines ? `${url}/abort` : undefined)
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1]
    if (!next && !prompt) throw new Error(page)
    body = next ? undefined : new URLSearchParams({ prompt, login: 'ada', password: 'any' })
    url = new URL(next ?? url, url)
  }
  return url
}
