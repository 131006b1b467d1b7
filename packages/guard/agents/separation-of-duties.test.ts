import { describe, expect, test } from 'vitest'
import { offering, orders } from '../../../test/support/requests.js'
import { outcome, team, temporaryGuard } from '../../../test/support/team.js'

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
