// Other ways to ask for the same thing, which must not get more.
import fs from 'node:fs'
import { describe, expect, test } from 'vitest'
import { outcome, team } from '../../../test/support/team.js'
import { fileTool } from '../index.js'

const offering = (...rules) => ({ requests: { rules } })

describe('a rule that needs approval, above a wider one that needs none', () => {
  const policy = offering(
    { allow: ['write file:out/prod/**', 'execute cmd:git push', 'write table:prices'], approval: true },
    { allow: ['write file:out/**', 'execute cmd:git', 'write table:*', 'execute tool:files'] },
  )

  test.each([
    [{ allow: ['write file:out/*/a.txt'] }, 'file:out/prod/a.txt', 'file:out/test/a.txt'],
    [{ tool: 'files', allow: ['write file:out/**'] }, 'file:out/prod/a.txt', 'file:out/a.txt'],
    [{ allow: ['write table:main.*'] }, 'table:main.prices', 'table:main.orders'],
  ])('%j gets only the rest', async (ask, guarded, free) => {
    const { worker, uses } = await team(policy)
    const lease = await worker.request(ask)
    expect([await uses(lease, 'write', guarded), await uses(lease, 'write', free)]).toEqual(['not_granted', 'allowed'])
  })

  test('another spelling waits too', async () => {
    const { worker } = await team(policy)
    expect(await outcome(worker.request({ allow: ['write table:main.PRICES'] }))).toBe('approval_pending')
  })

  test('a call waits even if it also lacks something that is free', async () => {
    const { guard, worker } = await team(policy)
    const bash = (command) => outcome(worker.check({ tool: 'Bash', input: { command } }))
    expect(await bash('git status && git push')).toBe('approval_pending')
    await guard.approve((await guard.pending())[0].terms.id)
    expect(await bash('git status && git push')).toBe('allowed')
    expect([await bash('git status'), await bash('git push')]).toEqual(['allowed', 'approval_pending'])
  })

  test('a flag that needs approval is not given with its command', async () => {
    const { worker } = await team(
      offering({ allow: ['execute cmd:git push -f'], approval: true }, { allow: ['execute cmd:git push'] }),
    )
    const bash = (command) => outcome(worker.check({ tool: 'Bash', input: { command } }))
    expect([await bash('git push origin'), await bash('git push origin -f')]).toEqual(['allowed', 'approval_pending'])
  })

  test('what the later rule names itself, or the earlier one excepts, stays free', async () => {
    const { worker, uses } = await team(
      offering(
        { allow: ['execute tool:files', { rule: 'write file:out/**', except: ['file:out/tmp/**'] }], approval: true },
        { allow: ['execute tool:files', 'write file:out/**'] },
      ),
    )
    const lease = await worker.request({ allow: ['write file:out/tmp/**'] })
    expect(await uses(lease, 'write', 'file:out/tmp/a')).toBe('allowed')
    const tools = await team(
      offering(
        { allow: ['execute tool:files', 'write file:out/**'], approval: true },
        { allow: ['execute tool:files', 'read file:docs/**'] },
      ),
    )
    tools.guard.register(fileTool({ base: tools.guard.folder }))
    expect((await tools.worker.request({ tool: 'files', allow: ['read file:docs/**'] })).cut).toEqual([])
  })

  test('a small call does not earn a token for a large one', async () => {
    const large = { rule: 'execute tool:refund', where: { cents: { min: 5000 } } }
    const small = { rule: 'execute tool:refund', where: { cents: { max: 4999 } } }
    for (const [later, code] of [
      [small, 'allowed'],
      ['execute tool:refund', 'approval_pending'],
    ]) {
      const { worker } = await team(offering({ allow: [large], approval: true }, { allow: [later] }))
      const refund = (cents) => outcome(worker.check({ tool: 'refund', input: { cents } }))
      expect([await refund(100), await refund(9000)]).toEqual([code, 'approval_pending'])
    }
  })

  test('it binds only the agents that meet its conditions', async () => {
    const [strict, wide] = policy.requests.rules
    const { worker, uses } = await team(offering({ ...strict, conditions: ['agent.role == "lead"'] }, wide))
    expect(await uses(await worker.request({ allow: ['write file:out/**'] }), 'write', 'file:out/prod/a')).toBe(
      'allowed',
    )
  })
})

describe('a capability', () => {
  const capabilities = { billing: ['read table:cards'] }
  const rules = [{ claims: ['capability:billing'] }, { allow: ['read url:*'] }]
  const billing = { claims: ['capability:billing'] }

  test('is as sensitive as the rules that it brings, and the approver sees them', async () => {
    const attributes = { resources: { 'table:cards': { sensitivity: 5 } } }
    const { guard, worker } = await team({ capabilities, attributes, requests: { rules, approval_from: 4 } })
    expect(await outcome(worker.request(billing))).toBe('approval_pending')
    expect((await guard.pending())[0].terms.rights).toEqual(['capability:billing', 'read table:cards'])
  })

  test("brings the asker's own memory, and not its superior's", async () => {
    const notes = { claims: ['capability:notes'] }
    const { worker, uses } = await team({ capabilities: { notes: ['write memory:own'] }, ...offering(notes) })
    const lease = await worker.request(notes)
    expect(await uses(lease, 'write', 'memory:worker')).toBe('allowed')
    expect(await uses(lease, 'write', 'memory:manager')).toBe('not_granted')
  })

  test('excludes what those rules exclude', async () => {
    const { worker } = await team({
      capabilities,
      requests: { rules },
      exclusive: [['read table:cards', 'read url:*']],
    })
    await worker.request({ allow: ['read url:*'] })
    expect(await outcome(worker.request(billing))).toBe('exclusive')
  })
})

test('a command is as sensitive as any flag that it could be given', async () => {
  const attributes = { resources: { 'cmd:git push -f': { sensitivity: 5 } } }
  const { worker } = await team({ attributes, requests: { rules: [{ allow: ['execute cmd:git'] }], approval_from: 4 } })
  expect(await outcome(worker.request({ allow: ['execute cmd:git push origin'] }))).toBe('approval_pending')
})

test("a superior's function also binds what is granted on the spot, and adds nothing to it", async () => {
  const { manager, worker } = await team(offering({ allow: ['read table:orders', 'read table:users'] }), {
    manager: { allow: ['read table:*'] },
  })
  manager.onRequest(({ rights }) => !rights.includes('read table:users'))
  const codes = []
  for (const table of ['orders', 'users', 'cards']) codes.push(await outcome(worker.access('read', `table:${table}`)))
  expect(codes).toEqual(['allowed', 'not_granted', 'not_granted'])
})

test.each(['file:data/**', 'file:/**'])('a symlink does not lead past an exception to %s', async (wide) => {
  const { worker, uses, write, file } = await team(
    offering({ allow: ['read file:logs/**', { rule: `read ${wide}`, except: ['file:data/secret/**'] }] }),
  )
  for (const name of ['logs/a.log', 'data/secret/key']) write(name)
  fs.symlinkSync(file('data/secret'), file('logs/out'))
  const lease = await worker.request({ allow: ['read file:logs/out/**', 'read file:logs/a.log'] })
  expect(await uses(lease, 'read', 'file:data/secret/key')).not.toBe('allowed')
  expect(await uses(lease, 'read', 'file:logs/a.log')).toBe('allowed')
})

test("a rule's folder may be a symlink, on the spot too", async () => {
  const { worker, write, file } = await team(offering({ allow: ['read file:logs/**'] }))
  for (const name of ['disk/logs/a.log', 'disk/key']) write(name)
  fs.symlinkSync(file('disk/logs'), file('logs'))
  expect(await outcome(worker.access('read', 'file:logs/a.log'))).toBe('allowed')
  expect(await outcome(worker.access('read', 'file:disk/key'))).toBe('not_granted')
})

test('a call may lack rights that different rules offer', async () => {
  const { manager, worker, write } = await team(
    offering({ allow: ['execute cmd:cat'] }, { allow: ['read file:docs/**'] }),
  )
  write('docs/a')
  const bash = (command) => outcome(worker.check({ tool: 'Bash', input: { command } }))
  expect(await bash('cat docs/a src/b')).toBe('not_granted')
  expect((await manager.delegations()).filter(({ requested }) => requested)).toEqual([])
  expect(await bash('cat docs/a')).toBe('allowed')
})
