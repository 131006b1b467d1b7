// Callers with presentations: through the middleware, and at the service's /v1/authorize.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import net from 'node:net'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { generateKeyPair, jwtVerify, SignJWT } from 'jose'
import { generateKey, issue, RevocationSet } from '../../../dist/lib/core/index.js'
import { guardRequests, signedFetch } from '../../../dist/lib/hosts/http/index.js'
import { timeCalls } from '../sample.mjs'
import { bareTable } from '../subjects/bare-table.mjs'
import { serve, startServer } from '../subjects/service.mjs'
import { temporaryFolder, temporaryGuard } from '../subjects/workspace.mjs'

const origin = 'https://api.example.com'
const BATCH = 200
const CLIENTS = 64
const times = (count, make) => Promise.all(Array.from({ length: count }, make))

/** On the default policy, two levels below the top agent. Each call has its nonce on the disk. */
const middleware = (optionsOf) => async () => {
  const guard = temporaryGuard()
  const allow = [`read url:${origin}/notes/**`]
  const lead = await guard.spawn({ agent: 'lead', role: 'main', allow })
  const holder = await (await lead.spawn({ agent: 'coder', role: 'coder', allow })).holder()
  const [admit, sign] = [guardRequests({ ...optionsOf(guard), origin }), signedFetch(holder, (request) => request)]
  assert.equal((await admit(await sign(`${origin}/notes/1`, { method: 'PUT' }))).status, 403)
  return timeCalls(
    () => times(BATCH, () => sign(`${origin}/notes/1`)),
    async (request) => (await admit(request)).agent === 'coder',
    { warmUpCalls: 1000, byWallClock: true },
  )
}

/** The same work as jose's contender does: no policy and no audit log, and the same write. */
function withLedger(guard) {
  const insert = bareTable(path.join(temporaryFolder(), 'ledger.db'), 'FULL')
  const spend = (charges) => charges.find(({ account }) => !insert(account))
  return { trust: guard.workspace.trust(), revocations: new RevocationSet(), ledger: { spend } }
}

async function jose() {
  const { privateKey, publicKey } = await generateKeyPair('EdDSA')
  const insert = bareTable(path.join(temporaryFolder(), 'ledger.db'), 'FULL')
  const sign = () =>
    new SignJWT({})
      .setProtectedHeader({ alg: 'EdDSA' })
      .setJti(crypto.randomUUID())
      .setExpirationTime('1m')
      .sign(privateKey)
  return timeCalls(
    () => times(BATCH, sign),
    async (jwt) => insert((await jwtVerify(jwt, publicKey)).payload.jti),
    { warmUpCalls: 1000, byWallClock: true },
  )
}

const root = generateKey()
const request = { scope: 'read', resource: 'memory:notes' }

/** Plain sockets and requests that are signed beforehand, so that the clients cost little. In µs a request. */
async function load(port) {
  const terms = (agent) => ({ agent, allow: ['read memory:*'] })
  const manager = await (await issue(root, terms('lead'))).delegate(terms('manager'))
  const holders = await times(CLIENTS, (_, index) => manager.delegate(terms(`worker-${index}`)))
  async function post(holder) {
    const body = JSON.stringify({
      presentation: await holder.present({ audience: 'tool', request }),
      audience: 'tool',
      request,
    })
    return `POST /v1/authorize HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`
  }
  async function drive(posts) {
    const socket = net.connect(port, '127.0.0.1')
    for (const text of posts) {
      socket.write(text)
      assert.equal((await once(socket, 'data'))[0].toString('latin1', 9, 12), '200')
    }
    socket.destroy()
  }
  const each = 25
  return async () => {
    const posts = await Promise.all(holders.map((holder) => times(each, () => post(holder))))
    const start = performance.now()
    await Promise.all(posts.map(drive))
    return (1000 * (performance.now() - start)) / (each * CLIENTS)
  }
}

const service = (flags) => async () => load(new URL((await serve(root, 0, ['--rate', '1000000', ...flags])).url).port)
const bare = async () =>
  load(await startServer([fileURLToPath(new URL('../subjects/bare-checker.mjs', import.meta.url))]))
const { BENCH_DATABASE } = process.env

export const rows = [
  ...Object.entries({ 'a ledger': withLedger, 'a guard and its audit log': (guard) => ({ guard }) }).map(
    ([name, optionsOf]) => ({
      name: `HTTP: a repeat caller through the middleware, with ${name}`,
      unit: 'µs',
      contenders: { capchain: middleware(optionsOf), jose },
      goals: [{ peer: 'jose', within: 1.5 }],
      rounds: 10,
    }),
  ),
  {
    name: `HTTP: /v1/authorize with ${CLIENTS} clients`,
    unit: 'µs',
    // BENCH_DATABASE is the URL of an empty PostgreSQL database.
    contenders: {
      capchain: service([]),
      bare,
      ...(BENCH_DATABASE && { PostgreSQL: service(['--database', BENCH_DATABASE]) }),
    },
    goals: [{ peer: 'bare', within: 2 }],
    rounds: 8,
  },
]
