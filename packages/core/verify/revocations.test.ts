import { describe, expect, test } from 'vitest'
import { append, credentialOf, forge, HOLD, NOW, READ, testKey, WRITE } from '../../../test/support/forge.mjs'
import { requestOf, testVerifier } from '../../../test/support/verifier.js'
import { issue, PrivateKey, RevocationSet } from '../index.js'

const mint = (terms) => issue(new PrivateKey(testKey('root').seed), terms, { clock: () => NOW * 1000 })
const ALL = { allow: [[READ, 'file', ['/**']]] }

describe('revoking one claim', () => {
  const claims = ['scope:read', 'scope:write', 'resource:memory:*', 'resource:tasks:*', 'capability:spawn']
  const asked = ['read memory:a', 'write memory:a', 'write tasks:a', 'scope:read', 'scope:write', 'capability:spawn']

  test.each([
    ['scope:write', ['write memory:a', 'write tasks:a', 'scope:write']],
    ['resource:memory:*', ['read memory:a', 'write memory:a']],
    ['resource:memory:b', []],
    ['write memory:a', ['write memory:a']],
    [' read, write memory:a ', ['read memory:a', 'write memory:a']],
    ['capability:spawn', ['capability:spawn']],
    ['role:worker', asked],
    ['context:swarm:a b', asked],
  ])('%s takes %j from the subtree, and nothing from others', async (claim, taken) => {
    const lead = await mint({ agent: 'lead', claims })
    const [worker, sibling] = await Promise.all(['worker', 'sibling'].map((agent) => lead.delegate({ agent, claims })))
    const helper = await worker.delegate({ agent: 'helper', claims })
    const { codeOf, revocations } = testVerifier()
    const codes = ({ credential }) => asked.map((access) => codeOf(credential, access))
    expect(codes(helper)).toEqual(asked.map(() => 'allowed'))
    revocations.addClaim(worker.id, claim)
    for (const holder of [worker, helper]) {
      expect(codes(holder)).toEqual(asked.map((access) => (taken.includes(access) ? 'revoked' : 'allowed')))
    }
    for (const holder of [lead, sibling]) expect(codes(holder)).toEqual(asked.map(() => 'allowed'))
  })

  test('is named in the refusal, adds to earlier ones, and leaves the list of claims', async () => {
    const worker = await mint({ agent: 'worker', claims })
    const { verifier, revocations, codeOf } = testVerifier()
    revocations
      .addClaim(worker.id, 'scope:write')
      .addClaim(worker.id, 'resource:tasks:*')
      .addClaim(worker.id, 'scope:write')
    expect(revocations.claimsAt(worker.id)).toEqual(['scope:write', 'resource:tasks:*'])
    expect(verifier.check(worker.credential, requestOf('write memory:a'))).toMatchObject({
      reason: 'write memory:a needs scope:write, which was revoked from worker',
      link: worker.id,
      rule: 'scope:write',
      agent_claims: ['scope:read', 'read memory:*', 'capability:spawn'],
    })
    expect(codeOf(worker.credential, 'write file:/a')).toBe('not_granted')
  })

  test.each([
    ['resource:memory:own', 'read memory:worker'],
    ['read tasks:assigned', 'read tasks:T-7'],
  ])('%s means what it meant when it was minted', async (claim, access) => {
    const worker = await mint({ agent: 'worker', task: 'T-7', allow: ['read memory:own', 'read tasks:assigned'] })
    const { codeOf, revocations } = testVerifier()
    expect(codeOf(worker.credential, access)).toBe('allowed')
    revocations.addClaim(worker.id, claim)
    expect(codeOf(worker.credential, access)).toBe('revoked')
  })

  test('a capability takes its rules, even from a child that dropped the mark, and leaves other rules', () => {
    const marked = (pattern, capability) => [WRITE, 'file', [pattern], [], [], capability]
    const lead = forge({
      allow: [[HOLD, 'capability', ['edit']], marked('/**', 'edit'), marked('/log', 'log'), [WRITE, 'file', ['/tmp']]],
    })
    const child = credentialOf(append(lead, { allow: [[WRITE, 'file', ['/**']]] }))
    const { codeOf, revocations } = testVerifier()
    revocations.addClaim(lead[0].id, 'capability:edit')
    expect(['/a', '/log', '/tmp'].map((path) => codeOf(child, `write file:${path}`))).toEqual([
      'revoked',
      'allowed',
      'allowed',
    ])
  })
})

test("a child that takes another's name and key gets only its own link revoked", () => {
  const lead = forge(ALL)
  const victim = append(lead, { ...ALL, agent: 'victim' })
  const impostor = append(append(lead, { ...ALL, agent: 'rogue' }), { ...ALL, agent: 'victim' })
  expect(impostor[2].key).toBe(victim[1].key)
  const { codeOf, revocations } = testVerifier()
  revocations.add(impostor[2].id)
  expect([impostor, victim].map((each) => codeOf(credentialOf(each), 'read file:/a'))).toEqual(['revoked', 'allowed'])
})

test('a revoked link has no second spelling', () => {
  // Each length leaves another number of spare bits in the last character.
  for (const task of ['a', 'ab', 'abc']) {
    const [link] = forge({ ...ALL, task })
    const { codeOf, revocations } = testVerifier()
    revocations.add(link.id)
    const endings = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/=']
    const spellings = endings.flatMap((last) => [link.text.slice(0, -1) + last, link.text + last])
    const codes = spellings.map((text) => codeOf(credentialOf([{ ...link, text }]), 'read file:/a'))
    expect(codes.filter((code) => code !== 'malformed' && code !== 'bad_signature')).toEqual(['revoked'])
  }
})

test('a revoked key ends every link that it holds or signed, and no other', () => {
  const [first, renewed, other] = [{ agent: 'a' }, { agent: 'a', task: 'next' }, { agent: 'b' }].map((terms) =>
    forge({ ...ALL, ...terms }),
  )
  const { codeOf, revocations } = testVerifier()
  revocations.addKey(testKey('a').publicKey)
  const codes = [first, renewed, append(first, ALL), other].map((each) => codeOf(credentialOf(each), 'read file:/a'))
  expect(codes).toEqual(['revoked', 'revoked', 'revoked', 'allowed'])
})

test('what would silently revoke nothing is an error', () => {
  const revocations = new RevocationSet()
  const id = 'a'.repeat(64)
  for (const bad of [id.toUpperCase(), `${id}0`, ` ${id}`, [id], undefined])
    expect(() => revocations.add(bad)).toThrow('64 lower-case')
  expect(() => revocations.addClaim('coder', 'scope:read')).toThrow('64 lower-case')
  expect(() => revocations.addKey(id)).toThrow('not an Ed25519 public key')
  expect(() => revocations.addClaim(id, 'scope:wrte')).toThrow('not a scope')
  expect(() => revocations.addClaim(id, 'write file:src/**')).toThrow('relative path')
})
