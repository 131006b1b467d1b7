import { describe, expect, test } from 'vitest'
import { offering, orders, rich, tables } from '../../../test/support/requests.js'
import { outcome, team, temporaryGuard } from '../../../test/support/team.js'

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
