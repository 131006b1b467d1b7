import { describe, expect, test } from 'vitest'
import { agentsOf, offering, orders, rich, tables } from '../../../test/support/requests.js'
import { outcome, team, temporaryGuard } from '../../../test/support/team.js'
import { generateKey, Holder, RevocationSet, Verifier } from '../../core/index.js'
import { signRevocation } from '../index.js'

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
