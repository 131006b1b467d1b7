import fs from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { outcome, temporaryGuard } from '../../../test/support/team.js'
import { Guard } from '../index.js'

test('a temporary guard leaves nothing behind, and may be closed twice', async () => {
  const guard = Guard.temporary()
  const { root, state } = guard.workspace.location
  expect((await (await guard.spawn({ agent: 'a', type: 'coder' })).access('read', 'file:a.ts')).code).toBe('allowed')
  guard.close()
  guard[Symbol.dispose]()
  expect([root, state].filter(fs.existsSync)).toEqual([])
})

test.each([
  { max_uses: 1 },
  { allow: 'read file:a' },
  { ttl: 'soon' },
  { maxUses: '1' },
  { maxUses: -1 },
  { maxDepth: null },
  { role: 'nobody' },
  { agent: '' },
])('spawning with %j is an error, and leaves no agent', async (terms) => {
  const { guard } = temporaryGuard({})
  expect(await outcome(guard.spawn({ agent: 'a', ...terms }))).toBe('invalid_input')
  expect(() => guard.agent('a')).toThrow('There is no agent a')
})

test("an id is free again only when its agent's tokens have ended", async () => {
  const { guard, advance } = temporaryGuard({})
  await guard.spawn({ agent: 'a', allow: ['read table:old'], ttl: 10 })
  expect(await outcome(guard.spawn({ agent: 'a' }))).toBe('invalid_input')
  advance(10)
  const again = await guard.spawn({ agent: 'a', allow: ['read table:new'] })
  expect([
    (await again.access('read', 'table:old')).authorized,
    (await again.access('read', 'table:new')).authorized,
  ]).toEqual([false, true])
})

test("a resumed session does not bring back the tokens of an id's earlier life", async () => {
  const shop = project({ policy: { main: 'lead', roles: { lead: { allow: ['read table:*'] } } } })
  const guard = new Guard(shop.location)
  onTestFinished(() => guard.close())
  await shop.hook({ hook_event_name: 'SessionStart' })
  await guard.agent('main').spawn({ agent: 'a', allow: ['read table:*'], deny: ['read table:secrets'] })
  await shop.hook({ hook_event_name: 'SessionEnd' })
  const again = await guard.spawn({ agent: 'a' })
  await shop.hook({ hook_event_name: 'SessionStart' })
  expect((await again.access('read', 'table:secrets')).authorized).toBe(false)
})

test('an agent spawned for an audience is refused by every other', async () => {
  const { guard } = temporaryGuard({})
  const agent = await guard.spawn({ agent: 'a', allow: ['execute tool:pay'], audience: 'bank' })
  const codeAt = async (audience) => (await agent.check({ tool: 'pay', audience })).code
  expect([await codeAt('bank'), await codeAt('shop'), await codeAt(undefined)]).toEqual([
    'allowed',
    'wrong_audience',
    'wrong_audience',
  ])
})
