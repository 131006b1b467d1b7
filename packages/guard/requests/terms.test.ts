import fs from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { offering, orders, rich, tables } from '../../../test/support/requests.js'
import { outcome, team } from '../../../test/support/team.js'
import { searchAudit } from '../../store/audit-search.js'
import { fileTool, Requester, signRevocation } from '../index.js'
import { revokeClaims } from '../revocation/claims.js'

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
