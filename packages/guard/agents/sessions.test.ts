import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { passDays } from '../../../test/support/days.js'
import { project } from '../../../test/support/project.js'
import { flatten } from '../../core/lists.js'
import { pause } from '../decide/pause.js'
import { verifyToken } from '../decide/verify-token.js'
import { revokeClaims } from '../revocation/claims.js'
import { revoke } from '../revocation/revoke.js'
import { grantClaims } from './claims.js'
import { hierarchy } from './hierarchy.js'
import { holdersOf } from './tokens.js'

const MAIN = {}
const team = (coder = {}, rest = {}) => ({
  main: 'lead',
  roles: {
    lead: { allow: ['read file:**', 'execute agents:guest'], delegates: ['coder'] },
    coder: { allow: ['read file:**', 'write file:src/**'], delegates: ['coder', 'tester'], ttl: '30m', ...coder },
    tester: { allow: ['read file:**', 'write file:**/*.test.ts'] },
    guest: { allow: ['read,write file:**'] },
  },
  ...rest,
})
const only = (folder) => ({ only: [`write file:src/${folder}/**`] })

describe('a sub-agent', () => {
  test('gets rights that its parent may hand on and not use', async () => {
    const { spawn, writes } = project({ policy: team() })
    expect(await writes(await spawn(MAIN, 'c1', 'coder'), 'src/a.ts')).toBe('allowed')
    expect(await writes(MAIN, 'src/a.ts')).toBe('not_granted')
  })

  test('that is no delegate gets only what its parent may use', async () => {
    const { spawn, writes, reads, call } = project({ policy: team() })
    const guest = await spawn(MAIN, 'g1', 'guest')
    expect(await reads(guest, 'src/a.ts')).toBe('allowed')
    expect(await writes(guest, 'src/a.ts')).toBe('not_granted')
    expect(await call(guest, 'Agent', { subagent_type: 'coder', prompt: '' })).toBe('not_granted')
  })

  test('is bound by every task above it, at any depth', async () => {
    const { spawn, writes } = project({ policy: team() })
    let parent = await spawn(MAIN, 'c0', 'coder', only('cart'))
    for (let depth = 1; depth < 8; depth++)
      parent = await spawn(parent, `c${depth}`, 'coder', { only: ['write file:**'] })
    const tester = await spawn(parent, 't1', 'tester')
    expect(await writes(tester, 'src/cart/a.test.ts')).toBe('allowed')
    expect(await writes(tester, 'src/cart/a.ts')).toBe('not_granted')
    expect(await writes(tester, 'src/pay/a.test.ts')).toBe('denied_by_rule')
  })

  test('gets its own task, whichever of two starts first', async () => {
    const { requestSpawn, start, writes } = project({ policy: team() })
    const ids = await Promise.all(['cart', 'pay'].map((folder) => requestSpawn(MAIN, 'coder', only(folder))))
    const pay = await start('b', 'coder', { toolUseId: ids[1] })
    const cart = await start('a', 'coder', { toolUseId: ids[0] })
    expect([await writes(pay, 'src/pay/a'), await writes(pay, 'src/cart/a')]).toEqual(['allowed', 'denied_by_rule'])
    expect([await writes(cart, 'src/pay/a'), await writes(cart, 'src/cart/a')]).toEqual(['denied_by_rule', 'allowed'])
  })

  test('of unclear origin gets what every candidate would, until the host says which', async () => {
    const { requestSpawn, start, writes, reads, hook } = project({ policy: team() })
    const cart = await requestSpawn(MAIN, 'coder', only('cart'))
    await requestSpawn(MAIN, 'coder', only('pay'))
    const agent = await start('a', 'coder')
    expect(await reads(agent, 'README.md')).toBe('allowed')
    expect([await writes(agent, 'src/cart/a'), await writes(agent, 'src/pay/a')]).toEqual([
      'denied_by_rule',
      'denied_by_rule',
    ])
    await hook({
      hook_event_name: 'PostToolUse',
      tool_name: 'Agent',
      tool_use_id: cart,
      tool_response: { agentId: 'a' },
    })
    expect([await writes(agent, 'src/cart/a'), await writes(agent, 'src/pay/a')]).toEqual(['allowed', 'denied_by_rule'])
  })

  test('spawned one after another needs no side file', async () => {
    const { requestSpawn, start, writes } = project({ policy: team() })
    for (const folder of ['cart', 'pay', 'ship']) {
      await requestSpawn(MAIN, 'coder', only(folder))
      const agent = await start(folder, 'coder')
      expect([await writes(agent, `src/${folder}/a`), await writes(agent, 'src/a')]).toEqual([
        'allowed',
        'denied_by_rule',
      ])
    }
  })

  test('that could come from either of two parents gets nothing', async () => {
    const { spawn, requestSpawn, start, reads } = project({ policy: team() })
    await requestSpawn(await spawn(MAIN, 'c1', 'coder', only('cart')), 'coder')
    await requestSpawn(MAIN, 'coder')
    expect(await reads(await start('x', 'coder'), 'a')).toBe('unknown_agent')
  })

  test('is bound once, whatever it or its side file says later', async () => {
    const { spawn, requestSpawn, start, writes } = project({ policy: team() })
    const agent = await spawn(MAIN, 'a', 'coder', only('cart'))
    expect(await writes(agent, 'src/cart/a')).toBe('allowed')
    const wide = await requestSpawn(MAIN, 'coder')
    await start('a', 'guest', { toolUseId: wide })
    expect(await writes({ ...agent, agent_type: 'guest' }, 'src/pay/a')).toBe('denied_by_rule')
    expect(await writes(await start('b', 'coder', { toolUseId: wide }), 'src/pay/a')).toBe('allowed')
    expect(await writes(await start('c', 'coder', { toolUseId: wide }), 'src/pay/a')).toBe('unknown_agent')
  })

  test('with no spawn descends from the named parent, else from the main agent', async () => {
    const { spawn, start, writes } = project({ policy: team() })
    await spawn(MAIN, 'c1', 'coder', only('cart'))
    expect(await writes(await start('mate', 'coder', { parentAgentId: 'c1' }), 'src/pay/a')).toBe('denied_by_rule')
    expect(await writes(await start('free', 'coder'), 'src/pay/a')).toBe('allowed')
    expect(await writes(await start('lost', 'coder', { parentAgentId: 'nobody' }), 'src/pay/a')).toBe('unknown_agent')
  })

  test('that was never announced in this session gets nothing', async () => {
    const { spawn, reads, call } = project({ policy: team() })
    const agent = await spawn(MAIN, 'c1', 'coder')
    expect(await reads({ agent_id: 'ghost', agent_type: 'coder' }, 'a')).toBe('unknown_agent')
    expect(await reads({ agent_id: 's1' }, 'a')).toBe('unknown_agent')
    expect(await reads({ ...agent, session_id: 's2' }, 'a')).toBe('unknown_agent')
    expect(await call({ agent_id: 'ghost' }, 'TodoWrite', {})).toBe('unknown_agent')
    for (const agent_id of ['', 'c1\0x']) expect(await reads({ agent_id }, 'a')).toBe('malformed')
  })

  test('keeps working, and its children too, after it stops and resumes', async () => {
    const { spawn, hook, start, writes } = project({ policy: team() })
    const coder = await spawn(MAIN, 'c1', 'coder', only('cart'))
    const tester = await spawn(coder, 't1', 'tester')
    await hook({ ...coder, hook_event_name: 'SubagentStop' })
    expect(await writes(tester, 'src/cart/a.test.ts')).toBe('allowed')
    await start('c1', 'coder')
    expect([await writes(coder, 'src/cart/a'), await writes(coder, 'src/a')]).toEqual(['allowed', 'denied_by_rule'])
  })

  test('is not spawned with a bad block', async () => {
    const { call } = project({ policy: team() })
    const prompt = 'Go.\n```capchain\nonyl: ["write file:src/**"]\n```'
    expect(await call(MAIN, 'Agent', { subagent_type: 'coder', prompt })).toBe('bad_task_block')
  })

  test("has its task's context stated for it", async () => {
    const { spawn, reads } = project({ policy: team() })
    const coder = await spawn(MAIN, 'c1', 'coder', { context: { swarm: '7' } })
    expect(await reads(await spawn(coder, 't1', 'tester'), 'a')).toBe('allowed')
  })

  test('draws on what its parent is granted later, within its own role', async () => {
    const { workspace, spawn, writes } = project({ policy: team() })
    const guest = await spawn(MAIN, 'g1', 'guest')
    await grantClaims(workspace, {
      agent: 'main',
      claims: ['scope:write'],
      resources: ['file:docs/**', 'file:~/notes/**'],
    })
    expect(await writes(guest, 'docs/a.md')).toBe('allowed')
    expect(await writes(guest, '~/notes/a.md')).toBe('not_granted')
  })
})

describe('tools', () => {
  test.each([
    ...['TodoWrite', 'TaskCreate', 'ToolSearch', 'AskUserQuestion', 'ExitPlanMode'].map((tool) => [tool, 'allowed']),
    ...['SendMessage', 'Workflow', 'CronCreate', 'TaskStop', 'SomethingNew', 'constructor'].map((tool) => [
      tool,
      'not_granted',
    ]),
  ])('%s with no rule is %s', async (tool, code) => {
    expect(await project({ policy: team() }).call(MAIN, tool, {})).toBe(code)
  })

  test('a deny on a built-in tool holds', async () => {
    const { reads } = project({ policy: team({}, { deny: ['execute tool:Read'] }) })
    expect(await reads(MAIN, 'a')).toBe('denied_by_rule')
  })

  test('an agent in the cloud needs a right of its own', async () => {
    const { call } = project({ policy: team() })
    expect(await call(MAIN, 'Agent', { subagent_type: 'coder', prompt: '', isolation: 'remote' })).toBe('not_granted')
  })
})

describe('a budget', () => {
  test('is shared by the subtree, spent only by allowed calls, and refilled by nothing', async () => {
    const { workspace, spawn, reads, writes, call, advance, setPolicy } = project({ policy: team() })
    const coder = await spawn(MAIN, 'c1', 'coder', { max_uses: 4 })
    const tester = await spawn(coder, 't1', 'tester')
    expect(await writes(coder, 'docs/a')).toBe('not_granted')
    expect(await reads(tester, 'a')).toBe('allowed')
    advance(7200)
    setPolicy(team({ delegates: [] }))
    await grantClaims(workspace, { agent: 'c1', claims: ['scope:write'], resources: ['file:docs/**'] })
    expect([await writes(coder, 'docs/a'), await call(coder, 'TodoWrite', {})]).toEqual(['allowed', 'allowed'])
    expect([await reads(coder, 'a'), await writes(coder, 'docs/a'), await reads(tester, 'a')]).toEqual(
      Array(3).fill('budget_spent'),
    )
  })

  test('does not turn the prompt for its last call into a refusal', async () => {
    const { spawn, writes, hook } = project({ policy: team() })
    const coder = await spawn(MAIN, 'c1', 'coder', { max_uses: 1 })
    const prompt = (file_path) =>
      hook({ ...coder, hook_event_name: 'PermissionRequest', tool_name: 'Write', tool_input: { file_path } })
    expect(await writes(coder, 'src/a')).toBe('allowed')
    expect(await prompt('src/a')).toEqual({ status: 0, code: 'allowed' })
    expect(JSON.parse((await prompt('docs/a')).stdout).hookSpecificOutput.decision.behavior).toBe('deny')
  })
})

describe('revoking', () => {
  async function family() {
    const shop = project({ policy: team() })
    const first = await shop.spawn(MAIN, 'c1', 'coder', { task: 'T-1' })
    const sibling = await shop.spawn(MAIN, 'c2', 'coder', { task: 'T-2' })
    const nested = await shop.spawn(first, 't1', 'tester')
    const codes = async () => [
      await shop.reads(MAIN, 'a'),
      await shop.reads(first, 'a'),
      await shop.reads(nested, 'a'),
      await shop.reads(sibling, 'a'),
    ]
    return { ...shop, first, nested, codes }
  }

  test.each([
    ['an agent', () => ({ agent: 'c1' })],
    ['a task', () => ({ task: 'T-1' })],
    ['a token', (holder) => ({ token: holder.token })],
    ['the start of an id', (holder) => ({ token: holder.id.slice(0, 12) })],
    ['a key', (holder) => ({ key: holder.chain.leaf.holder })],
  ])('%s stops its subtree for good, and nothing else', async (_, canonicalAccess) => {
    const { workspace, codes, advance, hook, setPolicy, start, reads } = await family()
    const [holder] = await holdersOf(workspace, 'c1')
    const [below] = await holdersOf(workspace, 't1')
    expect(revoke(workspace, canonicalAccess(holder)).cutOff).toEqual(['c1', 't1'])
    expect(await codes()).toEqual(['allowed', 'revoked', 'revoked', 'allowed'])
    expect(() => verifyToken(workspace, below.token)).toThrow(/revoked/)
    advance(3 * 86_400)
    setPolicy(team({ ttl: '5m' }))
    await hook({ hook_event_name: 'SessionEnd' })
    await hook({ hook_event_name: 'SessionStart', source: 'resume' })
    expect(await codes()).toEqual(['allowed', 'revoked', 'revoked', 'allowed'])
    expect(await reads(await start('late', 'tester', { parentAgentId: 'c1' }), 'a')).toBe('revoked')
  })

  test('reaches an agent that has made no call yet, and a task that has not started', async () => {
    const { workspace, spawn, requestSpawn, start, reads } = project({ policy: team() })
    const agent = await spawn(MAIN, 'c1', 'coder')
    revoke(workspace, { agent: 'c1' })
    const toolUseId = await requestSpawn(MAIN, 'coder', { task: 'T-9' })
    revoke(workspace, { task: 'T-9' })
    expect([await reads(agent, 'a'), await reads(await start('c2', 'coder', { toolUseId }), 'a')]).toEqual([
      'revoked',
      'revoked',
    ])
  })

  test('an agent ends the tokens that others gave to its subtree, and earlier issues of its own', async () => {
    const { workspace, setPolicy, codes } = await family()
    const [before] = await holdersOf(workspace, 'c1')
    setPolicy(team({ ttl: '20m' }))
    await codes()
    const { chain } = await grantClaims(workspace, { agent: 't1', claims: ['scope:admin'] })
    revoke(workspace, { agent: 'c1' })
    for (const { token } of [before, chain]) expect(() => verifyToken(workspace, token)).toThrow(/revoked/)
  })

  test('the main agent outlasts the end of its session, and spares the next', async () => {
    const { workspace, hook, reads, advance } = await family()
    revoke(workspace, { agent: 'main' })
    await hook({ hook_event_name: 'SessionEnd' })
    advance(400 * 86_400)
    await hook({ hook_event_name: 'SessionStart', session_id: 's2' })
    await hook({ hook_event_name: 'SessionStart', source: 'resume' })
    expect([await reads(MAIN, 'a'), await reads({ session_id: 's2' }, 'a')]).toEqual(['revoked', 'allowed'])
  })

  test('a token stays revoked when the clock jumps ahead and back', async () => {
    const { workspace, hook, advance } = await family()
    const [holder] = await holdersOf(workspace, 'c1')
    revoke(workspace, { token: holder.id })
    advance(30 * 86_400)
    await hook({ hook_event_name: 'SessionStart' })
    advance(-30 * 86_400)
    expect(() => verifyToken(workspace, holder.token)).toThrow(/revoked/)
  })
})

describe('a session', () => {
  test('tells the coordinator how to narrow a task, with a block that works', async () => {
    const { hook, call } = project({ policy: team() })
    const { additionalContext } = JSON.parse(
      (await hook({ hook_event_name: 'SessionStart' })).stdout,
    ).hookSpecificOutput
    const [prompt] = /```capchain.*?```/s.exec(additionalContext)
    expect(await call(MAIN, 'Agent', { subagent_type: 'coder', prompt })).toBe('allowed')
  })

  test('releases its tokens at the end, and gets new ones on resume', async () => {
    const { workspace, spawn, hook, writes } = project({ policy: team() })
    const coder = await spawn(MAIN, 'c1', 'coder', only('cart'))
    const [before] = await holdersOf(workspace, 'c1')
    await hook({ hook_event_name: 'SessionEnd' })
    expect(() => verifyToken(workspace, before.token)).toThrow(/revoked/)
    expect(await writes(coder, 'src/cart/a')).toBe('expired')
    await hook({ hook_event_name: 'SessionStart', source: 'resume' })
    expect([await writes(coder, 'src/cart/a'), await writes(coder, 'src/a')]).toEqual(['allowed', 'denied_by_rule'])
    expect(() => verifyToken(workspace, before.token)).toThrow(/revoked/)
  })

  test('survives a clock that steps back', async () => {
    const { spawn, reads, advance } = project({ policy: team() })
    const coder = await spawn(MAIN, 'c1', 'coder')
    await reads(coder, 'a')
    advance(-5000)
    expect(await reads(coder, 'a')).toBe('allowed')
  })

  test('is forgotten after 90 idle days', async () => {
    const { workspace, spawn, reads, hook, advance } = project({ policy: team() })
    await reads(await spawn(MAIN, 'c1', 'coder'), 'a')
    await hook({ hook_event_name: 'SessionEnd' })
    passDays({ workspace, advance }, 98)
    await hook({ hook_event_name: 'SessionStart', session_id: 's2' })
    expect(flatten(await hierarchy(workspace)).map(({ id }) => id)).toEqual(['s2'])
    expect(workspace.store.db.all('SELECT 1 FROM spawns UNION ALL SELECT 1 FROM revocations')).toEqual([])
  })
})

test.each([
  ['a pause', ({ workspace }) => pause(workspace, 60)],
  ['observe mode', ({ setPolicy }) => setPolicy(team({}, { mode: 'observe' }))],
])('%s lets refusals through, but not revoked agents or attacks on capchain', async (_, relax) => {
  const shop = project({ policy: team() })
  const { workspace, spawn, writes, reads } = shop
  const revoked = await spawn(MAIN, 'c1', 'coder')
  revoke(workspace, { agent: 'c1' })
  relax(shop)
  expect([await writes(MAIN, 'docs/a'), await reads({ agent_id: 'ghost' }, 'a')]).toEqual(['allowed', 'allowed'])
  expect(await reads(revoked, 'a')).toBe('revoked')
  expect(await reads({ agent_id: 'ghost' }, workspace.keyring.file)).toBe('protected')
})

test('a pause outlasts a broken policy, and ends by itself', async () => {
  const { workspace, setPolicy, writes, advance } = project({ policy: team() })
  await writes(MAIN, 'a')
  setPolicy('roles: [')
  expect(await writes(MAIN, 'a')).toBe('invalid_policy')
  pause(workspace, 60)
  expect(await writes(MAIN, 'a')).toBe('allowed')
  advance(61)
  expect(await writes(MAIN, 'a')).toBe('invalid_policy')
})

test('over ten hours of idle gaps and policy edits, nobody is locked out and nothing taken comes back', async () => {
  const step = fc.record({ gap: fc.integer({ min: 1, max: 7000 }), edit: fc.boolean(), resume: fc.boolean() })
  const day = fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 40 }), async (steps) => {
    const { workspace, spawn, writes, reads, advance, setPolicy, hook } = project({ policy: team() })
    const cart = await spawn(MAIN, 'cart', 'coder', only('cart'))
    const tester = await spawn(cart, 'tester', 'tester')
    const [gone, blind] = [await spawn(MAIN, 'gone', 'coder'), await spawn(MAIN, 'blind', 'coder')]
    const timed = await spawn(MAIN, 'timed', 'coder', { ttl: '3h' })
    revoke(workspace, { agent: 'gone' })
    await revokeClaims(workspace, 'blind', ['scope:read'])
    let [elapsed, writesDocs] = [0, false]
    for (const { gap, edit, resume } of steps) {
      if (elapsed > 36_000) break
      elapsed += gap
      advance(gap)
      if (edit) {
        writesDocs = !writesDocs
        setPolicy(team({ allow: ['read file:**', 'write file:src/**', ...(writesDocs ? ['write file:docs/**'] : [])] }))
      }
      if (resume) for (const hook_event_name of ['SessionEnd', 'SessionStart']) await hook({ hook_event_name })
      expect([await writes(tester, 'src/cart/a.test.ts'), await reads(MAIN, 'a')]).toEqual(['allowed', 'allowed'])
      expect([await writes(cart, 'src/cart/a'), await writes(cart, 'src/a')]).toEqual(['allowed', 'denied_by_rule'])
      expect([await reads(gone, 'a'), await reads(blind, 'a')]).toEqual(['revoked', 'revoked'])
      expect(await writes(blind, 'docs/a')).toBe(writesDocs ? 'allowed' : 'not_granted')
      if (Math.abs(elapsed - 10_800) > 120)
        expect(await reads(timed, 'a')).toBe(elapsed < 10_800 ? 'allowed' : 'expired')
    }
    expect(elapsed).toBeGreaterThan(36_000)
  })
  await fc.assert(day, { numRuns: 2 })
})

test.each([
  ['date -u +%F && file README.md && git branch -a', 'allowed'],
  ['date -s yesterday', 'not_granted'],
  ['date 010203042030', 'not_granted'],
  ['file -C -m README.md', 'cannot_tell'],
])('by default, a read-only agent that runs "%s" is %s', async (command, code) => {
  const { spawn, call } = project()
  expect(await call(await spawn(MAIN, 'x', 'unheard-of'), 'Bash', { command })).toBe(code)
})
