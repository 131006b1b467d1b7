import fs from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, test, vi } from 'vitest'
import { bearerChallenge } from '../packages/hosts/mcp/oauth/challenge.js'
import { safeAddress } from '../packages/hosts/mcp/oauth/requests.js'
import { serve } from './support/loopback.js'
import { connect, guarded, outcome, projectWith, start } from './support/mcp.js'
import { browse, protectedServer, SECRET } from './support/oauth.js'
import { BIN, project } from './support/project.js'

vi.setConfig({ testTimeout: 60_000 })
const SLOWLY = { timeout: 30_000 }
const ROLES = { coder: { allow: ['execute tool:mcp__tracker__*'] } }
const WITH_SECRET = { CAPCHAIN_CLIENT_SECRET: SECRET }

async function setUp(options) {
  const [p, server] = [await projectWith(ROLES), await protectedServer(options)]
  const flags = ['--name', 'tracker', '--agent', 'coder', '--url', server.url]
  const folder = path.join(p.workspace.location.state, 'sign-ins')
  const file = () => path.join(folder, fs.readdirSync(folder).find((name) => name.endsWith('.json')) ?? 'none')
  const stored = () => JSON.parse(fs.readFileSync(file(), 'utf8'))

  async function beginLogin(more = [], env = {}) {
    const command = start(p, [process.execPath, BIN, 'mcp', 'login', '--url', server.url, ...more], env)
    const link = await vi.waitFor(() => new URL(/(http\S+)\n/.exec(command.stderr())[1]), SLOWLY)
    const end = async () => ({
      stdout: await command.line(),
      status: (await command.exited)[0],
      stderr: command.stderr(),
    })
    return { link, end }
  }

  async function login(more, env) {
    const { link, end } = await beginLogin(more, env)
    await fetch(await browse(link))
    expect(await end()).toMatchObject({ status: 0, stdout: expect.stringContaining('is signed in') })
    return link
  }

  /** Moves the stored token's times, in place of waiting. */
  function age(times) {
    const { tokens, ...rest } = stored()
    fs.writeFileSync(file(), JSON.stringify({ ...rest, tokens: { ...tokens, ...times } }))
  }

  const client = (sdk = 'v2') => connect(sdk, p, guarded(flags))
  const run = (command, more = [], extraEnv = {}) => p.run(['mcp', command, '--url', server.url, ...more], { extraEnv })
  return { p, server, flags, folder, file, stored, beginLogin, login, age, client, run }
}

const search = (client) => outcome(client.callTool({ name: 'search' }))
const json = (response, value, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value))

test('a person signs in once, clients of both eras call, and no agent gets the token', async () => {
  const { p, server, folder, file, stored, login, client, run } = await setUp()
  await expect(client('v1')).rejects.toThrow(new RegExp(`sign_in_needed.*capchain mcp login --url ${server.url}$`, 's'))
  const { searchParams } = await login()
  expect(Object.fromEntries(searchParams)).toMatchObject({
    ...{ resource: server.url, code_challenge_method: 'S256', scope: 'read offline_access' },
  })
  expect([folder, file()].map((each) => fs.statSync(each).mode & 0o777)).toEqual([0o700, 0o600])
  expect(stored().version).toBe(1)
  for (const sdk of ['v1', 'v2']) {
    const { content } = await (await client(sdk)).callTool({ name: 'debug' })
    expect(content[0].text).toBe('Bearer [access token]')
  }
  expect((await run('draft', ['--name', 'tracker'])).stdout).toContain('mcp__tracker__search')
  expect(server.grants).toEqual(['authorization_code'])
  expect((await p.run(['audit', 'export'])).stdout).not.toContain(stored().tokens.access)

  p.setRoles({ coder: { allow: ['read,write file:/**', 'execute cmd:*'] } })
  expect(await p.reads({}, file())).toBe('protected')
  for (const command of ['capchain mcp login', 'npx capchain mcp logout', 'capchain mcp', `cat ${file()}`]) {
    expect(await p.call({}, 'Bash', { command: `${command} --url ${server.url}` }), command).toBe('protected')
  }
})

test('the token goes to no other project, path or origin, and not through a redirect', async () => {
  const { p, server, login, client } = await setUp()
  await login()
  const connected = await client()
  const got = []
  const other = await serve(
    (request, response) => got.push(request.headers.authorization) && response.writeHead(401).end(),
  )
  const draft = (url, from = p) => from.run(['mcp', 'draft', '--url', url], { extraEnv: p.env })
  server.seen.length = 0
  await draft(`${other}/mcp`)
  await draft(`${server.origin}/other`)
  expect((await draft(server.url, project())).stderr).toContain('needs a sign-in')
  expect(new Set([...server.seen, ...got])).toEqual(new Set([undefined]))

  got.length = 0
  const redirect = (_, response) => response.writeHead(307, { location: other }).end()
  server.intercept = { mcp: redirect }
  await expect(connected.callTool({ name: 'search' })).rejects.toThrow('status 307')
  server.intercept = { issuer: redirect }
  await server.dropAccessToken()
  await expect(connected.callTool({ name: 'search' })).rejects.toThrow(/could not be renewed.*status 307/)
  expect(got).toEqual([])
})

test('a token is renewed before it ends and after a 401, and a call runs once', async () => {
  const { server, stored, login, age, client } = await setUp()
  await login()
  const { refreshAt, expiresAt } = stored().tokens
  expect([expiresAt - refreshAt, Math.round((expiresAt - Date.now()) / 600_000)]).toEqual([60_000, 6])
  const connected = await client()
  age({ refreshAt: 0 })
  server.seen.length = 0
  expect(await search(connected)).toBe('allowed')
  expect(server.seen).toEqual([`Bearer ${server.tokens[1].access_token}`])
  await server.dropAccessToken()
  expect(await search(connected)).toBe('allowed')
  expect([server.calls, server.grants]).toEqual([2, ['authorization_code', 'refresh_token', 'refresh_token']])
})

test('guards that share a rotating refresh token use each once, even if one is killed holding the lock', async () => {
  const { p, server, flags, login, age, client } = await setUp()
  await login()
  const clients = await Promise.all([client(), client(), client()])
  const all = () => Promise.all([...clients, ...clients].map(search))
  server.intercept.issuer = () => new Promise((resolve) => setTimeout(resolve, 300))
  for (const expire of [() => age({ refreshAt: 0, expiresAt: 0 }), server.dropAccessToken]) {
    await expire()
    expect(await all()).toEqual(Array(6).fill('allowed'))
  }
  expect(server.grants.slice(1)).toEqual(['refresh_token', 'refresh_token'])

  age({ refreshAt: 0 })
  const doomed = start(p, guarded(flags))
  server.intercept.issuer = () => doomed.child.kill('SIGKILL')
  doomed.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
  await doomed.exited
  server.intercept = {}
  expect(await all()).toEqual(Array(6).fill('allowed'))
  expect(server.grants.slice(3)).toEqual(['refresh_token'])
})

test('an outage of the authorization server ends no sign-in, and its words reach no model', async () => {
  const { server, stored, login, age, client } = await setUp()
  await login()
  const connected = await client()
  const { refresh } = stored().tokens
  server.intercept.issuer = (_, response) => json(response, { error: 'slow_down', error_description: refresh }, 400)
  age({ refreshAt: 0 })
  expect(await search(connected)).toBe('allowed')
  age({ expiresAt: 0 })
  const { message } = await connected.callTool({ name: 'search' }).catch((error) => error)
  expect(message).toMatch(/could not be renewed.*slow_down.*did not run/s)
  expect(message).not.toContain(refresh)
  server.intercept = {}
  expect(await search(connected)).toBe('allowed')
})

test('a running guard says when to sign in again or for more, and follows a sign-in and a sign-out', async () => {
  const { server, file, login, client, run } = await setUp()
  await login()
  const connected = await client()
  await (await server.refreshToken()).destroy()
  await server.dropAccessToken()
  for (const _ of [1, 2]) await expect(connected.callTool({ name: 'search' })).rejects.toThrow('the last has ended')
  expect(server.grants).toEqual(['authorization_code', 'invalid_grant'])
  await login()
  server.needs = 'write'
  await expect(connected.callTool({ name: 'search' })).rejects.toThrow(/--scope .read write.$/)
  await login(['--scope', 'read write'])
  expect(await search(connected)).toBe('allowed')

  expect(JSON.parse((await run('logout', ['--json'])).stdout)).toMatchObject({ wasSignedIn: true, revoked: true })
  expect([await server.refreshToken(), fs.existsSync(file())]).toEqual([undefined, false])
  expect(await search(connected)).toBe('sign_in_needed')
  expect((await run('logout')).stdout).toContain('was not signed in')
})

test('a given client signs in a person, or itself, and its secret goes only to the named issuer', async () => {
  const { server, login, client, run } = await setUp()
  const headless = ['--client-id', 'ci', '--client-credentials']
  const issuer = ['--issuer', server.issuer]
  expect((await run('login', headless)).stderr).toContain('CAPCHAIN_CLIENT_SECRET')
  expect((await run('login', headless, WITH_SECRET)).stderr).toContain(`add: --issuer ${server.issuer}`)
  expect((await run('login', [...headless, '--issuer', server.origin], WITH_SECRET)).stderr).toContain(
    'not with --issuer',
  )
  expect(server.grants).toEqual([])
  const wrong = await run('login', [...headless, ...issuer], { CAPCHAIN_CLIENT_SECRET: 'wrong' })
  expect(wrong.stderr).toMatch(/sign_in_failed.*invalid_client/)
  expect((await run('login', [...headless, ...issuer], WITH_SECRET)).status).toBe(0)
  const connected = await client()
  await server.dropAccessToken()
  expect(await search(connected)).toBe('allowed')
  await login(['--client-id', 'app', ...issuer], WITH_SECRET)
  await server.dropAccessToken()
  expect(await search(connected)).toBe('allowed')
  expect(server.grants.slice(1)).toEqual([
    'client_credentials',
    'client_credentials',
    'authorization_code',
    'refresh_token',
  ])
})

test('a callback with the wrong state is ignored; one from another issuer, or a no, ends the sign-in', async () => {
  const { server, folder, beginLogin } = await setUp()
  const first = await beginLogin()
  const callback = await browse(first.link)
  const changed = (name, value) => String(callback).replace(new RegExp(`${name}=[^&]*`), `${name}=${value}`)
  expect((await fetch(changed('state', 'guess'))).status).toBe(400)
  await fetch(changed('iss', server.origin))
  expect(await first.end()).toMatchObject({ status: 2, stderr: expect.stringContaining('"iss"') })
  const second = await beginLogin()
  await fetch(await browse(second.link, { declines: true }))
  expect(await second.end()).toMatchObject({ status: 2, stderr: expect.stringContaining('access_denied') })
  expect([server.grants, fs.existsSync(folder)]).toEqual([[], false])
})

test('a code that comes to the redirect address of another issuer is sent nowhere', async () => {
  const { server, beginLogin } = await setUp()
  const { origin, issuer, url } = server
  const honest = await beginLogin()
  await fetch(await browse(honest.link))
  await honest.end()
  // It names the honest sign-in page, and its own token endpoint. No `iss` gives that away.
  const documents = {
    '/.well-known/oauth-protected-resource': { resource: url, authorization_servers: [origin] },
    '/.well-known/oauth-authorization-server': {
      ...{ issuer: origin, authorization_endpoint: `${issuer}/auth`, token_endpoint: `${origin}/token` },
      code_challenge_methods_supported: ['S256'],
    },
  }
  const asked = []
  server.intercept.mcp = ({ url: at }, response) =>
    asked.push(at) && json(response, documents[at] ?? {}, documents[at] ? 200 : 404)
  const { link, end } = await beginLogin(['--client-id', 'app'])
  const [registered, ours] = [honest.link, link].map(({ searchParams }) => new URL(searchParams.get('redirect_uri')))
  await fetch(`${ours.origin}${registered.pathname}?code=a-code&state=${link.searchParams.get('state')}`)
  const { status, stderr } = await end()
  expect([status, asked.includes('/token')]).toEqual([2, false])
  expect(stderr).toContain('another authorization server')
  expect(stderr).toContain(`What you grant at ${issuer} goes to ${origin}`)
})

test('a sign-in is for one query, which no message shows', async () => {
  const { p, server, login } = await setUp()
  await login()
  server.seen.length = 0
  const url = `${server.url}?tenant=a-key`
  const { stderr } = await p.run(['mcp', 'draft', '--url', url])
  expect(new Set(server.seen)).toEqual(new Set([undefined]))
  expect(stderr).toMatch(/needs a sign-in.*login --url URL/s)
  expect(stderr).not.toContain('a-key')

  for (const [tenant, words] of [
    ['other', 'is meant for'],
    ['a-key', 'gives no metadata'],
  ]) {
    const resource = `${server.url}?tenant=${tenant}`
    server.intercept.mcp = (_, response) => json(response, { resource, authorization_servers: [server.origin] })
    expect((await p.run(['mcp', 'login', '--url', url])).stderr).toContain(words)
  }
})

test('metadata that is unsafe or lacking is refused by name', async () => {
  const { server, run } = await setUp()
  const { origin, url } = server
  const resource = { resource: url, authorization_servers: [`${origin}/tenant`] }
  const sound = {
    ...{ issuer: `${origin}/tenant`, token_endpoint: `${origin}/t`, authorization_endpoint: `${origin}/a` },
    code_challenge_methods_supported: ['S256'],
  }
  const cases = [
    [undefined, sound, 'gives no OAuth metadata'],
    [{ ...resource, padding: 'x'.repeat(2 ** 21) }, sound, 'gives no OAuth metadata'],
    [{ ...resource, resource: server.issuer }, sound, 'is meant for'],
    [{ ...resource, resource: `${origin}/m` }, sound, 'is meant for'],
    [resource, { ...sound, issuer: server.issuer }, 'The metadata of'],
    [resource, { ...sound, authorization_endpoint: 'javascript:0' }, 'only http and https'],
    [resource, { ...sound, code_challenge_methods_supported: ['plain'] }, 'PKCE'],
    [{ ...resource, resource: origin }, sound, 'give --client-id'],
  ]
  for (const [ofResource, ofIssuer, words] of cases) {
    const documents = {
      '/.well-known/oauth-protected-resource': ofResource,
      '/tenant/.well-known/openid-configuration': ofIssuer,
    }
    server.intercept.mcp = ({ url: at }, response) => json(response, documents[at] ?? {}, documents[at] ? 200 : 404)
    expect(await run('login')).toMatchObject({ status: 2, stderr: expect.stringContaining(words) })
  }
})

test('a damaged file is mended by signing in, and a newer one is left alone', async () => {
  const { file, stored, login, run } = await setUp()
  await login()
  fs.writeFileSync(file(), '{"version":1}')
  expect((await run('draft')).stderr).toMatch(/is damaged.*mcp login/s)
  await login()
  fs.writeFileSync(file(), '{"version":2}')
  for (const command of ['draft', 'login', 'logout']) expect((await run(command)).stderr).toContain('store_too_new')
  expect(stored()).toEqual({ version: 2 })
})

test('addresses are HTTPS elsewhere, and on this machine only for a server that is here', () => {
  const [far, near] = ['https://mcp.example/mcp', 'http://localhost:1/mcp']
  expect(() => safeAddress('http://id.example', near)).toThrow('plain HTTP')
  expect(() => safeAddress('https://127.0.0.1', far)).toThrow('on this machine')
  expect(() => safeAddress('https://u:p@id.example', far)).toThrow('no user')
  expect(safeAddress('https://id.example', far).host).toBe('id.example')
})

test('only the Bearer challenge of a header is read', () => {
  const header = 'Basic realm="Bearer scope=x", bearer Scope = "a \\"b", error=insufficient_scope, DPoP scope="c"'
  expect(bearerChallenge(header)).toEqual({ scope: 'a "b', error: 'insufficient_scope' })
  expect([bearerChallenge('Capchain'), bearerChallenge('Bearer')]).toEqual([undefined, {}])
})

/** Signs in to a server of 2025-03-26, which is its own authorization server. This one takes a secret only in the body. */
async function olderSignIn(tokens) {
  const { server, beginLogin, stored } = await setUp()
  const { origin } = server
  const asked = []
  server.intercept.mcp = (request, response) => {
    if (request.url === '/mcp') return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end()
    if (request.url === '/token') {
      return text(request).then((body) => {
        asked.push({ ...Object.fromEntries(new URLSearchParams(body)), header: request.headers.authorization })
        json(response, { access_token: 'an-access-token', token_type: 'Bearer', ...tokens })
      })
    }
    if (request.url !== '/.well-known/oauth-authorization-server') return response.writeHead(404).end()
    return json(response, {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      code_challenge_methods_supported: ['S256'],
      token_endpoint_auth_methods_supported: ['client_secret_post'],
    })
  }
  const { link, end } = await beginLogin(['--client-id', 'app', '--issuer', origin], WITH_SECRET)
  await fetch(`${link.searchParams.get('redirect_uri')}?code=a-code&state=${link.searchParams.get('state')}`)
  expect(await end()).toMatchObject({ status: 0 })
  return { server, asked, tokens: stored().tokens }
}

test('a server with no resource metadata signs in by itself, and gets the secret where it asks for it', async () => {
  const { server, asked, tokens } = await olderSignIn({ expires_in: 3600, refresh_token: 'a-refresh-token' })
  expect(asked).toMatchObject([{ client_id: 'app', client_secret: SECRET, resource: server.url, header: undefined }])
  expect(tokens.expiresAt - tokens.refreshAt).toBe(60_000)
})

test('a token that cannot be renewed is used to its end', async () => {
  const { tokens } = await olderSignIn({ expires_in: 3600 })
  expect(tokens.expiresAt - tokens.refreshAt).toBe(0)
})

test('a lifetime too long to count is taken as no end', async () => {
  expect((await olderSignIn({ expires_in: 1e308 })).tokens).toEqual({ access: 'an-access-token' })
})
