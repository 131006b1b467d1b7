import { expect, onTestFinished, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { generateKey, Holder, MemoryLedger, RevocationSet, Verifier } from '../../core/index.js'
import { Guard } from '../index.js'
import { renewing } from '../requests/renewing.js'
import { revokeClaims } from '../revocation/claims.js'

const READ = { scope: 'read', resource: 'memory:notes' }
const allow = ['read,write memory:*']

/** A worker with a key of its own and ten minutes, and a tool that counts uses by itself. */
async function setUp(terms = {}) {
  const p = project()
  const { clock } = p.workspace
  const guard = new Guard({ ...p.location, clock })
  onTestFinished(() => guard.close())
  const key = generateKey()
  const lead = await guard.spawn({ agent: 'lead', allow, ttl: '2h' })
  const { token } = await (
    await lead.spawn({ agent: 'worker', allow, ttl: '10m', holder: key.publicKey, ...terms })
  ).holder()
  const [first, sent] = [Holder.from(token, { key, clock }), []]
  const latest = renewing(first, (message) => sent.push(message) && guard.answer(message), { clock })
  const tool = new Verifier({ trust: guard.trust, revocations: new RevocationSet(), ledger: new MemoryLedger(), clock })
  const use = async () => tool.check((await latest()).credential, READ).code
  return { ...p, guard, first, latest, sent, use }
}

test('a worker that is renewed works on past its first token, and asks only when that is half spent', async () => {
  const { guard, advance, use, sent } = await setUp()
  await guard.renew('worker', '30m')
  expect([await use(), sent.length]).toEqual(['allowed', 0])
  advance(700)
  expect([await Promise.all([use(), use()]), await use(), sent.length]).toEqual([['allowed', 'allowed'], 'allowed', 1])
  advance(1200)
  expect(await use()).toBe('expired')
})

test('asking renews nothing, and what has ended stays ended', async () => {
  const { guard, advance, use, first, latest } = await setUp()
  advance(400)
  expect([await use(), (await latest()).id]).toEqual(['allowed', first.id])
  advance(300)
  expect(await use()).toBe('expired')
  await expect(guard.renew('worker', '1h')).rejects.toMatchObject({ code: 'expired' })
})

test('renewal refills no budget', async () => {
  const { guard, advance, use } = await setUp({ maxUses: 2 })
  expect(await use()).toBe('allowed')
  await guard.renew('worker')
  advance(700)
  expect([await use(), await use()]).toEqual(['allowed', 'budget_spent'])
})

test('renewal undoes no revocation, and revoking the old token ends the new one', async () => {
  const { guard, first } = await setUp()
  await revokeClaims(guard.workspace, 'worker', ['scope:write'])
  const { token } = await guard.renew('worker')
  const caller = { proof: Holder.from(token, { key: first.signer }).credential }
  const codeOf = async (scope) => (await guard.check({ caller, needs: [{ need: 'resource', ...READ, scope }] })).code
  expect([await codeOf('read'), await codeOf('write')]).toEqual(['allowed', 'revoked'])
  guard.revoke({ token: first.id })
  expect(await codeOf('read')).toBe('revoked')
  await expect(guard.renew('worker')).rejects.toMatchObject({ code: 'revoked' })
})

test("it never shortens a token, nor outlasts its superior's", async () => {
  const { guard, first, json } = await setUp()
  expect((await guard.renew('worker', '1m')).id).toBe(first.id)
  expect((await guard.renew('worker', '9h')).expires).toEqual((await guard.agent('lead').holder()).expires)
  const { expires } = await json(['token', 'renew', '--agent', 'lead', '--ttl', '3h'])
  expect((await guard.agent('worker').holder()).expires).toEqual(new Date(expires))
})

test('a coordinator that cannot be reached leaves the worker its token', async () => {
  const { first, advance, workspace } = await setUp()
  advance(400)
  const latest = renewing(first, () => Promise.reject(new Error('down')), { clock: workspace.clock })
  expect(await latest()).toBe(first)
})
