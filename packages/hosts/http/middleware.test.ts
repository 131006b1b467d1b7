import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import http2 from 'node:http2'
import path from 'node:path'
import { Readable } from 'node:stream'
import { getRequestListener } from '@hono/node-server'
import express from 'express'
import Fastify from 'fastify'
import { Hono } from 'hono'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { listening, outcomeOf, send, signed } from '../../../test/support/http.js'
import { MemoryLedger, RevocationSet } from '../../core/index.js'
import { Guard } from '../../guard/index.js'
import { expressGuard, fastifyGuard, guardRequests, honoGuard, signedFetch } from './index.js'

/** Each answers under /api with the caller and the JSON body, through the framework's own parser. */
const FRAMEWORKS = {
  Hono(options, handle) {
    const app = new Hono().use(honoGuard(options))
    app.all('/api/*', async (c) => c.json(handle(c.get('caller'), await c.req.json().catch(() => undefined))))
    return getRequestListener(app.fetch, { overrideGlobalObjects: false })
  },
  Express: (options, handle) =>
    express().use('/api', expressGuard(options), express.json({ limit: '4mb' }), ({ caller, body }, response) =>
      response.json(handle(caller, body)),
    ),
  async Fastify(options, handle) {
    const app = Fastify({ bodyLimit: 2 ** 22 }).addHook('onRequest', fastifyGuard(options))
    await app.all('/api/*', async ({ caller, body }) => handle(caller, body)).ready()
    return app.routing
  },
}
const DECIDERS = {
  guard: (guard) => ({ guard }),
  keys: (guard) => ({ trust: guard.trust, revocations: new RevocationSet(), ledger: new MemoryLedger() }),
}
const JSON_TYPE = { 'content-type': 'application/json' }

function temporaryGuard() {
  const guard = Guard.temporary({ policy: { roles: { main: { allow: [] } } } })
  onTestFinished(() => guard.close())
  return guard
}

describe.each(Object.keys(FRAMEWORKS).flatMap((name) => Object.keys(DECIDERS).map((by) => [name, by])))(
  '%s, with %s',
  (name, by) => {
    async function setUp(terms = {}) {
      const [guard, handled] = [temporaryGuard(), []]
      const handle = (caller, body) => handled.push(body) && { caller, body }
      const origin = await listening((origin) =>
        FRAMEWORKS[name]({ origin, maxBodyBytes: 2 ** 21, ...DECIDERS[by](guard) }, handle),
      )
      const lead = await guard.spawn({ agent: 'lead', task: 'T-7', allow: [`read,write url:${origin}`] })
      const allow = [`read url:${origin}/api/**`, `write url:${origin}/api/notes/*`]
      const holder = await (
        await lead.spawn({ agent: 'worker', allow, deny: [`read url:${origin}/api/admin/**`], ...terms })
      ).holder()
      return { origin, holder, handled, call: (path, init) => signedFetch(holder)(origin + path, init) }
    }

    test('the handler learns who calls, and can still read the body', async () => {
      const { call, holder } = await setUp()
      const caller = { agent: 'worker', lineage: ['lead', 'worker'], task: 'T-7', link: holder.id }
      for (const path of ['/api/notes?', "/api/é x?q=a b&r='ü'#top"])
        expect(await (await call(path)).json()).toEqual({ caller })
      for (const body of [{ text: 'é' }, { text: 'x'.repeat(1_500_000) }]) {
        const response = await call('/api/notes/1', { method: 'PUT', headers: JSON_TYPE, body: JSON.stringify(body) })
        expect(await response.json()).toEqual({ caller, body })
      }
      const stream = new Blob(['{"in":', '"parts"}']).stream()
      const streamed = await call('/api/notes/1', { method: 'POST', headers: JSON_TYPE, body: stream, duplex: 'half' })
      expect((await streamed.json()).body).toEqual({ in: 'parts' })
    })

    test('rules and budgets hold', async () => {
      const { call, handled } = await setUp({ maxUses: 1 })
      const outcomes = []
      for (const [path, method] of [
        ['/api/users', 'DELETE'],
        ['/api/users?_method=DELETE'],
        ['/api/ADMIN/keys'],
        ['/api/users'],
        ['/api/users'],
      ]) {
        outcomes.push(await outcomeOf(await call(path, { method })))
      }
      expect(outcomes).toEqual(['403 not_granted', '403 not_granted', '403 denied_by_rule', '200', '403 budget_spent'])
      expect(handled).toHaveLength(1)
    })

    test('a presentation holds once, for its method, URL and body', async () => {
      const { origin, holder, handled } = await setUp()
      const [path, body] = ['/api/notes/1?draft=1', '{"a":1}']
      const good = {
        method: 'PUT',
        body,
        headers: { ...JSON_TYPE, ...(await signed(holder, 'PUT', origin + path, body)) },
      }
      const elsewhere = { host: 'other.example', ...(await signed(holder, 'PUT', `http://other.example${path}`, body)) }
      for (const change of [
        { method: 'POST' },
        { body: '{"a":2}' },
        { body: '' },
        { path: '/api/notes/1' },
        { headers: elsewhere },
      ]) {
        expect(await send(origin, path, { ...good, ...change })).toBe('403 bad_proof')
      }
      const chunked = { ...good, headers: { ...good.headers, 'transfer-encoding': 'chunked' } }
      expect([await send(origin, path, chunked), await send(origin, path, good)]).toEqual(['200', '403 replayed'])
      expect(handled).toEqual([{ a: 1 }])
    })

    test('what cannot be checked does not reach the handler', async () => {
      const { origin, holder, handled, call } = await setUp()
      const bare = await fetch(`${origin}/api/notes`)
      expect([bare.headers.get('www-authenticate'), await outcomeOf(bare)]).toEqual(['Capchain', '401 bad_proof'])
      for (const text of [holder.token, holder.credential]) {
        expect(await send(origin, '/api/notes', { headers: { authorization: `Capchain ${text}` } })).toBe(
          '403 bad_proof',
        )
      }
      for (const name of ['x-http-method-override', 'X_HTTP_Method-Override']) {
        expect(await outcomeOf(await call('/api/notes', { headers: { [name]: 'PUT' } }))).toBe('403 malformed')
      }
      const headers = await signed(holder, 'PUT', `${origin}/api/notes/1`)
      const body = Buffer.alloc(2 ** 21 + 1)
      expect(
        await send(origin, '/api/notes/1', {
          method: 'PUT',
          body,
          headers: { ...headers, 'transfer-encoding': 'chunked' },
        }),
      ).toBe('413 too_large')
      expect(handled).toEqual([])
    })
  },
)

describe('a body is bound to the signature, however it arrives', () => {
  const origin = 'https://api.example.com'
  const fastify = (options, settings) =>
    Fastify(settings)
      .addHook('onRequest', fastifyGuard(options))
      .post('/', async ({ body }) => `got ${body}`)
  const hono = (options) =>
    getRequestListener(
      new Hono().use(honoGuard(options)).post('/', async (c) => c.text(`got ${await c.req.text()}`)).fetch,
      { overrideGlobalObjects: false },
    )
  const plain = (options) => (request, response) =>
    expressGuard(options)(request, response, async () => response.end(`got ${(await request.toArray()).join('')}`))

  async function overHttp2(handler) {
    const server = http2.createServer(handler)
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const client = http2.connect(`http://127.0.0.1:${server.address().port}`)
    onTestFinished(() => void server.close(client.destroy()))
    return async (headers, body) => {
      const stream = client.request({ ':method': 'POST', ':path': '/', ...headers }).end(body)
      return (await stream.toArray()).join('')
    }
  }
  async function overHttp1(handler) {
    const url = await listening(() => handler)
    return async (headers, body) => {
      const request = http.request(url, { method: 'POST', headers: { ...headers, 'transfer-encoding': 'chunked' } })
      const [response] = await once(request.end(body), 'response')
      return (await response.toArray()).join('')
    }
  }
  const injected = (app, wrap) => async (headers, body) =>
    (await app.inject({ method: 'POST', url: '/', headers, body: wrap(body) })).body

  test.each([
    ['Fastify over HTTP/2', async (options) => overHttp2((await fastify(options, { http2: true }).ready()).routing)],
    ['Hono over HTTP/2', (options) => overHttp2(hono(options))],
    ["Node's own HTTP/2", (options) => overHttp2(plain(options))],
    ['Fastify, in chunks', async (options) => overHttp1((await fastify(options).ready()).routing)],
    ["Fastify's inject", (options) => injected(fastify(options), String)],
    ["Fastify's inject, of a stream", (options) => injected(fastify(options), (body) => Readable.from([body]))],
  ])('%s', async (_, connect) => {
    const [guard, warn] = [temporaryGuard(), vi.spyOn(process, 'emitWarning')]
    onTestFinished(() => warn.mockRestore())
    const holder = await (await guard.spawn({ agent: 'worker', allow: ['write url:*'] })).holder()
    const post = await connect({ guard, origin })
    const answer = async (meant, sent) =>
      post({ 'content-type': 'text/plain', ...(await signed(holder, 'POST', `${origin}/`, meant || undefined)) }, sent)
    expect(await answer('', 'forged')).toContain('bad_proof')
    expect(await answer('meant', 'forged')).toContain('bad_proof')
    for (const body of ['', 'meant', 'x'.repeat(300_000)]) expect(await answer(body, body)).toBe(`got ${body}`)
    expect(await post({}, 'unsigned')).toContain('bad_proof')
    expect(warn).not.toHaveBeenCalled()
  })

  test('on a GET, which some run times pass on', async () => {
    const guard = temporaryGuard()
    const holder = await (await guard.spawn({ agent: 'worker', allow: ['read url:*'] })).holder()
    const headers = await signed(holder, 'GET', `${origin}/`)
    const request = new Request(origin, { method: 'POST', headers, body: 'forged' })
    Object.defineProperty(request, 'method', { value: 'GET' })
    expect(await guardRequests({ guard, origin })(request)).toMatchObject({ status: 403 })
  })
})

test('Express, which routes a path as it is written, gets none with dots in it', async () => {
  const guard = temporaryGuard()
  const origin = await listening((origin) => FRAMEWORKS.Express({ guard, origin }, expect.unreachable))
  const holder = await (await guard.spawn({ agent: 'worker', allow: [`read url:${origin}/api/open`] })).holder()
  for (const path of ['/api/admin/../open', '/api/admin/%2E%2e/open', '/api/admin\\..\\open']) {
    expect(await send(origin, path, { headers: await signed(holder, 'GET', `${origin}/api/open`) })).toBe(
      '403 malformed',
    )
  }
})

test('a body parser that comes first is a fault, and the log says so', async () => {
  const [guard, log] = [temporaryGuard(), vi.spyOn(console, 'error').mockReturnValue()]
  onTestFinished(() => log.mockRestore())
  const origin = await listening((origin) =>
    express().use(express.json(), expressGuard({ guard, origin }), expect.unreachable),
  )
  const holder = await (await guard.spawn({ agent: 'worker', allow: ['write url:*'] })).holder()
  const headers = { ...JSON_TYPE, ...(await signed(holder, 'PUT', `${origin}/`)) }
  expect(await send(origin, '/', { method: 'PUT', body: '{}', headers })).toBe('503 internal_error')
  expect(log).toHaveBeenCalledWith(expect.stringContaining('before any body parser'))
})

test('a delegate cannot change the task that the handler sees', async () => {
  const [guard, origin] = [temporaryGuard(), 'https://api.example.com']
  const worker = await (await guard.spawn({ agent: 'worker', task: 'T-7', allow: ['read url:*'] })).holder()
  const posing = await worker.delegate({ agent: 'admin', task: 'T-1', allow: ['read url:*'] })
  const caller = await signedFetch(posing, guardRequests({ guard, origin }))(`${origin}/notes`)
  expect(caller).toMatchObject({ agent: 'admin', lineage: ['worker', 'admin'], task: 'T-7' })
})

test.each([
  [{}, /"origin" is the origin/],
  [{ origin: 'https://api.example.com/v1' }, /with no path/],
  [{ origin: 'https://api.example.com', contxt: {} }, /contxt/],
])('the options %j are refused', (options, cause) => {
  expect(() => guardRequests({ guard: temporaryGuard(), ...options })).toThrow(cause)
})

test('requests that arrive together are judged apart, and each by what stood when it came', async () => {
  const guard = temporaryGuard()
  const origin = 'https://api.example.com'
  const admit = guardRequests({ guard, origin })
  const holderOf = async (agent) => (await guard.spawn({ agent, allow: [`read url:${origin}/${agent}`] })).holder()
  const [a, b] = [await holderOf('a'), await holderOf('b')]
  const request = (holder, target) => signedFetch(holder, (made) => made)(origin + target)
  const requests = [await request(a, '/a'), await request(a, '/b'), await request(b, '/b'), await request(a, '/a')]
  const first = [requests[0], requests[0], requests[1], requests[2]].map((each) => admit(each))
  const outcomes = (await Promise.all(first)).map((each) => each.agent ?? each.status)
  expect(outcomes).toEqual(['a', 403, 403, 'b'])

  const earlier = admit(await request(b, '/b'))
  fs.writeFileSync(path.join(guard.folder, '.capchain/policy.yaml'), `version: 1\ndeny: ["read url:${origin}/a"]\n`)
  expect(await (await admit(requests[3])).json()).toMatchObject({ code: 'denied_by_rule' })
  expect((await earlier).agent).toBe('b')
})
