import fs from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { project } from '../../../test/support/project.js'
import { outcome, team } from '../../../test/support/team.js'
import { toJwks } from '../../core/crypto/trust.js'
import { generateKey } from '../../core/index.js'
import { signApproval } from '../index.js'
import { revoke } from '../revocation/revoke.js'
import { editTrustFile } from '../workspace/trust-file.js'
import { approveRequest, denyRequest, listRequests } from './approvals.js'

const orders = { allow: ['write table:orders'], purpose: 'Fix a price' }

async function waiting(requests = { rules: [{ allow: ['write table:*'], approval: true }] }, terms = {}) {
  const made = await team({ requests }, terms)
  const ask = (what = orders) => outcome(made.worker.request(what))
  expect(await ask()).toBe('approval_pending')
  const [{ terms: request }] = await made.guard.pending()
  const trust = (purpose, ...keys) =>
    editTrustFile(made.guard.workspace.location, () =>
      toJwks(keys.map(({ publicKey }) => ({ key: publicKey, purpose }))),
    )
  return { ...made, ask, request, id: request.id, trust }
}

test('a list of requests searches the agents once for an approver, however many it approved', async () => {
  const { guard, ask } = await waiting()
  for (const table of ['a', 'b', 'c']) await ask({ allow: [`write table:${table}`] })
  for (const { terms } of await guard.pending()) await guard.approve(terms.id)
  const queries = vi.spyOn(guard.workspace.store.db, 'all')
  expect((await listRequests(guard.workspace, { all: true })).map(({ state }) => state)).toEqual(
    Array(4).fill('approved'),
  )
  expect(queries.mock.calls.filter(([sql]) => /FROM agents (?!WHERE id)/.test(sql))).toHaveLength(1)
})

describe('a person', () => {
  test('approves one request, which works once; repeats do not pile up', async () => {
    const { guard, worker, ask, request, id, uses } = await waiting()
    expect(request).toMatchObject({
      agent: 'worker',
      through: ['manager'],
      rights: orders.allow,
      purpose: 'Fix a price',
      ttl: 300,
    })
    expect(await ask({ ...orders, purpose: 'Please' })).toBe('approval_pending')
    expect(await guard.pending()).toHaveLength(1)
    expect((await guard.approve(id)).state).toBe('approved')
    expect(await ask({ allow: ['write table:*'] })).toBe('approval_pending')
    const lease = await worker.request(orders)
    expect(await uses(lease, 'write', 'table:orders')).toBe('allowed')
    expect(await outcome(lease.renew())).toBe('approval_pending')
    await lease.release()
    expect(await ask()).toBe('approval_pending')
    expect(await outcome(guard.approve(id))).toBe('unknown_request')
  })

  test('an approval expires, and so does the request', async () => {
    const { guard, ask, id, advance } = await waiting(undefined, { manager: { ttl: '3h' }, worker: { ttl: '3h' } })
    await guard.approve(id)
    advance(900)
    expect(await ask()).toBe('approval_pending')
    advance(2700)
    expect(await guard.pending()).toEqual([])
    expect(await outcome(guard.approve(id))).toBe('unknown_request')
  })

  test('denies, and the agent is told why', async () => {
    const { guard, worker, id } = await waiting()
    await guard.deny(id, 'use staging')
    await expect(worker.request(orders)).rejects.toMatchObject({
      code: 'request_denied',
      message: expect.stringContaining('use staging'),
    })
    expect(await outcome(guard.approve(id))).toBe('unknown_request')
  })

  test('cannot approve a deny away, even one that came later', async () => {
    const { guard, ask, id, file, write } = await waiting()
    await guard.approve(id)
    const policy = JSON.parse(fs.readFileSync(file('.capchain/policy.yaml'), 'utf8'))
    write('.capchain/policy.yaml', JSON.stringify({ ...policy, deny: ['write table:orders'] }))
    expect(await ask()).toBe('denied_by_rule')
  })

  test('an agent can wait for the answer', async () => {
    const { guard, worker, id } = await waiting()
    const lease = worker.request(orders, { wait: '10s' })
    setTimeout(() => guard.approve(id), 50)
    expect((await lease).granted).toEqual(orders.allow)
  })

  test('one agent cannot flood the list', async () => {
    const { guard, ask } = await waiting()
    for (let table = 1; table < 20; table++) await ask({ allow: [`write table:t${table}`] })
    expect(await ask({ allow: ['write table:last'] })).toBe('too_many_requests')
    expect(await guard.pending()).toHaveLength(20)
  })
})

describe('sensitivity', () => {
  const policy = {
    tools: {
      deploy: { sensitivity: 4 },
      wipe: { requires: ['capability:wipe'], sensitivity: 5 },
      look: { sensitivity: 3 },
    },
    attributes: { resources: { 'file:/**/keys/**': { sensitivity: 5 } } },
    requests: { approval_from: 4, rules: [{ allow: ['execute tool:*', 'read file:**'], claims: ['capability:wipe'] }] },
  }

  test.each([
    [{ tool: 'look' }, 'allowed'],
    [{ tool: 'deploy' }, 'approval_pending'],
    [{ allow: ['execute tool:d*'] }, 'approval_pending'],
    [{ allow: ['execute tool:mcp__ops__deploy'] }, 'approval_pending'],
    [{ claims: ['capability:wipe'] }, 'approval_pending'],
    [{ allow: ['read file:src/a.ts'] }, 'allowed'],
    [{ allow: ['read file:src/**'] }, 'approval_pending'],
    [{ allow: ['read file:shortcut/a'] }, 'approval_pending'],
  ])('%j: %s', async (ask, code) => {
    const { worker, write, file } = await team(policy)
    write('keys/a')
    fs.symlinkSync(file('keys'), file('shortcut'))
    expect(await outcome(worker.request(ask))).toBe(code)
  })

  test("a superior's function cannot waive it", async () => {
    const { manager, worker } = await team(policy, { manager: { allow: ['execute tool:*'] } })
    manager.onRequest(() => ({ approval: false }))
    expect(await outcome(worker.request({ tool: 'deploy' }))).toBe('approval_pending')
  })
})

describe('m of n keys', () => {
  const [first, second, third] = [generateKey(), generateKey(), generateKey()]
  const twoOf = (...keys) => ({
    approvers: keys.map((key) => key.publicKey),
    rules: [{ allow: ['write table:*'], approval: 2 }],
  })

  test('it takes two different keys, which may sign elsewhere', async () => {
    const { guard, ask, id, request, trust, clock } = await waiting(twoOf(first, second, third))
    trust('approver', first, second, third)
    await guard.approve(id, first)
    expect((await guard.approve(id, first)).approvedBy).toEqual([first.publicKey])
    expect(await ask()).toBe('approval_pending')
    const altered = await signApproval(third, { ...request, rights: ['read table:orders'] }, clock)
    expect(await outcome(guard.acceptApproval(altered))).toBe('unknown_request')
    const signed = await signApproval(third, JSON.parse(JSON.stringify(request)), clock)
    await guard.acceptApproval(signed)
    expect(await ask()).toBe('allowed')
    expect(await outcome(guard.acceptApproval(signed))).toBe('unknown_request')
  })

  test('a key counts only while it is trusted to approve, and listed', async () => {
    const { guard, ask, id, trust } = await waiting(twoOf(first, second))
    trust('root', first)
    expect(await outcome(guard.approve(id, first))).toBe('not_an_approver')
    trust('approver', first, second, third)
    for (const key of [third, undefined]) expect(await outcome(guard.approve(id, key))).toBe('not_an_approver')
    for (const key of [first, second]) await guard.approve(id, key)
    guard.revoke({ key: second.publicKey })
    expect(await ask()).toBe('approval_pending')
  })

  test("no agent's key approves, even a trusted one", async () => {
    const { guard, worker, manager, id, trust } = await waiting()
    const keys = [(await worker.holder()).signer, (await manager.holder()).signer]
    trust('approver', ...keys)
    for (const key of keys) expect(await outcome(guard.approve(id, key))).toBe('not_an_approver')
  })
})

describe('in the hook', () => {
  const policy = {
    main: 'lead',
    deny: ['read file:docs/secret.md'],
    roles: {
      lead: { allow: ['execute cmd:*'], delegates: ['coder'] },
      coder: { allow: ['execute cmd:ls', 'execute cmd:grep'] },
    },
    requests: {
      rules: [
        { conditions: ['agent.role == "coder"'], allow: ['read file:docs/**', 'read file:notes/**'], ttl: 60 },
        { allow: ['execute cmd:npm publish'], approval: true },
        { allow: ['write file:out/**'], max_uses: 1 },
        { allow: ['execute cmd:npm run deploy staging', 'read url:https://example.org/docs/**'] },
      ],
    },
  }

  async function withCoder(extra, block) {
    const shop = project({ policy: { ...policy, ...extra } })
    const coder = await shop.spawn({}, 'c1', 'coder', block)
    const asked = () => shop.workspace.store.grants.unexpired('c1', 0).filter(({ terms }) => terms.requested)
    const bash = (command, event) => shop.hook({ ...coder, tool_name: 'Bash', tool_input: { command }, ...event })
    return { shop, coder, asked, bash }
  }

  test('what may be asked for is granted on the spot, to that agent alone, and again after it expires', async () => {
    const { shop, coder, asked } = await withCoder()
    for (let call = 0; call < 3; call++) expect(await shop.reads(coder, 'docs/a.md')).toBe('allowed')
    expect(asked()).toHaveLength(1)
    expect(await shop.reads({}, 'docs/a.md')).toBe('not_granted')
    expect(await shop.reads(coder, 'src/a.ts')).toBe('not_granted')
    expect(await shop.reads(coder, 'docs/secret.md')).toBe('denied_by_rule')
    shop.advance(61)
    expect(await shop.reads(coder, 'docs/a.md')).toBe('allowed')
    expect(asked()).toHaveLength(2)
  })

  test('a whole folder is granted for a search, and nothing for a call that would still be refused', async () => {
    const { shop, asked, bash } = await withCoder()
    for (const name of ['notes/a', 'notes/deep/b', 'src/c']) shop.write(name)
    expect((await bash('grep x notes/a src/c')).code).toBe('not_granted')
    expect(asked()).toEqual([])
    expect((await bash('grep -r x notes')).code).toBe('allowed')
  })

  test('only a grant that would let the very call through is made', async () => {
    const { shop, coder, asked, bash } = await withCoder()
    const fetches = (url) => shop.call(coder, 'WebFetch', { url })
    shop.write('notes/a')
    for (const command of ['npm run deploy live', 'grep -r x .', "'a b*' --odd"])
      expect((await bash(command)).status).toBe(2)
    expect([await fetches('https://example.org/'), asked()]).toEqual(['not_granted', []])
    expect((await bash('npm run deploy staging')).code).toBe('allowed')
    expect(await fetches('https://example.org/docs/a?page=2')).toBe('allowed')
    expect((await bash('npm run deploy live')).code).toBe('not_granted')
  })

  test("a task's block, a revocation and a spent budget all hold", async () => {
    const { shop, coder, asked } = await withCoder({}, { only: ['read file:docs/api/**'] })
    expect(await shop.reads(coder, 'docs/a.md')).toBe('denied_by_rule')
    expect(await shop.reads(coder, 'docs/api/a.md')).toBe('allowed')
    revoke(shop.workspace, { token: asked()[0].issued.link })
    expect(await shop.reads(coder, 'docs/api/a.md')).toBe('revoked')
    expect([await shop.writes(coder, 'out/a'), await shop.writes(coder, 'out/a')]).toEqual(['allowed', 'budget_spent'])
  })

  test('a refusal names one pending request, and each approval lets one call through', async () => {
    const { shop, bash } = await withCoder()
    for (let round = 0; round < 2; round++) {
      await bash('npm publish')
      const { code, stderr } = await bash('npm publish')
      const [{ terms }, ...others] = await listRequests(shop.workspace)
      expect([code, others, terms.rights]).toEqual(['approval_pending', [], ['execute cmd:npm publish']])
      expect(stderr).toContain(`capchain requests approve ${terms.id}`)
      await approveRequest(shop.workspace, terms.id)
      expect((await bash('npm publish')).code).toBe('allowed')
      expect((await bash('npm publish', { hook_event_name: 'PermissionRequest' })).stdout).toBeUndefined()
    }
    await bash('npm publish')
    await denyRequest(shop.workspace, (await listRequests(shop.workspace))[0].terms.id)
    expect((await bash('npm publish')).code).toBe('request_denied')
  })

  test('no agent can run the command that approves', async () => {
    const { shop } = await withCoder()
    for (const command of ['capchain requests approve abc', 'npx capchain requests deny abc']) {
      expect(await shop.call({}, 'Bash', { command })).toBe('protected')
    }
    expect(await shop.call({}, 'Bash', { command: 'capchain requests list' })).toBe('allowed')
  })

  test('observe mode grants nothing', async () => {
    const { shop, coder, asked } = await withCoder({ mode: 'observe' })
    expect([await shop.reads(coder, 'docs/a.md'), asked()]).toEqual(['allowed', []])
  })
})
