import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { generateKey, issue, MemoryLedger, RevocationSet, Verifier } from '../index.js'

const root = generateKey()
const request = { scope: 'read', resource: 'memory:notes' }
const limited = () => issue(root, { agent: 'limited', allow: ['read memory:*'], maxUses: 5 })
const verifierOn = (spend, onDecision?) =>
  new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), ledger: { spend }, onDecision })

test('verifiers that share a ledger which answers later admit exactly the budget', async () => {
  const [shared, reported, { credential }] = [new MemoryLedger(), [], await limited()]
  const spend = (charges, now) => sleep(1).then(() => shared.spend(charges, now))
  const verifiers = [1, 2].map(() => verifierOn(spend, ({ code }) => reported.push(code)))
  const asked = Array.from({ length: 12 }, (_, index) => verifiers[index % 2].checkAsync(credential, request))
  const expected = [...Array(5).fill('allowed'), ...Array(7).fill('budget_spent')]
  expect((await Promise.all(asked)).map(({ code }) => code).sort()).toEqual(expected)
  expect(reported.sort()).toEqual(expected)
})

test('a ledger that fails refuses, and a refused call does not reach it', async () => {
  const { credential } = await limited()
  const verifier = verifierOn(() => Promise.reject(new Error('down')))
  expect(await verifier.checkAsync(credential, request)).toMatchObject({ authorized: false, code: 'internal_error' })
  expect((await verifier.checkAsync(credential, { ...request, scope: 'write' })).code).toBe('not_granted')
})
