import { describe, expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { callOfQuestion } from '../../hosts/question.js'
import { decide } from '../decide/decide.js'
import { listClaims } from '../report/held.js'
import { revokeClaims } from '../revocation/claims.js'
import { grantClaims } from './claims.js'
import { grant } from './grant.js'

function operator() {
  const shop = project()
  const { workspace } = shop
  const ask = async (question) => decide(workspace, await callOfQuestion(workspace, question))
  return {
    ...shop,
    ask,
    mint: (agent, { allow = [], deny = [], ...terms } = {}) =>
      grant(workspace, { agent, isNew: true, allow: allow.map(parseRule), deny: deny.map(parseRule), ...terms }),
    give: (agent, claims, terms) => grantClaims(workspace, { agent, claims, ...terms }),
    take: async (agent, claim) => (await revokeClaims(workspace, agent, [claim]))[0].takenFrom,
    may: async (agent, action, resource, context) => (await ask({ agent, action, resource, context })).code,
    runs: async (agent, tool) => (await ask({ agent, tool })).code,
  }
}

describe('small rights never add up to a large one', () => {
  test('a scope stays with its resource, and gives no plain name', async () => {
    const { give, may, runs } = operator()
    await give('a', ['scope:admin'], { resources: ['memory:*'] })
    await give('a', ['scope:read'], { resources: ['security:*'] })
    await give('a', ['capability:swarm_create'])
    expect([await may('a', 'admin', 'memory:x'), await may('a', 'admin', 'security:x')]).toEqual([
      'allowed',
      'not_granted',
    ])
    expect(await runs('a', 'swarm_init')).toBe('not_granted')
  })

  test('names add up from one superior, and not from two', async () => {
    const { mint, give, runs, ask } = operator()
    for (const boss of ['one', 'two']) await mint(boss, { role: 'coordinator' })
    await give('a', ['scope:admin'], { from: 'one' })
    await give('a', ['capability:swarm_create'], { from: 'two' })
    expect((await ask({ agent: 'a', tool: 'swarm_init' })).missing_claims).toEqual(['capability:swarm_create'])
    await give('a', ['capability:swarm_create'], { from: 'one' })
    expect(await runs('a', 'swarm_init')).toBe('allowed')
  })

  test('the denies of the policy and of the agent bind a grant from the root', async () => {
    const { mint, give, may } = operator()
    await mint('a', { deny: ['read file:plans/**'] })
    await give('a', ['scope:read'], { resources: ['file:**'] })
    const codes = await Promise.all(
      ['README.md', '.env', 'plans/q3.md'].map((file) => may('a', 'read', `file:${file}`)),
    )
    expect(codes).toEqual(['allowed', 'denied_by_rule', 'denied_by_rule'])
  })
})

test('a grant comes from the nearest superior that can give it, else from the root', async () => {
  const { mint, give } = operator()
  await mint('top', { allow: ['read,write memory:*'] })
  await mint('middle', { from: 'top', allow: ['read memory:*'] })
  await mint('low', { from: 'middle' })
  const giver = async (scope) =>
    (await give('low', [`scope:${scope}`], { resources: ['memory:x'] })).resolved.parent?.agent.id
  expect([await giver('read'), await giver('write'), await giver('admin')]).toEqual(['middle', 'top', undefined])
  await expect(give('top', ['scope:read'], { from: 'low' })).rejects.toThrow(/only go down/)
})

test('a grant expires, and says so', async () => {
  const { mint, give, may, advance } = operator()
  await mint('a', { role: 'readonly' })
  await give('a', ['scope:write'], { resources: ['memory:x'], ttl: 60 })
  advance(61)
  expect([await may('a', 'write', 'memory:x'), await may('a', 'read', 'file:a')]).toEqual(['expired', 'allowed'])
})

test('a check spends nothing, and the checking side states the context', async () => {
  const { mint, may } = operator()
  await mint('a', { allow: ['read memory:*'], maxUses: 1, context: { swarm: '7' } })
  for (const _ of [1, 2]) expect(await may('a', 'read', 'memory:x', { swarm: '7' })).toBe('allowed')
  for (const context of [undefined, { swarm: '8' }])
    expect(await may('a', 'read', 'memory:x', context)).toBe('wrong_context')
})

test('a name is free again once its tokens have ended', async () => {
  const { mint, may, advance } = operator()
  await mint('a', { role: 'coder', deny: ['read file:**'], ttl: 60 })
  await expect(mint('a', { role: 'tester' })).rejects.toThrow(/is live with the role coder/)
  advance(61)
  await mint('a', { role: 'tester' })
  expect(await may('a', 'read', 'file:a')).toBe('allowed')
})

describe('revoking one claim', () => {
  async function swarm() {
    const shop = operator()
    await shop.mint('boss', { role: 'coordinator' })
    for (const agent of ['w1', 'w2']) await shop.mint(agent, { from: 'boss', role: 'worker' })
    await shop.mint('helper', { from: 'w1', allow: ['write file:src/**'] })
    return shop
  }

  test.each(['capability:file_write', 'scope:write', 'resource:file:src/**', 'write file:src/*.ts'])(
    '%s goes from the agent and those below, for good, and leaves the rest',
    async (claim) => {
      const { take, may, write, root, advance } = await swarm()
      expect(await take('w1', claim)).toContain('w1')
      write('.capchain/policies/other.yaml', 'role: other\nclaims: [scope:read]\n')
      advance(60)
      const writing = await Promise.all(
        ['w1', 'helper', 'w2'].map((agent) => may(agent, 'write', `file:${root}/src/a.ts`)),
      )
      expect(writing).toEqual(['revoked', 'revoked', 'allowed'])
      expect(await may('w1', 'read', 'file:README.md')).toBe('allowed')
      expect(await take('w1', claim)).toEqual([])
    },
  )

  test('a role takes its token with it', async () => {
    const { take, may } = await swarm()
    expect(await take('w1', 'role:tester')).toEqual([])
    expect(await take('w1', 'role:worker')).toEqual(['w1'])
    expect([await may('helper', 'write', 'file:src/a'), await may('w2', 'read', 'file:a')]).toEqual([
      'revoked',
      'allowed',
    ])
  })

  test('leaves the list, and only a new grant brings it back', async () => {
    const { workspace, take, give, runs } = await swarm()
    await take('boss', 'scope:admin')
    expect((await listClaims(workspace, 'boss')).claims).not.toContain('scope:admin')
    expect(await runs('boss', 'swarm_init')).toBe('revoked')
    await give('boss', ['scope:admin'])
    expect(await runs('boss', 'swarm_init')).toBe('allowed')
  })
})

test("a host's permission request is answered, and a misspelt key is not ignored", async () => {
  const { mint, ask } = operator()
  await mint('a', { role: 'readonly' })
  const request = { hook_event_name: 'PermissionRequest', tool_name: 'Write', tool_input: { file_path: 'a.ts' } }
  expect((await ask({ ...request, session_id: 's1' })).code).toBe('allowed')
  expect((await ask({ ...request, session_id: 's1', agent_id: 'a' })).code).toBe('not_granted')
  await expect(ask({ agent: 'a', tool: 'x', contxt: {} })).rejects.toThrow(/"contxt" is not known/)
})
