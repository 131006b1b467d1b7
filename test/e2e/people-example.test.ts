// Runs examples/people as its README says, with a real provider, nginx and PostgreSQL.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import { pipeline } from 'node:stream'
import { expect, onTestFinished, test } from 'vitest'
import { httpCommand, recordingApi, send } from '../support/http.js'
import { browse, identityProvider } from '../support/identity-provider.js'
import { start } from '../support/mcp.js'
import { emptyProject, project } from '../support/project.js'
import { eventually, serveCommand } from '../support/service.js'
import { freePort, startPostgres } from './support/postgres.js'
import { startNginx } from './support/proxies.js'

const EXAMPLE = path.resolve(import.meta.dirname, '../../examples/people')
const AT_ONCE = 20
const filled = (file, addresses) =>
  Object.entries(addresses).reduce(
    (text, pair) => text.replaceAll(...pair),
    fs.readFileSync(`${EXAMPLE}/${file}`, 'utf8'),
  )

/** A wire to a port, that keeps every byte which comes back. */
async function tapTo(port) {
  const parts = []
  const server = net.createServer((near) => {
    const far = net.connect(port, '127.0.0.1').on('data', (part) => parts.push(part))
    pipeline(near, far, near, () => {})
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { origin: `http://127.0.0.1:${server.address().port}`, answers: () => String(Buffer.concat(parts)) }
}

test('a person, a Python worker, nginx and two replicas', { timeout: 300_000 }, async () => {
  const postgres = await startPostgres()
  onTestFinished(() => postgres.remove())
  const [CAPCHAIN_DATABASE, API_KEY] = [await postgres.newDatabase(), randomUUID()]
  const [provider, port, laptop, server] = [await identityProvider(), await freePort(), emptyProject(), emptyProject()]
  const { origin: gateway, answers } = await tapTo(port)

  // The API keeps calls 41 to 60 waiting, so that all of the worker's threads are in mid-call when a replica dies.
  let release
  const killed = new Promise((resolve) => (release = resolve))
  const api = await recordingApi(async (_, response) => {
    if (api.seen.length > 40) await killed
    response.end('ok')
  })

  server.write(
    '.capchain/policy.yaml',
    filled('policy.yaml', { 'https://id.example.com': provider.issuer, 'https://api.example.com': api.origin }),
  )
  const service = await serveCommand({ ...server, env: { ...server.env, CAPCHAIN_DATABASE } })
  const flags = ['--url', api.origin, '--audience', gateway, '--header', 'Authorization: Bearer $API_KEY']
  async function startReplica(home = project(), listen = []) {
    await home.run(['key', 'trust', `${server.root}/.capchain/trust.json`, '--purpose', 'root'])
    return { home, ...(await httpCommand(home, [...flags, ...listen], { CAPCHAIN_DATABASE, API_KEY })) }
  }
  const replicas = await Promise.all([startReplica(), startReplica()])
  const [first, second] = replicas.map(({ url }) => new URL(url).host)
  // nginx logs what it carries, as someone who wanted to replay it would.
  const log = `${laptop.base}/nginx.log`
  const logging = `log_format tap escape=json '["$status","$http_authorization","$http_content_digest","$request_body"]';`
  await startNginx(
    port,
    logging +
      filled('nginx.conf', {
        '127.0.0.1:8081': first,
        '127.0.0.1:8082': second,
        '127.0.0.1:8080;': `127.0.0.1:${port}; access_log ${log} tap;`,
      }),
  )
  const carried = () =>
    fs
      .readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  const replay = (origin, [, authorization, digest, body]) =>
    send(origin, '/v1/orders', { method: 'POST', headers: { authorization, 'content-digest': digest }, body })
  const audit = (...args) =>
    server.json(['audit', 'search', '--person', 'ada', ...args, '--database', CAPCHAIN_DATABASE])

  async function coordinate(budget, calls) {
    const addresses = { ISSUER: provider.issuer, SERVICE: service.url, GATEWAY: gateway, API: api.origin }
    const running = start(laptop, [process.execPath, `${EXAMPLE}/coordinator.mjs`, budget, calls], addresses)
    const line = async () => (await running.line()) ?? expect.unreachable(running.stderr())
    await fetch(await browse(/http\S+/.exec(await line())[0], 'ada'))
    return async () => JSON.parse(await line())
  }

  // A budget of 100, and 400 calls.
  const firstTally = await coordinate('100', '400')
  await eventually(() => api.seen.length, 120_000).toBe(40 + AT_ONCE)
  await replicas[0].stop('SIGKILL')
  release()
  const { placed, 'HTTP 502': lost, ...refused } = await firstTally()
  expect(lost).toBeGreaterThan(0)
  expect([api.seen.length, placed + lost, refused]).toEqual([100, 100, { budget_spent: 300 }])
  expect(await audit('--decision', 'allow', '--limit', '999')).toHaveLength(100)
  expect(await audit('--decision', 'deny', '--limit', '999')).toHaveLength(300)

  // A second worker has budget to spare, so only its nonces stand in a replay's way, even at a replica that never saw them.
  const secondTally = await coordinate('100000', '20000')
  await eventually(() => carried().length, 120_000).toBeGreaterThan(420)
  const captured = carried().slice(400, 420)
  const restarted = await startReplica(replicas[0].home, ['--listen', first])
  const replays = [gateway, restarted.url, replicas[1].url].flatMap((origin) =>
    captured.map((call) => replay(origin, call)),
  )
  expect(captured.map(([status]) => status)).toEqual(Array(20).fill('200'))
  expect(await Promise.all(replays)).toEqual(Array(60).fill('403 replayed'))

  // It is still at work when its person is revoked.
  const { auditKey } = await server.json(['revoke', '--person', 'ada'])
  expect(await secondTally()).toMatchObject({ revoked: expect.any(Number), 'not tried': expect.any(Number) })
  const [revocation, [lastAllowed]] = [
    await server.json(['audit', 'show', auditKey]),
    await audit('--decision', 'allow', '--limit', '1'),
  ]
  expect(lastAllowed.time - revocation.time).toBeLessThan(1000)

  // Every call reached the API with its key and the person, and no byte that went back towards the worker had the key.
  const told = api.seen.map(({ headers }) =>
    [headers.authorization, headers['capchain-person'], headers['capchain-agent']].join(),
  )
  expect([...new Set(told)]).toEqual([`Bearer ${API_KEY},ada,worker`])
  expect(answers()).toContain('budget_spent')
  expect(answers()).not.toContain(API_KEY)
})
