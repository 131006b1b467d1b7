import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { digestOf, httpCommand, listening, outcomeOf, recordingApi, send, signed } from '../../../test/support/http.js'
import { projectWith } from '../../../test/support/mcp.js'
import { project } from '../../../test/support/project.js'
import { revoke } from '../../guard/revocation/revoke.js'
import { signedFetch } from './index.js'
import { serveProxy } from './proxy.js'

const LONG = randomBytes(3 * 2 ** 20)
const rolesFor = (origin) => ({
  worker: {
    allow: [`read url:${origin}/v1/**`, `write url:${origin}/v1/notes/*`],
    deny: [`read url:${origin}/v1/admin/**`],
  },
})

async function proxyTo(origin, options = {}) {
  const p = await projectWith(rolesFor(origin))
  const settings = { workspace: p.workspace, upstream: new URL(`${origin}/v1`), headers: { 'x-api-key': 'secret' } }
  const proxy = await serveProxy({ ...settings, ...options }, { port: 0 })
  onTestFinished(() => proxy.close(0))
  const holder = await p.holder('worker')
  return { ...p, url: proxy.origin, holder, call: (path, init) => signedFetch(holder)(proxy.origin + path, init) }
}

test('the command guards an API by its own address, and adds its key after the check', async () => {
  const { origin, seen } = await recordingApi()
  const p = await projectWith(rolesFor(origin))
  const { url, stop } = await httpCommand(p, ['--url', origin, '--header', 'Authorization: Bearer $KEY'], {
    KEY: 'secret',
  })
  const call = signedFetch(await p.holder('worker'))
  expect(await (await call(`${url}/v1/notes/1?a=b`, { method: 'PUT', body: 'text' })).text()).toBe('ok')
  const refused = await call(`${url}/v1/users/1`, { method: 'DELETE' })
  expect([refused.status, await refused.json()]).toMatchObject([
    403,
    { code: 'not_granted', agent: 'worker', audit_key: expect.any(String) },
  ])
  expect(await send(url, '/v1/notes')).toBe('401 bad_proof')
  revoke(p.workspace, { agent: 'worker' })
  expect(await outcomeOf(await call(`${url}/v1/notes`))).toBe('403 revoked')
  const headers = { authorization: 'Bearer secret', host: new URL(origin).host, 'capchain-agent': 'worker' }
  expect(seen).toMatchObject([{ method: 'PUT', url: '/v1/notes/1?a=b', headers, body: Buffer.from('text') }])
  expect([await send(url, '/.capchain/healthz'), await stop()]).toEqual(['200', 0])
})

test("no header of the caller's passes for the guard's, and the presentation stays behind", async () => {
  const { origin, seen } = await recordingApi()
  const { url, holder } = await proxyTo(origin)
  const posing = [
    'Capchain-Agent',
    'Capchain_Task',
    'X-Api-Key',
    'X_Api_Key',
    'X-Original-URL',
    'X-Forwarded-Host',
    'X-Hop',
  ]
  const headers = {
    ...Object.fromEntries(posing.map((name) => [name, 'mine'])),
    connection: 'x-hop, x-api-key',
    accept: 'a/b',
  }
  expect(await send(url, '/notes', { headers: { ...headers, ...(await signed(holder, 'GET', `${url}/notes`)) } })).toBe(
    '200',
  )
  expect(JSON.stringify(seen[0].headers)).not.toMatch(/mine|capproof/)
  expect(seen[0].headers).toMatchObject({ 'x-api-key': 'secret', accept: 'a/b' })
})

test('a path cannot leave what was checked, and TRACE cannot fetch the key', async () => {
  const { origin, seen } = await recordingApi()
  const { url } = await proxyTo(origin, { agent: 'worker' })
  const paths = [
    '/../private',
    '/notes/.x/../../admin/a',
    '/%2e%2e/private',
    '/a\\b',
    `${origin}/private`,
    '/a#/b',
    '*',
  ]
  for (const path of paths) expect(await send(url, path), path).toBe('403 malformed')
  for (const path of ['/..%2Fprivate', '//admin/a', '/admin;x/a', '/%61dmin/a'])
    expect(await send(url, path), path).toBe('403 denied_by_rule')
  expect(await send(url, '/notes/1', { method: 'TRACE' })).toBe('403 malformed')
  expect(seen).toEqual([])
})

test('the body of a GET stays a body', async () => {
  const { origin, seen } = await recordingApi()
  const { url } = await proxyTo(origin, { agent: 'worker' })
  const body = 'DELETE /v1/users/1 HTTP/1.1\r\nHost: api\r\n\r\n'
  for (const headers of [
    { 'transfer-encoding': 'chunked' },
    { 'content-length': body.length, connection: 'content-length' },
  ]) {
    expect(await send(url, '/notes', { method: 'GET', body, headers })).toBe('200')
  }
  expect(seen.map((request) => `${request.method} ${request.body}`)).toEqual([`GET ${body}`, `GET ${body}`])
})

test('a long body arrives whole only if it is the one that was signed', async () => {
  const { origin, seen } = await recordingApi()
  const { url, holder, call } = await proxyTo(origin)
  const put = async (body, more = {}) =>
    send(url, '/notes/1', {
      method: 'PUT',
      body,
      headers: { ...(await signed(holder, 'PUT', `${url}/notes/1`, LONG)), ...more },
    })
  const changed = Buffer.concat([Buffer.of(LONG[0] ^ 1), LONG.subarray(1)])
  expect([await put(changed), await put(changed, { 'transfer-encoding': 'chunked' })]).toEqual([
    '403 bad_proof',
    '403 bad_proof',
  ])
  const unstated = { ...(await signed(holder, 'PUT', `${url}/notes/1`)), 'content-length': LONG.length }
  expect(await send(url, '/notes/1', { method: 'PUT', headers: unstated })).toBe('413 too_large')
  expect([
    await put(LONG, { 'transfer-encoding': 'chunked' }),
    await outcomeOf(await call('/notes/1', { method: 'PUT', body: LONG })),
  ]).toEqual(['200', '200'])
  expect(seen.map(({ body }) => digestOf(body))).toEqual([digestOf(LONG), digestOf(LONG)])
})

test('bodies stream both ways, and a caller that leaves is not waited for', async () => {
  let closed: Promise<unknown>
  const origin = await listening(() => (request, response) => {
    closed = once(response, 'close')
    request.pipe(response)
  })
  const { url } = await proxyTo(origin, { agent: 'worker' })
  const request = http.request(`${url}/notes/1`, { method: 'POST' }).on('error', () => {})
  request.write('one')
  const [response] = await once(request, 'response')
  expect(String(await once(response, 'data'))).toBe('one')
  request.write('two')
  expect(String(await once(response, 'data'))).toBe('two')
  request.destroy()
  await closed
})

test("the API's answer passes as it is, but a redirect leads back through the guard", async () => {
  const { origin } = await recordingApi((_, response) =>
    response.writeHead(302, { location: '/v1/notes/2', 'set-cookie': ['a=1', 'b=2'] }).end('moved'),
  )
  const { url, call } = await proxyTo(origin)
  const response = await call('/notes/1')
  const { status, headers } = response
  expect([status, headers.get('location'), headers.getSetCookie(), await response.text()]).toEqual([
    302,
    `${url}/notes/2`,
    ['a=1', 'b=2'],
    'moved',
  ])
})

test('an API that hangs up is a 502', async () => {
  const { origin } = await recordingApi((request) => request.socket.destroy())
  expect(await outcomeOf(await (await proxyTo(origin)).call('/notes/1'))).toBe('502 server_failed')
})

test("--agent serves a local worker, but not a web page, nor a bad presentation's sender", async () => {
  const { origin, seen } = await recordingApi()
  const { url } = await proxyTo(origin, { agent: 'worker' })
  expect([await send(url, '/notes'), await send(url, '/notes', { method: 'DELETE' })]).toEqual([
    '200',
    '403 not_granted',
  ])
  for (const headers of [
    { origin: 'https://page.example' },
    { host: 'page.example' },
    { 'sec-fetch-site': 'cross-site' },
  ]) {
    expect(await send(url, '/notes', { headers })).toBe('403 wrong_origin')
  }
  expect(await send(url, '/notes', { headers: { authorization: 'Capchain nonsense' } })).toBe('403 malformed')
  expect(seen).toMatchObject([{ headers: { 'capchain-agent': 'worker' } }])
})

test('--sign takes the calls of a worker on another machine to the guard, which spends its budget', async () => {
  const { origin, seen } = await recordingApi()
  const [far, near] = [await proxyTo(origin), project()]
  await far.mint('remote', { role: 'worker', maxUses: 3 })
  const { credential } = await far.json(['token', 'export', '--agent', 'remote', '--credential'])
  await near.run(['token', 'import', credential])
  const { url } = await httpCommand(near, ['--url', far.url, '--agent', 'remote', '--sign'])
  const put = (body) => send(url, '/notes/1?a=b', { method: 'PUT', body })
  expect(await send(url, '/admin/keys')).toBe('403 denied_by_rule')
  expect([await put(), await put('short'), await put(LONG), await put()]).toEqual([
    '200',
    '200',
    '200',
    '403 budget_spent',
  ])
  expect(seen.map(({ body }) => digestOf(body))).toEqual(['', 'short', LONG].map(digestOf))
})

test.each([
  [['--listen', '0.0.0.0:0', '--agent', 'worker'], 'loopback only'],
  [['--listen', '0.0.0.0:0'], 'give --audience'],
  [['--listen', '0', '--sign'], '--sign needs --agent'],
  [['--listen', '0', '--agent', 'nobody'], 'There is no agent nobody'],
  [['--listen', '0', '--audience', 'api'], '--audience is the origin'],
  [['--listen', '0', '--url', 'http://me:secret@127.0.0.1:1'], '--url takes no user'],
  [['--listen', '0', '--header', 'Key: $UNSET'], 'not set'],
])('http %j is refused', async (flags, reason) => {
  const { run } = await projectWith({ worker: { allow: [] } })
  const result = await run(['http', '--url', 'http://127.0.0.1:1', ...flags])
  expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(reason) })
})
