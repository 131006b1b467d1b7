import fs from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { outcome, team, temporaryGuard } from '../../../test/support/team.js'
import { generateKey, Holder, RevocationSet, Verifier } from '../../core/index.js'
import { searchAudit } from '../../store/audit-search.js'
import { Requester, signRevocation } from '../index.js'
import { revokeClaims } from '../revocation/claims.js'
import { signAccessRequest } from './message.js'

const offering = (...rules) => ({ requests: { rules } })
const tables = offering({ allow: ['read table:*'], ttl: '2m' })
const orders = { allow: ['read table:orders'] }
const rich = { manager: { allow: ['read,write table:*', 'read,write file:**'] } }
const agentsOf = (lease) => [...new Set(lease.holder.chain.links.map(({ agent }) => agent))]

describe("by the policy's rules", () => {
  test('gives less, for less time, and says what it cut', async () => {
    const { worker, uses, advance } = await team(tables, rich)
    const lease = await worker.request({ allow: ['read,write table:orders', 'read file:**'], ttl: '1h' })
    expect(lease.granted).toEqual(['read table:orders'])
    expect(lease.cut).toEqual(['write table:orders', expect.stringMatching(/^read file:/), 'ttl 1h'])
    expect(await uses(lease, 'read', 'table:orders')).toBe('allowed')
    expect(await uses(lease, 'read', 'table:users')).toBe('not_granted')
    expect(await uses(lease, 'write', 'table:orders')).toBe('not_granted')
    advance(120)
    expect(await uses(lease, 'read', 'table:orders')).toBe('expired')
  })

  test.each([
    ['task.type == "report"', 'allowed'],
    ['task.type == "other"', 'request_refused'],
    ['agent.role == "lead"', 'allowed'],
    ['agent.level >= 3', 'request_refused'],
    ['agent.missing != 1', 'request_refused'],
    ['resource.sensitivity <= 3', 'allowed'],
    ['resource.sensitivity <= 2', 'request_refused'],
    ['environment.hour >= 0', 'allowed'],
  ])('%s: %s', async (condition, code) => {
    const attributes = { resources: { 'table:orders': { sensitivity: 3 } } }
    const policy = { ...offering({ conditions: [condition], ...orders }), attributes }
    const { worker } = await team(policy, { worker: { role: 'lead', attributes: { level: 2 } } })
    expect(await outcome(worker.request({ ...orders, type: 'report' }))).toBe(code)
  })

  test("a task type that the superior stated wins over the agent's word", async () => {
    const policy = offering({ conditions: ['task.type == "ingest"'], ...orders })
    const { worker } = await team(policy, { worker: { attributes: { 'task.type': 'report' } } })
    expect(await outcome(worker.request({ ...orders, type: 'ingest' }))).toBe('request_refused')
  })

  test('superior_holds follows the claim, and the refusal names it', async () => {
    const policy = offering({ name: 'loading', superior_holds: ['capability:provision'], ...orders })
    const { worker, guard } = await team(policy, { manager: { claims: ['capability:provision'] } })
    await (await worker.request(orders)).release()
    await revokeClaims(guard.workspace, 'manager', ['capability:provision'])
    await expect(worker.request(orders)).rejects.toThrow('not loading, as manager does not hold capability:provision')
  })

  test('with no rules nothing is given, and that is recorded', async () => {
    const { worker, guard } = await team({}, rich)
    expect(await outcome(worker.request(orders))).toBe('request_refused')
    expect(searchAudit(guard.workspace.store.db, { event: 'request' })).toMatchObject([
      { decision: 'deny', agent: 'worker' },
    ])
  })

  test('a wanted pattern reaches no further than the offer, even through a symlink', async () => {
    const { worker, uses, write, file } = await team(
      offering({ allow: ['read file:logs/**', 'read file:data/*/*'] }),
      rich,
    )
    for (const name of ['logs/a.log', 'secret/key', 'data/top', 'data/a/b']) write(name)
    fs.symlinkSync(file('secret'), file('logs/out'))
    const lease = await worker.request({ allow: ['read file:logs/out/**', 'read file:data/**'] })
    for (const name of ['logs/out/key', 'secret/key', 'data/top'])
      expect(await uses(lease, 'read', `file:${name}`)).not.toBe('allowed')
    expect(await uses(lease, 'read', 'file:data/a/b')).toBe('allowed')
    fs.rmSync(file('logs/out'))
    write('.capchain/policies/edit.yaml', 'role: added')
    expect((await worker.access('read', 'file:secret/key')).authorized).toBe(false)
  })

  test("the task that an agent names gives it no other task's rights", async () => {
    const { manager, worker } = await team(offering({ allow: ['write tasks:assigned'] }))
    expect(await outcome(worker.request({ allow: ['write tasks:T-9'], task: 'T-9' }))).toBe('request_refused')
    const bound = await manager.spawn({ agent: 'bound', task: 'T-1' })
    expect((await bound.request({ allow: ['write tasks:assigned'] })).granted).toEqual(['write tasks:T-1'])
    await expect(bound.request({ allow: ['write tasks:T-9'], task: 'T-9' })).rejects.toThrow('works on the task T-1')
  })

  test('denies and revoked claims bind what is asked for', async () => {
    const policy = { ...offering({ allow: ['read,write table:*'] }), deny: ['read table:secrets'] }
    const { worker, uses, guard } = await team(policy, { manager: { deny: ['read table:payroll'] } })
    await revokeClaims(guard.workspace, 'worker', ['resource:table:users'])
    expect(await outcome(worker.request({ allow: ['read table:secrets'] }))).toBe('denied_by_rule')
    expect(await outcome(worker.request({ allow: ['read table:users'] }))).toBe('revoked')
    const lease = await worker.request({ allow: ['read table:*'] })
    const codes = await Promise.all(
      ['secrets', 'payroll', 'users', 'orders'].map((t) => uses(lease, 'read', `table:${t}`)),
    )
    expect(codes).toEqual(['denied_by_rule', 'denied_by_rule', 'revoked', 'allowed'])
  })

  test('a claim that was revoked from a requested token does not come back by asking or renewing', async () => {
    const { worker, guard, uses } = await team(offering({ allow: ['read,write table:*'] }))
    const lease = await worker.request({ allow: ['read,write table:orders'] })
    await guard.answer(await signRevocation(lease.holder.signer, { token: lease.holder.token, claim: 'scope:write' }))
    await lease.renew()
    for (const each of [lease, await worker.request({ allow: ['read,write table:*'] })]) {
      expect([await uses(each, 'read', 'table:orders'), await uses(each, 'write', 'table:orders')]).toEqual([
        'allowed',
        'revoked',
      ])
    }
  })

  test("a token never outlives the agent's own, and cannot be used to ask for more", async () => {
    const { worker, guard, clock, advance } = await team(tables, { ...rich, worker: { ttl: 30 } })
    const lease = await worker.request(orders)
    expect(lease.holder.expires).toEqual((await worker.holder()).expires)
    const onLease = new Requester(lease.holder, (message) => guard.answer(message), { clock })
    expect(await outcome(onLease.request(orders))).toBe('request_refused')
    advance(30)
    expect(await outcome(worker.request(orders))).toBe('expired')
  })
})

describe('up the hierarchy', () => {
  async function threeLevels() {
    const made = await team(tables, rich)
    const helper = await made.worker.spawn({ agent: 'helper' })
    return { ...made, helper, lease: await helper.request(orders) }
  }

  test('the grant comes down through the superior, which cannot use it', async () => {
    const { worker, lease, uses } = await threeLevels()
    expect(agentsOf(lease)).toEqual(['manager', 'worker', 'helper'])
    expect(await uses(lease, 'read', 'table:orders')).toBe('allowed')
    expect((await worker.access('read', 'table:orders', { dryRun: true })).code).toBe('not_granted')
  })

  test.each([
    ['the superior', async () => ({ agent: 'worker' })],
    ["the superior's token", async ({ worker }) => ({ token: (await worker.holder()).id })],
    ["the asker's own token", async ({ helper }) => ({ token: (await helper.holder()).id })],
    ["the top's token", async ({ manager }) => ({ token: (await manager.holder()).id })],
  ])('revoking %s ends it, for an offline verifier too', async (_, canonicalAccess) => {
    const made = await threeLevels()
    const { guard, lease, helper, clock } = made
    const revocations = new RevocationSet()
    for (const { target } of guard.revoke(await canonicalAccess(made)).entries) revocations.add(target)
    expect(new Verifier({ trust: guard.trust, revocations, clock }).verify(lease.holder.token).code).toBe('revoked')
    expect(await outcome(helper.request(orders))).toBe('revoked')
  })

  test("the superior's budget is spent by what comes through it", async () => {
    const { worker, uses } = await team(tables, { manager: { maxUses: 1 } })
    const lease = await worker.request(orders)
    expect([await uses(lease, 'read', 'table:orders'), await uses(lease, 'read', 'table:orders')]).toEqual([
      'allowed',
      'budget_spent',
    ])
  })

  test('a manager with a guard of its own asks the one above', async () => {
    const top = temporaryGuard(tables)
    const key = generateKey()
    const remote = await top.guard.spawn({ agent: 'manager', holder: key.publicKey })
    const { guard } = temporaryGuard(offering({ allow: ['read,write table:*'] }), {
      trust: top.guard.trust,
      clock: top.clock,
    })
    const own = Holder.from((await remote.holder()).token, { key, clock: top.clock })
    const worker = await guard.join(own, (message) => top.guard.answer(message)).spawn({ agent: 'worker' })
    const lease = await worker.request({ allow: ['read,write table:orders'] })
    expect([lease.granted, lease.cut]).toEqual([['read table:orders'], ['write table:orders']])
    const needs = [{ need: 'resource', scope: 'read', resource: 'table:orders' }]
    const atTop = async () => (await top.guard.check({ caller: { proof: lease.holder.credential }, needs })).code
    expect(await atTop()).toBe('allowed')
    expect(await outcome(worker.request({ allow: ['write table:users'] }))).toBe('request_refused')
    const given = await worker.request({ allow: ['read table:users'] })
    await guard.answer(await signRevocation(key, { token: given.holder.token }))
    expect((await worker.request({ allow: ['read table:users'] })).holder.id).not.toBe(given.holder.id)
    top.guard.revoke({ agent: 'manager' })
    expect(await atTop()).toBe('revoked')
  })
})

describe("by the user's function", () => {
  test('it sees the request, and may cut it', async () => {
    const { manager, worker } = await team({}, { ...rich, worker: { attributes: { team: 'data' } } })
    const decider = vi.fn(async () => ({ ...orders, ttl: '10s', maxUses: 2 }))
    manager.onRequest(decider)
    const lease = await worker.request({ allow: ['read table:*'], purpose: 'Count orders', type: 'report', maxUses: 5 })
    const asked = {
      rights: ['read table:*'],
      purpose: 'Count orders',
      type: 'report',
      agent: { attributes: { team: 'data' } },
    }
    expect(decider.mock.calls).toMatchObject([[asked]])
    expect(lease).toMatchObject({
      granted: orders.allow,
      cut: ['read table:*', 'max_uses 5'],
      reason: 'Granted for 10s (manager)',
    })
  })

  test.each([
    [() => false, 'request_refused'],
    [() => null, 'request_refused'],
    [() => 'no', 'request_refused'],
    [() => ({ refuse: 'not today' }), 'request_refused'],
    [() => ({ allow: [] }), 'request_refused'],
    [() => ({ max_uses: 1 }), 'invalid_input'],
    [() => Promise.reject(new Error('down')), 'internal_error'],
    [() => undefined, 'allowed'],
  ])('%s: %s', async (decider, code) => {
    const { manager, worker } = await team(tables, rich)
    manager.onRequest(decider)
    expect(await outcome(worker.request(orders))).toBe(code)
  })

  test('what it writes into the question changes nothing', async () => {
    const policy = offering({ conditions: ['agent.team == "ops"'], ...orders })
    const { manager, worker } = await team(policy, { ...rich, worker: { attributes: { team: 'data' } } })
    manager.onRequest(({ agent }) => {
      agent.attributes.team = 'ops'
      return false
    })
    await outcome(worker.request(orders))
    manager.onRequest(() => undefined)
    expect(await outcome(worker.request(orders))).toBe('request_refused')
  })

  test('its yes gives only what it holds, unless those above agree too', async () => {
    const { manager, worker } = await team({}, { manager: orders })
    manager.onRequest(() => true)
    expect((await worker.request({ allow: ['read,write table:*'] })).granted).toEqual(orders.allow)
    expect(await outcome(worker.request({ allow: ['read table:users'] }))).toBe('request_refused')
  })

  test('an agent that is revoked while its superior thinks gets nothing', async () => {
    const { guard, manager, worker } = await team({}, rich)
    const { id } = await worker.holder()
    manager.onRequest(() => Boolean(guard.revoke({ token: id })))
    expect(await outcome(worker.request(orders))).toBe('revoked')
  })
})

describe('the message', () => {
  test('is accepted once, in its time, from the holder of the key, where the token was given', async () => {
    const { guard, worker, advance } = await team(tables, rich)
    const holder = await worker.holder()
    const sign = (by = holder) => signAccessRequest(by, orders, guard.workspace.now())
    const codeOf = async (text) => (await guard.answer(text)).code
    const [first, late] = [await sign(), await sign()]
    expect(await codeOf(`\uFEFF${first}\r\n`)).toBe('allowed')
    expect(await codeOf(first)).toBe('replayed')
    expect(await codeOf(await sign({ id: holder.id, signer: generateKey() }))).toBe('bad_proof')
    expect((await (await team(tables)).guard.answer(late)).code).toBe('unknown_agent')
    advance(60)
    expect(await codeOf(late)).toBe('bad_proof')
    const proof = (await holder.present({ audience: 'a', request: {} })).split('.').at(-1)
    for (const text of [undefined, '', holder.token, `caprequest1.${proof}`, first.slice(0, -4), 'x'.repeat(1e6)]) {
      expect(await codeOf(text)).toBe('malformed')
    }
  })

  test.each([
    {},
    { allow: 'read table:a' },
    { ...orders, purpose: 'a\nb' },
    { ...orders, maxUses: -1 },
    { ...orders, life: 1 },
  ])('%j is an error before it is sent', async (ask) =>
    expect(await outcome((await team(tables)).worker.request(ask))).toBe('invalid_input'),
  )
})

describe('leases', () => {
  test('those that were given back are refused, and do not weigh on later calls', async () => {
    const { guard, worker, uses } = await team(tables, rich)
    const kept = await worker.request(orders)
    const released = []
    for (let count = 0; count < 30; count++) {
      released.push(await worker.request({ allow: [`read table:t${count}`] }))
      await released[count].release()
    }
    const { workspace } = guard
    expect(workspace.store.grants.live(worker.id, workspace.now())).toHaveLength(2)
    expect([await uses(released[0], 'read', 'table:t0'), await uses(kept, 'read', 'table:orders')]).toEqual([
      'revoked',
      'allowed',
    ])
    const codeOf = async (table) => (await worker.access('read', `table:${table}`)).code
    expect(await Promise.all(['orders', 't0', 't29'].map(codeOf))).toEqual(['allowed', 'revoked', 'revoked'])
  })

  test("one that was given back does not hide why the agent's own token fails", async () => {
    const { worker } = await team(tables, { ...rich, worker: { allow: ['read table:own'], maxUses: 1 } })
    await (await worker.request(orders)).release()
    const codeOf = async () => (await worker.access('read', 'table:own')).code
    expect([await codeOf(), await codeOf()]).toEqual(['allowed', 'budget_spent'])
  })

  test('a live token is reused, and revoked when its last lease is released', async () => {
    const { worker, manager, uses } = await team(tables, rich)
    const [one, two] = await Promise.all([worker.request(orders), worker.request({ ...orders, purpose: 'Again' })])
    expect(two.holder.id).toBe(one.holder.id)
    await one.release()
    await one.release()
    expect(await uses(two, 'read', 'table:orders')).toBe('allowed')
    await two[Symbol.asyncDispose]()
    expect(await uses(two, 'read', 'table:orders')).toBe('revoked')
    expect((await manager.delegations()).filter(({ requested }) => requested)).toEqual([])
    expect(await uses(await worker.request(orders), 'read', 'table:orders')).toBe('allowed')
  })

  test('renewal gives new time but no new uses, and undoes no revocation', async () => {
    const { worker, manager, uses, advance } = await team(offering({ ...orders, ttl: 60, max_uses: 3 }), rich)
    const lease = await worker.request(orders)
    const old = { holder: lease.holder }
    await uses(lease, 'read', 'table:orders')
    advance(50)
    await lease.renew()
    expect(await uses(old, 'read', 'table:orders')).toBe('revoked')
    advance(50)
    const codes = []
    for (let call = 0; call < 3; call++) codes.push(await uses(lease, 'read', 'table:orders'))
    expect(codes).toEqual(['allowed', 'allowed', 'budget_spent'])
    expect(await outcome(lease.renew())).toBe('budget_spent')
    await manager.revoke(lease.holder.id)
    expect(await outcome(lease.renew())).toBe('revoked')
  })

  test("ending a task revokes all its tokens, and no other's", async () => {
    const { guard, manager, worker, uses } = await team(tables)
    const stranger = await (await guard.spawn({ agent: 'other' })).spawn({ agent: 'stranger' })
    const ask = (agent, task, table) => agent.request({ allow: [`read table:${table}`], task })
    const leases = [
      await ask(worker, 'A', 'a'),
      await ask(worker, 'A', '*'),
      await ask(worker, 'B', 'a'),
      await ask(stranger, 'A', 'a'),
    ]
    await manager.endTask('A')
    expect(await Promise.all(leases.map((lease) => uses(lease, 'read', 'table:a')))).toEqual([
      'revoked',
      'revoked',
      'allowed',
      'allowed',
    ])
    expect(await outcome(manager.revoke(leases[3].holder.id))).toBe('not_yours')
    expect(await outcome(worker.revoke((await manager.holder()).id))).toBe('not_yours')
  })

  test('a superior lists what it gave, and its revocation travels to another guard', async () => {
    const { guard, manager, worker, clock } = await team(tables, rich)
    const lease = await worker.request({ ...orders, task: 'T' })
    expect(await manager.delegations()).toMatchObject([
      { agent: 'worker', requested: false },
      { agent: 'worker', requested: true, task: 'T', rights: orders.allow, id: lease.holder.id },
    ])
    const far = temporaryGuard({}, { trust: guard.trust, clock }).guard
    const call = {
      caller: { proof: lease.holder.credential },
      needs: [{ need: 'resource', scope: 'read', resource: 'table:orders' }],
    }
    const statement = await manager.revoke(lease.holder.id)
    expect((await far.check(call)).code).toBe('allowed')
    expect((await far.answer(statement)).authorized).toBe(true)
    expect((await far.check(call)).code).toBe('revoked')
  })
})

describe('rights that no agent may hold together', () => {
  const exclusive = [['read table:customers', 'read,write url:*']]
  const policy = { exclusive, ...offering({ allow: ['read table:*', 'read url:https://*'] }) }
  const web = { allow: ['read url:https://example.com'] }

  test.each(['customers', '*', 'cust*', '*ers', 'CUSTOMERS'])(
    'table:%s and the network, in either order',
    async (name) => {
      const { worker } = await team(policy)
      const data = { allow: [`read table:${name}`] }
      expect(await outcome(worker.request({ allow: [...data.allow, ...web.allow] }))).toBe('exclusive')
      const lease = await worker.request(data)
      expect(await outcome(worker.request(web))).toBe('exclusive')
      await lease.release()
      await worker.request(web)
      expect(await outcome(worker.request(data))).toBe('exclusive')
      expect(await outcome(worker.request(orders))).toBe('allowed')
    },
  )

  test('two workers may hold one each, through one manager', async () => {
    const { manager, worker } = await team(policy)
    await worker.request({ allow: ['read table:customers'] })
    expect(await outcome((await manager.spawn({ agent: 'second' })).request(web))).toBe('allowed')
  })

  test('a spawn cannot give both, unless a deny takes one away', async () => {
    const { guard } = temporaryGuard(policy)
    const allow = ['read table:*', ...web.allow]
    expect(await outcome(guard.spawn({ agent: 'a', allow }))).toBe('exclusive')
    expect(await outcome(guard.spawn({ agent: 'a', allow, deny: ['read table:customers'] }))).toBe('allowed')
  })

  test('an agent that had both before the policy said so can use neither', async () => {
    const { guard, write } = temporaryGuard({})
    const agent = await guard.spawn({ agent: 'a', allow: ['read table:*', ...web.allow] })
    write('.capchain/policy.yaml', JSON.stringify({ version: 1, exclusive }))
    expect(await agent.access('read', 'table:customers')).toMatchObject({
      code: 'denied_by_rule',
      rule: expect.stringContaining('exclusive'),
    })
    expect((await agent.access('read', 'url:https://example.com/')).code).toBe('denied_by_rule')
    expect((await agent.access('read', 'table:orders')).code).toBe('allowed')
  })
})
