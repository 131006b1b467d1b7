import { describe, expect, test } from 'vitest'
import {
  append,
  credentialOf,
  EXECUTE,
  forge,
  HOLD,
  NOW,
  presentationOf,
  READ,
  testKey,
  tokenOf,
  WRITE,
} from '../../../test/support/forge.mjs'
import { requestOf, testVerifier } from '../../../test/support/verifier.js'
import { CapchainError, inspect, issue, MemoryLedger, PrivateKey, Verifier } from '../index.js'

const ALL = { allow: [[READ | WRITE, 'file', ['/srv/**']]] }
const READING = requestOf('read file:/srv/a')
const chain = forge({ ...ALL, agent: 'lead' }, { ...ALL, agent: 'coder', expires: NOW + 600 })
const credential = credentialOf(chain)
const mint = (terms) => issue(new PrivateKey(testKey('root').seed), terms, { clock: () => NOW * 1000 })

describe('a refusal explains itself', () => {
  const { verifier } = testVerifier()

  test('a missing claim', async () => {
    const claims = ['role:worker', 'scope:read', 'scope:write', 'resource:memory:*', 'context:swarm:1']
    const worker = await mint({ agent: 'worker-1', claims })
    expect({ ...verifier.check(worker.credential, { claim: 'scope:admin' }, { context: { swarm: '1' } }) }).toEqual({
      authorized: false,
      code: 'not_granted',
      reason: 'Missing required claim: scope:admin',
      agent: 'worker-1',
      link: worker.id,
      required_claims: ['scope:admin'],
      agent_claims: ['role:worker', 'context:swarm:1', 'scope:read', 'scope:write', 'read memory:*', 'write memory:*'],
      missing_claims: ['scope:admin'],
      suggestion: 'Ask for a token that allows scope:admin.',
    })
  })

  test('a right that is missing above, and a name that a hand-built link gave itself', () => {
    const wide = forge(
      { ...ALL, agent: 'lead' },
      {
        agent: 'coder',
        allow: [
          [READ, 'file', ['/**']],
          [HOLD, 'scope', ['admin']],
        ],
      },
    )
    expect(verifier.check(credentialOf(wide), requestOf('read file:/etc/a'))).toMatchObject({
      reason: 'coder is not granted read file:/etc/a, as lead above it is not',
      link: wide[0].id,
      required_claims: ['scope:read', 'resource:file:/etc/a'],
      agent_claims: ['read file:/**'],
    })
    expect(verifier.check(credential, requestOf('read file:/etc/a'))).toMatchObject({
      reason: 'coder is not granted read file:/etc/a',
      link: chain[1].id,
    })
  })

  test('a deny', () => {
    const denied = forge({ ...ALL, deny: [[READ, 'file', ['/x', '/srv/*']]] }, ALL)
    expect(verifier.check(credentialOf(denied), READING)).toMatchObject({
      code: 'denied_by_rule',
      reason: 'read file:/srv/a is denied by the rule "read file:/srv/*"',
      rule: 'read file:/srv/*',
      link: denied[0].id,
    })
  })

  test('a deny, before a missing allow', () => {
    const denied = credentialOf(forge({ deny: ALL.allow }))
    expect(verifier.check(denied, READING).code).toBe('denied_by_rule')
  })

  test('a broken chain, by the link at fault', () => {
    const reasonFor = (links) => verifier.verify(tokenOf(links)).reason
    expect(reasonFor([chain[0], chain[0]])).toBe('Link 2 does not follow from the one before')
    expect(reasonFor(append(chain, { signedBy: testKey('stranger') }))).toBe("Link 3: The link's signature is wrong")
    expect(reasonFor(append(chain, { signedBy: testKey('stranger'), format: 1 }))).toBe(
      'Link 3 is not signed by the holder of the one before',
    )
    expect(reasonFor(append(chain, { unknown: 1 }))).toBe('Link 3: The payload has an unknown field')
  })

  test('a bare token, a short key, and a path that is not canonical', () => {
    const reasonFor = (text, request = READING) => verifier.check(text, request).reason
    expect(reasonFor(tokenOf(chain))).toMatch(/^A bare token authorises nothing/)
    for (const seed of ['AAAA', '!']) {
      expect(reasonFor(credential.replace(/[^.]+$/, seed))).toBe("The credential's key is not the key of its last link")
    }
    expect(reasonFor(credential, requestOf('read file:a'))).toContain('give an absolute path')
  })

  test('whatever patterns a delegate wrote', () => {
    const odd = credentialOf(forge({ allow: [[READ, 'url', ['https://a..b:99999/%']]] }))
    expect(JSON.parse(JSON.stringify(verifier.check(odd, READING))).agent_claims).toEqual([
      'read url:https://a..b:99999/%',
    ])
  })

  test('without the secret', () => {
    const secret = credential.split('.').at(-1)
    for (const text of [credential.slice(1), `${credential}.`, credential.replace('capsecret1', 'cap1'), secret]) {
      const decision = verifier.check(text, READING)
      expect(decision.authorized).toBe(false)
      expect(JSON.stringify(decision)).not.toContain(secret)
    }
  })
})

describe('bad input is refused, and never thrown', () => {
  test.each(
    [undefined, null, 7, {}, '', 'cap1', 'cap1.', 'capsecret1.a', 'cap2.a', `cap1.${'a'.repeat(10_000_000)}`].map(
      (text) => [text],
    ),
  )('token %#', (text) => {
    const { verifier } = testVerifier()
    expect(verifier.verify(text).code).toBe('malformed')
    expect(verifier.check(text, READING).code).toMatch(/^(malformed|bad_proof)$/)
  })

  test.each([
    null,
    7,
    {},
    { ...READING, claim: 'scope:admin' },
    { claim: 'role:lead' },
    { claim: 7 },
    ...[undefined, ['read'], 'hold', 'constructor', 'read,write'].map((scope) => ({ ...READING, scope })),
    ...['/srv/a', 'File:/srv/a', 'file:', 'file:srv/a', 'file:/srv//a', 'file:/srv/./a', 'file:/srv/a/', 'file:/srv/..']
      .concat(['file:/srv/a\0', 'file:/srv/\ud800', 'scope:read', 'tool:', ['file:/srv/a']])
      .map((resource) => ({ scope: 'read', resource })),
    ...['file:/srv/', 'tool:'].map((start) => ({ scope: 'read', resource: start + 'a'.repeat(8193) })),
  ])('request %#', (request) => {
    expect(testVerifier().verifier.check(credential, request).code).toBe('malformed')
  })

  test.each([
    ['segments', `/srv${'/a'.repeat(255)}`, '/a'],
    ['characters', '/srv/'.padEnd(8192, 'a'), 'a'],
  ])('a path at the limit of %s is judged, and one past it is not', (_, path, more) => {
    const { codeOf } = testVerifier()
    expect([path, path + more].map((each) => codeOf(credential, `read file:${each}`))).toEqual(['allowed', 'malformed'])
  })

  test('a token at the limit of length is read, and one past it is not', () => {
    const reasonFor = (length) => testVerifier().verifier.verify('cap1.'.padEnd(length, 'A')).reason
    expect(reasonFor(65_536)).toMatch(/^Link 1: /)
    expect(reasonFor(65_537)).toBe('A token is at most 65536 characters')
  })
})

test('a token survives a byte order mark, CRLF and wrapping', () => {
  expect(testVerifier().codeOf(`\ufeff ${credential.replace(/.{64}/g, '$&\r\n')}\n`, READING)).toBe('allowed')
})

test('a bare token verifies, and authorises nothing', () => {
  const { verifier, codeOf, time } = testVerifier()
  expect(verifier.verify(tokenOf(chain))).toMatchObject({
    authorized: true,
    code: 'allowed',
    agent: 'coder',
    link: chain[1].id,
  })
  expect(codeOf(tokenOf(chain), READING)).toBe('bad_proof')
  time.now += 600
  expect(verifier.verify(tokenOf(chain))).toMatchObject({
    authorized: false,
    code: 'expired',
    reason: 'The token of coder expired at 2027-01-01T00:10:00Z',
  })
})

test('a verifier on a network takes presentations only', () => {
  const { codeOf } = testVerifier({ audience: 'files.example', requirePresentation: true })
  expect(codeOf(credential, READING)).toBe('bad_proof')
  expect(codeOf(presentationOf(chain, READING), READING)).toBe('allowed')
  expect(codeOf(presentationOf(chain, READING), READING)).toBe('replayed')
  expect(codeOf(` ${presentationOf(chain, READING, { issuedAt: NOW + 1 })}`, READING)).toBe('replayed')
  expect(codeOf(presentationOf(chain, READING, { nonce: Buffer.alloc(16) }), READING)).toBe('allowed')
  expect(testVerifier().codeOf(presentationOf(chain, READING), READING)).toBe('bad_proof')
})

test('the caller cannot state its own context, facts or other names', () => {
  const where = [['environment.network', '==', 'office']]
  const bound = credentialOf(forge({ allow: [[READ, 'file', ['/srv/**'], [], where]], context: [['swarm', '1']] }))
  const [context, facts] = [{ swarm: '1' }, { 'environment.network': 'office' }]
  const { codeOf } = testVerifier()
  expect(codeOf(bound, READING, { context, facts })).toBe('allowed')
  expect(codeOf(bound, { ...READING, context }, { facts })).toBe('wrong_context')
  expect(codeOf(bound, READING, { context: Object.create(context), facts })).toBe('wrong_context')
  expect(codeOf(bound, { ...READING, facts, attributes: facts }, { context })).toBe('not_granted')
  expect(codeOf(credential, { scope: 'read', resource: 'file:/etc/a', equivalents: ['file:/srv/a'] })).toBe(
    'not_granted',
  )
})

test('small rights never add up', () => {
  const pay = (tool, most) => [EXECUTE, 'tool', [tool], [], [['amount', '<=', most]]]
  const rights = credentialOf(
    forge({ allow: [[READ, 'file', ['/a']], [WRITE, 'file', ['/b']], pay('tip', 999), pay('pay', 5)] }),
  )
  const { codeOf } = testVerifier()
  expect(codeOf(rights, 'write file:/a')).toBe('not_granted')
  expect(codeOf(rights, 'read memory:/a')).toBe('not_granted')
  expect(codeOf(rights, { scope: 'execute', resource: 'tool:pay', attributes: { amount: 6 } })).toBe('not_granted')
})

describe('what cannot be checked is refused', () => {
  const broken = () => {
    throw new Error('the disk is full')
  }

  test('revocations must be given', () => {
    expect(() => new Verifier({ trust: [] })).toThrow('A verifier needs revocations')
  })

  test('a credential with the wrong key, even where only its chain is asked about', () => {
    const wrong = credential.replace(/[^.]+$/, new PrivateKey(new Uint8Array(32)).exportSeed())
    expect([credential, wrong].map((text) => testVerifier().verifier.verify(text).code)).toEqual([
      'allowed',
      'bad_proof',
    ])
  })

  test('a chain that does not verify, naming the link at fault', () => {
    const { root, leaf } = inspect(credential)
    const forged = tokenOf(chain).replace(/.(?=.{10}$)/, (letter) => (letter === 'A' ? 'B' : 'A'))
    expect(testVerifier().verifier.verify(forged)).toMatchObject({ code: 'bad_signature', link: leaf.id })
    expect(testVerifier({ trust: [] }).verifier.verify(credential)).toMatchObject({
      code: 'untrusted_root',
      link: root.id,
    })
  })

  test('a misspelt option', () => {
    expect(() => testVerifier({ requirePresentations: true })).toThrow('"requirePresentations" is not known')
  })

  test.each([async () => undefined, () => Promise.reject(new Error('down'))])(
    'a ledger or list that waits',
    (later) => {
      const limited = credentialOf(forge({ ...ALL, agent: 'lead', maxUses: 5 }))
      const own = { hasLink: () => false, hasKey: () => false, claimsAt: () => undefined }
      expect(testVerifier({ revocations: own }).codeOf(credential, READING)).toBe('allowed')
      for (const options of [{ ledger: { spend: later } }, { revocations: { ...own, assertFresh: later } }]) {
        expect(testVerifier(options).verifier.check(limited, READING)).toMatchObject({
          authorized: false,
          code: 'invalid_input',
          reason: expect.stringContaining('returned a promise'),
        })
      }
    },
  )

  test('a stale list, even for a cached credential', () => {
    const { codeOf, revocations } = testVerifier()
    expect(codeOf(credential, READING)).toBe('allowed')
    revocations.assertFresh = (now) => {
      if (now === NOW) throw new CapchainError('stale_revocations', 'Too old')
    }
    expect(codeOf(credential, READING)).toBe('stale_revocations')
  })

  test('a broken clock, list or callback', () => {
    expect(testVerifier({ clock: () => Number.NaN }).verifier.check(credential, READING).authorized).toBe(false)
    for (const options of [
      { clock: broken },
      { revocations: { hasLink: broken, hasKey: broken } },
      { onDecision: broken },
    ]) {
      expect(testVerifier(options).verifier.check(credential, READING)).toEqual({
        authorized: false,
        code: 'internal_error',
        reason: 'the disk is full',
      })
    }
  })

  test('the callback sees allows and refusals', () => {
    const seen = []
    const { codeOf } = testVerifier({ onDecision: ({ code }, request) => seen.push([code, request]) })
    expect([codeOf(credential, READING), codeOf('junk', READING)]).toEqual(['allowed', 'malformed'])
    expect(seen).toEqual([
      ['allowed', READING],
      ['malformed', READING],
    ])
  })
})

describe('budgets', () => {
  test('are shared by the subtree, and delegating refills nothing', () => {
    const lead = forge({ ...ALL, agent: 'lead', maxUses: 3 })
    const [small, large] = [1, 99].map((maxUses) => credentialOf(append(lead, { ...ALL, maxUses })))
    const { codeOf, verifier } = testVerifier({ ledger: new MemoryLedger() })
    expect(codeOf(small, 'read file:/etc/a')).toBe('not_granted')
    expect([small, small, large, large].map((each) => codeOf(each, READING))).toEqual([
      'allowed',
      'budget_spent',
      'allowed',
      'allowed',
    ])
    expect(verifier.check(large, READING)).toMatchObject({
      code: 'budget_spent',
      reason: 'The 3 uses of lead are spent',
    })
  })

  test('are not spent by a replay', () => {
    const limited = forge({ ...ALL, maxUses: 2 })
    const { codeOf } = testVerifier({ ledger: new MemoryLedger(), audience: 'files.example' })
    const codes = [1, 1, 2, 3].map((n) =>
      codeOf(presentationOf(limited, READING, { nonce: Buffer.alloc(16, n) }), READING),
    )
    expect(codes).toEqual(['allowed', 'replayed', 'allowed', 'budget_spent'])
  })

  test('are the only reason to ask the ledger about a credential', () => {
    const { codeOf } = testVerifier({ ledger: { spend: () => expect.unreachable() } })
    expect(codeOf(credential, READING)).toBe('allowed')
  })

  test('of zero allow nothing', () => {
    expect(
      testVerifier({ ledger: new MemoryLedger() }).codeOf(credentialOf(forge({ ...ALL, maxUses: 0 })), READING),
    ).toBe('budget_spent')
  })

  test('a ledger forgets what expired, and a clock that steps back does not revive it', () => {
    const ledger = new MemoryLedger()
    const charge = (account, expires) => ({ kind: 'nonce', account, limit: 1, expires, agent: 'a' })
    const [old, live] = [charge('old', 100), charge('live', 101)]
    expect(ledger.spend([old, live], 0)).toBeUndefined()
    for (let count = 0; count < 2000; count++) expect(ledger.spend([charge(`${count}`, 500)], 100)).toBeUndefined()
    expect([old, live].map((each) => ledger.spend([each], 50))).toEqual([old, live])
    expect(ledger.spend([charge('unseen', 100)], 50)?.account).toBe('unseen')
    expect(ledger.spend([charge('unseen', 101)], 50)).toBeUndefined()
  })
})
