// Every kind of guard, as replicas of one another on a real PostgreSQL.
import { spawnSync } from 'node:child_process'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { generateKey, issue, signPersonRevocation, toJwks } from '../../packages/core/index.js'
import { Guard } from '../../packages/guard/index.js'
import { guardRequests, signedFetch } from '../../packages/hosts/http/index.js'
import { signRequest } from '../../packages/hosts/mcp/index.js'
import { httpCommand, outcomeOf, recordingApi, send, signed } from '../support/http.js'
import { identityProvider, policyFor } from '../support/identity-provider.js'
import { listening, NOTES } from '../support/mcp.js'
import { project } from '../support/project.js'
import { eventually, service } from '../support/service.js'
import { freePort, startPgBouncer, startPostgres } from './support/postgres.js'
import { startNginx } from './support/proxies.js'

let postgres: Awaited<ReturnType<typeof startPostgres>>
beforeAll(async () => {
  postgres = await startPostgres()
})
afterAll(() => postgres.remove())

const root = generateKey()
const trust = [{ key: root.publicKey, purpose: 'root' }]
const worker = (terms) => issue(root, { agent: 'worker', allow: ['read,write url:*', 'execute tool:*'], ...terms })
const tally = (outcomes) =>
  Object.fromEntries([...new Set(outcomes)].map((one) => [one, outcomes.filter((each) => each === one).length]))
const sql = (database, query) => spawnSync('psql', ['-XAtc', query, database], { encoding: 'utf8' }).stdout.trim()

async function replica() {
  const p = project()
  await p.run(['key', 'trust', p.write(`${p.base}/roots.json`, JSON.stringify(toJwks(trust))), '--purpose', 'root'])
  return p
}

/** Two proxies, each in a project of its own. */
async function gateways(database, audience) {
  const [api, homes] = [await recordingApi(), [await replica(), await replica()]]
  const args = ['--url', api.origin, '--audience', audience]
  return {
    api,
    homes,
    proxies: await Promise.all(homes.map((home) => httpCommand(home, args, { CAPCHAIN_DATABASE: database }))),
  }
}

test('behind nginx and PgBouncer, a budget of 100 admits 100 of 400 racing calls, though a replica is killed', async () => {
  const [database, port] = [await postgres.newDatabase(), await freePort()]
  const origin = `http://127.0.0.1:${port}`
  const { api, proxies } = await gateways(await startPgBouncer(database), origin)
  const servers = proxies.map(({ url }) => `server ${new URL(url).host};`).join(' ')
  await startNginx(
    port,
    `upstream guards { ${servers} } server { listen 127.0.0.1:${port}; location / { proxy_pass http://guards; } }`,
  )
  const call = signedFetch(await worker({ maxUses: 100 }))
  const race = (count) => Promise.all(Array.from({ length: count }, () => call(`${origin}/notes`).then(outcomeOf)))
  const early = await race(60)
  await proxies[0].stop('SIGKILL')
  const late = [...(await race(170)), ...(await race(170))]
  expect(tally([...early, ...late])).toEqual({ 200: 100, '403 budget_spent': 300 })
  expect([api.seen.length, sql(database, 'SELECT count(*) FROM capchain_audit')]).toEqual([100, '400'])
})

test('a replica that is killed in the middle of calls overspends nothing, and leaves the log whole', async () => {
  const [database, origin] = [await postgres.newDatabase(), 'https://gateway.example']
  const { api, homes, proxies } = await gateways(database, origin)
  const holder = await worker({ maxUses: 100 })
  const get = async ({ url }) =>
    send(url, '/notes', { headers: await signed(holder, 'GET', `${origin}/notes`) }).catch(() => 'lost')
  const racing = Array.from({ length: 200 }, (_, index) => get(proxies[index % 2]))
  await Promise.race(racing)
  await proxies[0].stop('SIGKILL')
  await Promise.all([...racing, ...Array.from({ length: 101 }, () => get(proxies[1]))])
  const audit = (...args) => homes[1].json(['audit', ...args, '--database', database])
  expect(await audit('search', '--decision', 'allow', '--limit', '999')).toHaveLength(100)
  expect(api.seen.length).toBeLessThanOrEqual(100)

  const keys = homes[1].write(
    `${homes[1].base}/other.json`,
    (await homes[0].run(['key', 'export', '--purpose', 'audit'])).stdout,
  )
  await homes[1].run(['key', 'trust', keys, '--purpose', 'audit'])
  expect(await audit('verify')).toMatchObject({
    intact: true,
    entries: Number(sql(database, 'SELECT count(*) FROM capchain_audit')),
  })
  const [{ key }] = await audit('search', '--limit', '1')
  expect(await audit('show', key)).toMatchObject({ key, code: 'budget_spent', agent: 'worker' })
  const file = `${homes[1].base}/audit.jsonl`
  await homes[1].run(['audit', 'export', '--output', file, '--database', database])
  expect(await homes[1].json(['audit', 'verify', file])).toMatchObject({ intact: true })
  sql(database, "UPDATE capchain_audit SET entry = replace(entry, 'worker', 'other') WHERE sequence = 7")
  expect((await audit('verify')).fault).toMatchObject({ kind: 'changed', sequence: 7 })
})

test('the proxy, the middleware and the service share nonces, budgets and revocations', async () => {
  const [database, origin] = [await postgres.newDatabase(), 'https://gateway.example']
  const { proxies } = await gateways(database, origin)
  const api = await service({ trust, database })
  const guard = Guard.temporary({ trust, database })
  onTestFinished(() => guard.close())
  const admit = guardRequests({ guard, origin })
  const original = { 'x-forwarded-method': 'GET', 'x-forwarded-uri': '/notes' }
  const doors = [
    ...proxies.map(
      ({ url }) =>
        (headers) =>
          send(url, '/notes', { headers }),
    ),
    (headers) =>
      admit(new Request(`${origin}/notes`, { headers })).then((answer) => (answer.agent ? '200' : outcomeOf(answer))),
    (headers) => send(api.url, `/v1/forward-auth?origin=${origin}`, { headers: { ...headers, ...original } }),
  ]
  const holder = await worker({ maxUses: 4 })
  const headersOf = (signing) => signed(signing, 'GET', `${origin}/notes`)
  const once = await headersOf(holder)
  expect(tally(await Promise.all([...doors, ...doors].map((ask) => ask(once))))).toEqual({ 200: 1, '403 replayed': 7 })
  const atEach = async (signing) => tally(await Promise.all(doors.map(async (ask) => ask(await headersOf(signing)))))
  expect(await atEach(holder)).toEqual({ 200: 3, '403 budget_spent': 1 })
  const other = await worker()
  await api.revoke(root, other)
  expect(await atEach(other)).toEqual({ '403 revoked': 4 })
})

test("replicas with roots of their own take an ID token once, and share a person's budget and revocation", async () => {
  const [database, provider] = [await postgres.newDatabase(), await identityProvider()]
  const guards = [1, 2].map(() => Guard.temporary({ policy: policyFor(provider, { max_uses: 3 }), database }))
  onTestFinished(() => void guards.map((guard) => guard.close()))
  const exchange = (guard, idToken) =>
    guard.exchange(idToken).then(
      () => 'allowed',
      ({ code }) => code,
    )
  const once = await provider.signIn('ada')
  expect(tally(await Promise.all(guards.map((guard) => exchange(guard, once))))).toEqual({ allowed: 1, replayed: 1 })
  const agents = await Promise.all(guards.map(async (guard) => guard.exchange(await provider.signIn('ada'))))
  const reads = (all) => Promise.all(all.map(async (agent) => (await agent.access('read', 'memory:notes')).code))
  expect(tally(await reads([...agents, ...agents]))).toEqual({ allowed: 3, budget_spent: 1 })
  const [unused, api] = [await provider.signIn('ada'), await service({ trust, database })]
  await api.submit(await signPersonRevocation(root, provider.person('ada')))
  expect([await exchange(guards[0], unused), ...(await reads(agents))]).toEqual(Array(3).fill('revoked'))
})

test("a replica refuses another's token for a role or an issuer that its own policy no longer has", async () => {
  const [database, provider] = [await postgres.newDatabase(), await identityProvider()]
  const {
    people: [entry],
    ...rest
  } = policyFor(provider)
  using issuing = Guard.temporary({ policy: policyFor(provider) })
  const { credential: proof } = await (await issuing.exchange(await provider.signIn('ada'))).holder()
  const edits = [[entry], [{ ...entry, roles: entry.roles.slice(1) }], [{ ...entry, issuer: 'https://id.example' }], []]
  const codes = []
  for (const people of edits) {
    using guard = Guard.temporary({ policy: { ...rest, people }, trust: issuing.trust, database })
    codes.push((await guard.check({ caller: { proof }, tool: 'any' })).code)
  }
  expect(codes).toEqual(['allowed', 'expired', 'expired', 'allowed'])
})

test('a one-use token runs once on two MCP guards', async () => {
  const flags = ['--name', 'notes', '--database', await postgres.newDatabase()]
  const urls = await Promise.all([1, 2].map(async () => listening(await replica(), flags, NOTES)))
  const holder = await worker({ maxUses: 1 })
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  }
  async function call(url) {
    const request = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'seen', _meta } }
    const body = JSON.stringify(await signRequest(request, { holder, audience: 'notes' }))
    const { result } = await (
      await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
    ).json()
    return result._meta?.['capchain/decision']?.code ?? 'allowed'
  }
  expect(tally(await Promise.all(urls.map(call)))).toEqual({ allowed: 1, budget_spent: 1 })
})

test('a replica refuses while the database is down or takes no writes, and recovers', async () => {
  const [database, origin] = [await postgres.newDatabase(), 'https://gateway.example']
  const { api, proxies } = await gateways(database, origin)
  const [{ url }, checker, holder] = [proxies[0], await service({ trust, database }), await worker()]
  const state = async () => [
    await send(url, '/notes', { headers: await signed(holder, 'GET', `${origin}/notes`) }),
    await send(url, '/.capchain/healthz'),
    await send(checker.url, '/healthz'),
  ]
  const failing = Array(3).fill('503 internal_error')
  await postgres.crash()
  expect(await state()).toEqual(failing)
  await postgres.start()
  // As on a full disk, reads go on and new rows fail.
  sql(database, 'ALTER TABLE capchain_accounts ADD CONSTRAINT full_disk CHECK (false) NOT VALID')
  expect([await state(), api.seen]).toEqual([failing, []])
  sql(database, 'ALTER TABLE capchain_accounts DROP CONSTRAINT full_disk')
  await eventually(state).toEqual(['200', '200', '200'])
})
