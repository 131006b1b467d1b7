// From an MCP server's address to its authorization server, as the MCP specification lays out.

import { z } from 'zod'
import { parseUrl } from '../../../core/rules/kinds/url-name.js'
import { bearerChallenge, type Challenge } from './challenge.js'
import { postJson, request, safeAddress, signInFailed } from './requests.js'
import { serverOf } from './sign-in-file.js'

const names = z.array(z.string()).optional().catch(undefined)
const address = z.string().optional().catch(undefined)

const RESOURCE = z.object({
  resource: z.string(),
  authorization_servers: z.array(z.string()).min(1),
  scopes_supported: names,
})

const AUTHORIZATION_SERVER = z.object({
  issuer: z.string(),
  token_endpoint: z.string(),
  authorization_endpoint: address,
  registration_endpoint: address,
  revocation_endpoint: address,
  scopes_supported: names,
  code_challenge_methods_supported: names,
  token_endpoint_auth_methods_supported: names,
  id_token_signing_alg_values_supported: names,
  authorization_response_iss_parameter_supported: z.boolean().optional().catch(undefined),
})

export type AuthorizationServer = z.infer<typeof AUTHORIZATION_SERVER>

export interface Discovered {
  readonly server: string
  readonly resource: string
  readonly authorizationServer: AuthorizationServer
  /** What the server says that it needs. */
  readonly scope: string | undefined
}

/** `issuer` chooses among the authorization servers that it names. By default that is the first. */
export async function discover(url: URL, issuer?: string): Promise<Discovered> {
  const server = serverOf(url)
  const challenge = await challengeOf(safeAddress(url.href, server))
  const wellKnown = `${url.origin}/.well-known/oauth-protected-resource`
  const places = challenge?.metadataUrl ? [challenge.metadataUrl] : [wellKnown + trimmed(url.pathname), wellKnown]
  const metadata = await firstDocument(places, RESOURCE, server)
  if (!metadata && (!challenge || challenge.metadataUrl)) {
    throw signInFailed(`${server} gives no OAuth metadata`, 'Check --url. For a fixed key, use: capchain mcp --header')
  }
  // Servers of 2025-03-26 have no metadata, and are their own authorization server.
  const { resource = server, authorization_servers: issuers = [url.origin], scopes_supported } = metadata ?? {}
  if (!covers(resource, url)) {
    throw signInFailed(`${server} asks for a token that is meant for ${resource.replace(/\?.*/s, '?…')}`)
  }
  const chosen = issuers.find((each) => issuer === undefined || trimmed(each) === trimmed(issuer))
  if (chosen === undefined) throw signInFailed(`${server} signs in with ${issuers.join(' or ')}, not with --issuer`)
  const authorizationServer = await authorizationServerOf(chosen, server)
  return { server, resource, authorizationServer, scope: challenge?.scope ?? scopes_supported?.join(' ') }
}

async function challengeOf(url: URL): Promise<Challenge | undefined> {
  const ping = { jsonrpc: '2.0', id: 1, method: 'ping' }
  const { body, headers } = await postJson(url, ping, 'application/json, text/event-stream')
  await body?.cancel()
  return bearerChallenge(headers.get('www-authenticate'))
}

async function authorizationServerOf(issuer: string, server: string): Promise<AuthorizationServer> {
  const { origin, pathname } = safeAddress(issuer, server)
  const tenant = trimmed(pathname)
  const places = [
    `${origin}/.well-known/oauth-authorization-server${tenant}`,
    `${origin}/.well-known/openid-configuration${tenant}`,
    `${origin}${tenant}/.well-known/openid-configuration`,
  ]
  const found = await firstDocument(places, AUTHORIZATION_SERVER, server)
  if (!found) throw signInFailed(`The authorization server ${issuer} gives no metadata`)
  if (trimmed(found.issuer) !== trimmed(issuer)) throw signInFailed(`The metadata of ${issuer} is ${found.issuer}'s`)
  for (const [name, value] of Object.entries(found)) {
    if (name.endsWith('_endpoint') && typeof value === 'string') safeAddress(value, server)
  }
  return found
}

async function firstDocument<Document>(places: readonly string[], schema: z.ZodType<Document>, server: string) {
  for (const place of new Set(places)) {
    const response = await request(safeAddress(place, server), { headers: { accept: 'application/json' } })
    const { data } = schema.safeParse(await response.json().catch(() => undefined))
    if (response.ok && data) return data
  }
  return undefined
}

/** Or one server could have us fetch a token for another, and hand it over. */
function covers(resource: string, url: URL): boolean {
  const stated = parseUrl(resource)
  if (!stated) return false
  const hasItsQuery = [...stated.searchParams].every(([name, value]) => url.searchParams.getAll(name).includes(value))
  return hasItsQuery && `${serverOf(url)}/`.startsWith(`${trimmed(serverOf(stated))}/`)
}

const trimmed = (text: string): string => text.replace(/\/$/, '')
