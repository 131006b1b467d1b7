// The revocation service: how fast a revocation spreads, and what a long list costs. All on loopback.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import net from 'node:net'
import path from 'node:path'
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises'
import { signRevocation } from '../../../dist/lib/core/format/signed-revocation.js'
import { generateKey, issue, Verifier } from '../../../dist/lib/core/index.js'
import { followRevocations } from '../../../dist/lib/guard/revocations.js'
import { timeCalls, timeProcess } from '../sample.mjs'
import { fill, serve, startServer } from '../subjects/service.mjs'
import { createWorkspace, succeeded } from '../subjects/workspace.mjs'

const MILLION = 1_000_000
const SUBSCRIBERS = 500
const REVOCATIONS = 20
const READ = { scope: 'read', resource: 'memory:notes' }
const root = generateKey()

async function leafAtDepth3() {
  const terms = (agent) => ({ agent, allow: ['read memory:*'] })
  return (await (await issue(root, terms('lead'))).delegate(terms('manager'))).delegate(terms('coder'))
}

async function subscriber({ url, publisher }) {
  const revocations = await followRevocations(url, { publisher })
  const verifier = new Verifier({ trust: [root.publicKey], revocations })
  return { revocations, code: ({ credential }) => verifier.check(credential, READ).code }
}

/** The subscribers share one thread here, so the last waits for all the others' work. */
async function spread() {
  const service = await serve(root)
  const subscribers = []
  while (subscribers.length < SUBSCRIBERS) subscribers.push(await subscriber(service))
  const metrics = async () => (await fetch(`${service.url}/metrics`)).text()
  while (!(await metrics()).includes(`capchain_watchers ${SUBSCRIBERS}`)) await sleep(100)

  async function delaysOfOne() {
    const victim = await leafAtDepth3()
    for (const { code } of subscribers) assert.equal(code(victim), 'allowed')
    const body = JSON.stringify({ statement: await signRevocation(root, { token: victim.token }) })
    // From the request and not its answer, which this thread could be slow to notice.
    const start = performance.now()
    const answer = fetch(`${service.url}/v1/revocations`, { method: 'POST', body })
    const delays = []
    for (let waiting = subscribers; waiting.length > 0; await turn()) {
      assert.ok(performance.now() - start < 10_000)
      waiting = waiting.filter(({ revocations, code }) => {
        if (!revocations.hasLink(victim.id)) return true
        assert.equal(code(victim), 'revoked')
        delays.push(performance.now() - start)
        return false
      })
    }
    assert.deepEqual(await (await answer).json(), { added: true })
    return delays
  }

  return async () => {
    const delays = []
    for (let count = 0; count < REVOCATIONS; count++) delays.push(...(await delaysOfOne()))
    return delays.sort((a, b) => a - b)[Math.floor(0.99 * delays.length)]
  }
}

async function subscriberWith(entries) {
  const service = await serve(root, entries)
  const { revocations, code } = await subscriber(service)
  assert.equal(revocations.seen.sequence, entries)
  if (entries > 0) assert.ok(revocations.hasLink(service.last))
  return code
}

const check = (entries) => async () => {
  const code = await subscriberWith(entries)
  const holders = await Promise.all(Array.from({ length: 100 }, leafAtDepth3))
  const batch = Array(10)
    .fill(holders.map(({ credential }) => ({ credential })))
    .flat()
  return timeCalls(
    () => batch,
    (holder) => code(holder) === 'allowed',
  )
}

async function residentMegabytes() {
  for (let count = 0; count < 3; count++) await sleep(500).then(() => globalThis.gc())
  return process.memoryUsage.rss() / 1e6
}

async function memory() {
  await subscriberWith(0)
  const before = await residentMegabytes()
  await subscriberWith(MILLION)
  const after = await residentMegabytes()
  return () => after - before
}

const hook = (entries) => () => {
  const { root: folder, env, call, run } = createWorkspace()
  fill(folder, env.CAPCHAIN_HOME, entries)
  const writing = (file) => call('Write', { file_path: path.join(folder, file), content: '' })
  assert.equal(writing('src/index.ts').status, 2)
  assert.equal(JSON.parse(succeeded(run(['revocations', 'list', '--json']))).more, entries > 0)
  return timeProcess(() => writing('src/cart/index.ts'))
}

/** Plain sockets, so that the client costs little beside the server. In µs a request. */
async function load(url, status, headers) {
  const { port, pathname } = new URL(url)
  const request = `GET ${pathname} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`
  const sockets = Array.from({ length: 16 }, () => net.connect(port, '127.0.0.1'))
  const each = 250
  async function drive(socket) {
    for (let count = 0; count < each; count++) {
      socket.write(request)
      const [answer] = await once(socket, 'data')
      assert.equal(answer.toString('latin1', 9, 12), String(status))
    }
  }
  return async () => {
    const start = performance.now()
    await Promise.all(sockets.map(drive))
    return (1000 * (performance.now() - start)) / (each * sockets.length)
  }
}

const BARE_SERVER = `
  const [status, body] = [Number(process.argv[1]), 'x'.repeat(5000)]
  const server = require('node:http').createServer((_, response) => {
    response.statusCode = status
    response.end(status === 200 ? body : undefined)
  })
  server.listen(0, '127.0.0.1', () => console.log(server.address().port))`

function unchangedList(name, status) {
  async function capchain() {
    const url = `${(await serve(root, 100)).url}/v1/revocations`
    const etag = (await fetch(url)).headers.get('etag')
    return load(url, status, status === 304 ? `If-None-Match: ${etag}\r\n` : '')
  }
  const bare = async () => load(`http://127.0.0.1:${await startServer(['-e', BARE_SERVER, status])}/`, status, '')
  const goals = [{ peer: 'bare', within: 2 }]
  return { name: `Service: an unchanged list, ${name}`, unit: 'µs', contenders: { capchain, bare }, goals, rounds: 15 }
}

const withMillion = (name, unit, contender) => ({
  name: `Service: ${name}, with a million entries`,
  unit,
  contenders: { empty: contender(0), capchain: contender(MILLION) },
  goals: [{ peer: 'empty', within: 1.2 }],
})

export const rows = [
  {
    name: `Service: from revoking to refusal at ${SUBSCRIBERS} subscribers, p99`,
    unit: 'ms',
    contenders: { capchain: spread },
    goals: [{ atMost: 250 }],
    rounds: 3,
  },
  withMillion('a repeated check', 'µs', check),
  withMillion('a hook process', 'ms', hook),
  {
    name: "Service: a resident verifier's extra memory, with a million entries",
    unit: 'MB',
    contenders: { capchain: memory },
    nodeFlags: { capchain: ['--expose-gc'] },
    goals: [{ atMost: 100 }],
    rounds: 1,
  },
  unchangedList('by its ETag', 304),
  unchangedList('of 100 entries, in full', 200),
]
