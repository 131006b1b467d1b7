import fs from 'node:fs'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { generateKey } from '../../core/index.js'
import { Guard } from './guard.js'

async function setUp(terms = { allow: ['execute tool:*', 'read memory:*'] }) {
  const guard = Guard.temporary({ policy: { roles: { main: {} } } })
  onTestFinished(() => guard.close())
  const agent = await guard.spawn({ agent: 'a', ...terms })
  const holder = await agent.holder()
  return { guard, agent, present: (request) => holder.present({ audience: 'x', request }) }
}

test.each([
  [undefined, /is an object/],
  [{ tool: 'x' }, /one "caller"/],
  [{ agent: 'a', tool: 'x' }, /"agent" is not known/],
  [{ caller: 'a', tool: 'x' }, /one "caller"/],
  [{ caller: { agent: 'a', proof: 'p' }, tool: 'x' }, /one "caller"/],
  [{ caller: { agent: 7 }, tool: 'x' }, /one "caller"/],
  [{ caller: { agent: 'a' }, tool: 7 }, /"tool" must be text/],
  [{ caller: { agent: 'a' }, tool: 'x', input: [] }, /"input" must be an object/],
  [{ caller: { agent: 'a' }, tool: 'x', dryRun: 'no' }, /"dryRun" must be true or false/],
  [{ caller: { agent: 'a' }, needs: [{ need: 'nothing' }] }, /no known kind/],
  [{ caller: { agent: 'a' }, tool: 'Skill', isHostsTool: true }, /"isHostsTool" is not known/],
])('the mistaken call %j is refused by name, and recorded', async (call, reason) => {
  const { guard } = await setUp()
  expect(await guard.check(call)).toMatchObject({
    authorized: false,
    reason: expect.stringMatching(reason),
    audit_key: expect.any(String),
  })
})

test('a misspelt dryRun is refused, and spends nothing', async () => {
  const { agent } = await setUp({ allow: ['execute tool:x', 'read memory:*'], maxUses: 1 })
  expect((await agent.check({ tool: 'x', dry_run: true })).reason).toMatch(/"dry_run" is not known/)
  expect((await agent.access('read', 'memory:a', { dry_run: true })).authorized).toBe(false)
  expect((await agent.check({ tool: 'x' })).code).toBe('allowed')
})

test('a guard refuses an option that it would ignore', () => {
  expect(() => new Guard({ key: generateKey() })).toThrow(/"key" is not known/)
  expect(() => Guard.temporary({ polcy: {} })).toThrow(/"polcy" is not known/)
})

test.each(['TaskCreate', 'Skill'])("a tool named %s, like one of a host's free ones, needs a right", async (tool) => {
  const { guard, agent } = await setUp({ allow: ['read memory:*'] })
  expect((await agent.check({ tool, input: {} })).code).toBe('not_granted')
  const granted = await guard.spawn({ agent: 'b', allow: [`execute tool:${tool}`] })
  expect((await granted.check({ tool, input: {} })).code).toBe('allowed')
})

describe('a presentation', () => {
  test('passes only for the call that it was signed over, whatever the program says that was', async () => {
    const { guard, present } = await setUp()
    const request = { tool: 'x', input: { n: 1 } }
    const ask = async (call, stated?) =>
      (await guard.check({ caller: { proof: await present(request), request: stated }, audience: 'x', ...call })).code
    for (const stated of [request, undefined]) {
      expect(await ask({ tool: 'y', input: { n: 1 } }, stated)).toBe('bad_proof')
      expect(await ask({ tool: 'x', input: { n: 2 } }, stated)).toBe('bad_proof')
      expect(await ask({ ...request, server: 's' }, stated)).toBe('bad_proof')
      expect(await ask({ needs: [{ need: 'resource', scope: 'read', resource: 'memory:a' }] }, stated)).toBe(
        'bad_proof',
      )
      expect(await ask(request, stated)).toBe('allowed')
    }
  })

  test('cannot be replayed by any option', async () => {
    const { guard, present } = await setUp()
    const caller = { proof: await present({ tool: 'x' }) }
    const call = { caller, tool: 'x', audience: 'x' }
    expect([(await guard.check(call)).code, (await guard.check(call)).code]).toEqual(['allowed', 'replayed'])
    const acceptedAt = Math.floor(Date.now() / 1000)
    for (const more of [{ secondLook: true }, { isPaid: true }, { caller: { ...caller, acceptedAt } }]) {
      expect((await guard.check({ ...call, ...more })).authorized).toBe(false)
    }
  })
})

test("a shell line is judged with the call's PATH, not this process's", async () => {
  const { guard } = await setUp()
  const agent = await guard.spawn({ agent: 'b', allow: ['execute cmd:*'], deny: ['execute cmd:rm'] })
  fs.symlinkSync('/bin/rm', `${guard.folder}/tidy`)
  const ask = async (PATH) => (await agent.check({ tool: 'Bash', input: { command: 'tidy' }, env: { PATH } })).code
  expect([await ask(guard.folder), await ask('/bin')]).toEqual(['denied_by_rule', 'allowed'])
})

test('tools() leaves out what exclusive rights suspend, as check() refuses it', async () => {
  const exclusive = [['execute tool:pay', 'execute tool:approve']]
  const { guard } = await setUp()
  for (const name of ['pay', 'look']) guard.register({ name, description: '', input: z.object({}), run: () => 0 })
  const agent = await guard.spawn({ agent: 'b', allow: ['execute tool:*'], context: { swarm: '1' } })
  fs.writeFileSync(`${guard.folder}/.capchain/policy.yaml`, JSON.stringify({ version: 1, exclusive }))
  expect((await agent.check({ tool: 'pay', context: { swarm: '1' } })).code).toBe('denied_by_rule')
  expect((await agent.tools()).map(({ name, may }) => [name, may])).toEqual([['look', 'use']])
})
