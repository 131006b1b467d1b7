import { afterEach, describe, expect, test } from 'vitest'
import { append, credentialOf, forge, NOW, READ, testKey, tokenOf, WRITE } from '../../../test/support/forge.mjs'
import { requestOf, testVerifier } from '../../../test/support/verifier.js'
import { currentBackend, setBackend } from '../crypto/ed25519.js'
import { RevocationSet } from '../index.js'
import { Authenticator } from './authenticator.js'

const ALL = { allow: [[READ | WRITE, 'file', ['/srv/**']]] }
const READING = requestOf('read file:/srv/a')
const chain = forge({ ...ALL, agent: 'lead' }, { ...ALL, agent: 'coder', expires: NOW + 600 })
const credential = credentialOf(chain)

afterEach(() => setBackend(undefined))

function countSignatureChecks() {
  const backend = currentBackend()
  const counter = { checks: 0 }
  setBackend({ ...backend, verify: (...inputs) => ++counter.checks && backend.verify(...inputs) })
  return counter
}

describe('the cache', () => {
  test('checks each signature once, and expiry and revocation every time', () => {
    const counter = countSignatureChecks()
    const { codeOf, time, revocations } = testVerifier()
    const sibling = credentialOf(append(chain.slice(0, 1), ALL))
    expect([credential, credential, sibling].map((each) => codeOf(each, READING))).toEqual(Array(3).fill('allowed'))
    time.now += 600
    expect([credential, sibling].map((each) => codeOf(each, READING))).toEqual(['expired', 'allowed'])
    revocations.add(chain[0].id)
    expect(codeOf(sibling, READING)).toBe('revoked')
    expect(counter.checks).toBe(3)
  })

  test("derives a credential's public key once", () => {
    const backend = currentBackend()
    let derived = 0
    setBackend({ ...backend, expand: (seed) => ++derived && backend.expand(seed) })
    const { codeOf } = testVerifier()
    expect([codeOf(credential, READING), codeOf(credential, READING), derived]).toEqual(['allowed', 'allowed', 1])
  })

  test('lets no known link stand in a wrong place, or with a wrong key', () => {
    const { codeOf } = testVerifier()
    expect(codeOf(credential, READING)).toBe('allowed')
    expect(codeOf(credentialOf(chain.slice(1)), READING)).toBe('malformed')
    for (const _ of [1, 2]) expect(codeOf(credentialOf(chain, testKey('stranger')), READING)).toBe('bad_proof')
  })

  test('stops trusting a root at its end', () => {
    const { codeOf, time } = testVerifier({
      trust: [{ key: testKey('root').publicKey, purpose: 'root', until: NOW + 1 }],
    })
    expect(codeOf(credential, READING)).toBe('allowed')
    time.now++
    expect(codeOf(credential, READING)).toBe('untrusted_root')
  })

  test('is bounded, and keeps what is in use', () => {
    const authenticator = new Authenticator([testKey('root').publicKey], new RevocationSet(), 20_000)
    const counter = countSignatureChecks()
    for (let count = 0; count < 300; count++) {
      authenticator.prove(credentialOf(append(chain, { ...ALL, task: `T-${count}` })), {}, NOW)
      expect(authenticator.cached).toBeLessThan(45)
    }
    expect(authenticator.cached).toBeGreaterThan(15)
    expect(counter.checks).toBe(302)
  })

  test.each([0, Number.NaN])('of size %d holds nothing', (size) => {
    const authenticator = new Authenticator([testKey('root').publicKey], new RevocationSet(), size)
    expect(authenticator.prove(credential, {}, NOW).rights.chain.leaf.agent).toBe('coder')
    expect(authenticator.cached).toBe(0)
  })

  test.each([
    ['its own root', { signedBy: testKey('stranger') }, [], 'untrusted_root', 1],
    ['no root', { signedBy: testKey('stranger'), parent: Buffer.alloc(32) }, [], 'malformed', 0],
    ['a real root', { signedBy: testKey('stranger') }, chain.slice(0, 1), 'bad_signature', 2],
  ])("a stranger's long chain under %s costs little, and is not kept", (_, first, above, code, checks) => {
    const long = Array(30)
      .fill({})
      .reduce((links) => append(links), append(above, first))
    const authenticator = new Authenticator([testKey('root').publicKey], new RevocationSet())
    const counter = countSignatureChecks()
    expect(() => authenticator.verifyChain(tokenOf(long), NOW)).toThrow(expect.objectContaining({ code }))
    expect([counter.checks, authenticator.cached]).toEqual([checks, 0])
  })
})
