import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { service } from '../../../test/support/service.js'
import { generateKey, RevocationSet, Verifier } from '../../core/index.js'
import { Guard } from '../index.js'
import { follow } from '../revocation/sync.js'

const READ = { scope: 'read', resource: 'memory:notes' }
const policyWith = (deny = []) => ({
  main: 'lead',
  deny,
  roles: { lead: { allow: ['read memory:*'], delegates: ['worker'] }, worker: { allow: ['read memory:*'] } },
})

/** A key that signs later, and only when it is up. */
function kms() {
  const key = generateKey()
  const signer = {
    publicKey: key.publicKey,
    calls: 0,
    isUp: true,
    async sign(message) {
      await sleep(2)
      this.calls++
      if (!this.isUp) throw new Error('The KMS is down')
      return key.sign(message)
    },
  }
  const verifier = new Verifier({ trust: [key.publicKey], revocations: new RevocationSet() })
  return { key, signer, codeOf: async (agent) => verifier.check((await agent.holder()).credential, READ).code }
}

function open(p, signer) {
  const guard = new Guard({ ...p.location, signer })
  onTestFinished(() => guard.close())
  return guard
}

test('tokens descend from the signer, which is asked once for each top-level token', async () => {
  const [p, { signer, codeOf }] = [project({ policy: policyWith() }), kms()]
  const guard = open(p, signer)
  const lead = await guard.spawn({ agent: 'lead', role: 'lead' })
  const worker = await lead.spawn({ agent: 'worker', role: 'worker' })
  expect([await codeOf(worker), (await worker.access('read', 'memory:notes')).code, signer.calls]).toEqual([
    'allowed',
    'allowed',
    1,
  ])
  p.setPolicy(policyWith(['read memory:notes']))
  expect([await codeOf(worker), signer.calls]).toEqual(['denied_by_rule', 2])
})

test('no root key on the disk is trusted afterwards, even if the signer is a key in memory', async () => {
  const [p, { key }] = [project({ policy: policyWith() }), kms()]
  const { keys } = open(p, key).trust
  const live = keys.filter(
    ({ purpose, exp = Number.POSITIVE_INFINITY }) => purpose === 'root' && exp > Date.now() / 1000,
  )
  expect(new Set(live.map(({ x }) => x))).toEqual(new Set([key.publicKey]))
  expect(fs.readFileSync(p.workspace.keyring.file, 'utf8')).not.toContain(key.exportSeed())
  expect(await p.json(['key', 'export', '--private', '--output', `${p.base}/root.jwk`])).toMatchObject({
    reason: expect.stringContaining('held by a signer'),
  })
  expect((await p.run(['doctor'])).stdout).toContain('held by a signer')
})

test('agents that start at once each get one token', async () => {
  const [p, { signer, codeOf }] = [project({ policy: policyWith() }), kms()]
  const guard = open(p, signer)
  const agents = await Promise.all(
    [1, 2, 3, 4, 5].map((n) => guard.spawn({ agent: `a${n}`, allow: ['read memory:*'] })),
  )
  expect([await Promise.all(agents.map(codeOf)), signer.calls]).toEqual([Array(5).fill('allowed'), 5])
})

test('while the signer is down nothing is made, and no outdated token is used', async () => {
  const [p, { signer }] = [project({ policy: policyWith() }), kms()]
  const guard = open(p, signer)
  const lead = await guard.spawn({ agent: 'lead', role: 'lead' })
  signer.isUp = false
  await expect(guard.spawn({ agent: 'late', role: 'lead' })).rejects.toThrow('The KMS is down')
  expect(() => guard.agent('late')).toThrow(/no agent/)
  p.setPolicy(policyWith(['read memory:other']))
  expect(await lead.access('read', 'memory:notes')).toMatchObject({ authorized: false, reason: 'The KMS is down' })
  signer.isUp = true
  expect((await lead.access('read', 'memory:notes')).code).toBe('allowed')
})

test('a process without the signer decides and revokes, and mints nothing from the root', async () => {
  const [p, { signer }] = [project({ policy: policyWith() }), kms()]
  const lead = await open(p, signer).spawn({ agent: 'lead', role: 'lead' })
  const check = ['claims', 'check', '--agent', 'lead', '--action', 'read', '--resource', 'memory:notes']
  expect((await p.json(check)).code).toBe('allowed')
  expect((await p.json(['token', 'mint', '--agent', 'other'])).suggestion).toContain('new Guard({ signer })')
  p.setPolicy(policyWith(['read memory:other']))
  expect((await p.run(['revoke', '--agent', 'lead'])).status).toBe(0)
  expect((await lead.access('read', 'memory:notes')).code).toBe('revoked')
})

test('agents outlast the change to a signer and back, and a signer that was replaced is refused', async () => {
  const [p, { signer, codeOf }] = [project({ policy: policyWith() }), kms()]
  await open(p).spawn({ agent: 'lead', role: 'lead' })
  const lead = open(p, signer).agent('lead')
  expect(await codeOf(lead)).toBe('allowed')
  expect((await p.run(['key', 'rotate'])).status).toBe(0)
  expect([await codeOf(lead), (await lead.access('read', 'memory:notes')).code]).toEqual(['untrusted_root', 'allowed'])
  expect(() => open(p, signer)).toThrow(/has been a root key/)
})

test('the signer signs the revocation of a worker that keeps its own key', async () => {
  const [p, { signer }] = [project({ policy: policyWith() }), kms()]
  const api = await service({ trust: [{ key: signer.publicKey, purpose: 'root' }] })
  await follow(p.workspace, { from: api.url, publisher: api.publisher })
  const guard = open(p, signer)
  const { id } = await (
    await guard.spawn({ agent: 'remote', role: 'worker', holder: generateKey().publicKey })
  ).holder()
  expect(await guard.deliver(guard.revoke({ agent: 'remote' }))).toEqual({ state: 'delivered' })
  expect(await api.listed()).toContain(id)
})

test.each([
  [{ publicKey: generateKey().publicKey }, /"publicKey" and "sign"/],
  [{ publicKey: 'arn:aws:kms:key/1', sign() {} }, /not an Ed25519 public key/],
])('the signer %j is refused', (signer, cause) => {
  expect(() => open(project(), signer)).toThrow(cause)
})
