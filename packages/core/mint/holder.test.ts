import { webcrypto } from 'node:crypto'
import { inspect as show } from 'node:util'
import { describe, expect, test } from 'vitest'
import { NOW, testKey } from '../../../test/support/forge.mjs'
import { testVerifier } from '../../../test/support/verifier.js'
import { randomBytes } from '../bytes.js'
import { generateKey, Holder, inspect, issue, LIMITS, PrivateKey, RevocationSet, Verifier } from '../index.js'

const root = new PrivateKey(testKey('root').seed)
const clock = () => NOW * 1000
const leadWith = (terms = {}) => issue(root, { agent: 'lead', allow: ['read,write file:/srv/**'], ...terms }, { clock })
const refusal = (code, text) => ({ name: 'CapchainError', code, message: expect.stringContaining(text) })

test('issue, delegate, check, revoke', async () => {
  const root = generateKey()
  const lead = await issue(root, { agent: 'lead', allow: ['read,write file:/srv/app/**'], ttl: '1h' })
  const coder = await lead.delegate({
    agent: 'coder-1',
    allow: ['write file:/srv/app/src/**'],
    ttl: '10m',
    task: 'T-7',
  })
  const revocations = new RevocationSet()
  const verifier = new Verifier({ trust: [root.publicKey], revocations })
  const check = () => verifier.check(coder.credential, { scope: 'write', resource: 'file:/srv/app/src/a.ts' })
  expect(check()).toEqual({
    authorized: true,
    code: 'allowed',
    reason: 'Allowed by "write file:/srv/app/src/**"',
    agent: 'coder-1',
    link: coder.id,
    rule: 'write file:/srv/app/src/**',
  })
  revocations.add(lead.id)
  expect(check()).toMatchObject({
    authorized: false,
    code: 'revoked',
    link: lead.id,
    reason: 'The token of lead was revoked',
  })
})

test('a link carries its terms', async () => {
  const lead = await leadWith()
  const terms = { agent: 'équipe-1', role: 'coder', task: 'T-7', audience: 'files', maxUses: 5, maxDepth: 2 }
  const coder = await lead.delegate({ ...terms, ttl: '1m30s', context: { b: '2', a: '1' }, deny: ['read tool:x'] })
  expect(inspect(coder.token).leaf).toMatchObject({
    ...terms,
    id: coder.id,
    parent: lead.id,
    signer: lead.signer.publicKey,
    holder: coder.signer.publicKey,
    notBefore: NOW,
    expires: NOW + 90,
    context: { a: '1', b: '2' },
    allow: [],
    deny: [{ scopes: 1, kind: 'tool', patterns: ['x'] }],
  })
  expect(coder.expires).toEqual(new Date((NOW + 90) * 1000))
})

test('equal terms give distinct ids', async () => {
  const holder = generateKey()
  expect((await leadWith({ holder })).id).not.toBe((await leadWith({ holder })).id)
})

describe('delegating', () => {
  test("cuts expiry and depth to the parent's", async () => {
    const lead = await leadWith({ ttl: '5m', maxDepth: 2 })
    const coder = await lead.delegate({ agent: 'coder', ttl: '7d', maxDepth: 9 })
    expect(coder.chain.leaf).toMatchObject({ expires: NOW + 300, maxDepth: 1 })
    const tester = await coder.delegate({ agent: 'tester' })
    await expect(tester.delegate({ agent: 'x' })).rejects.toMatchObject(refusal('too_deep', 'tester may not delegate'))
  })

  test.each([
    ['execute file:/srv/a', 'execute file:/srv/a'],
    ['read,admin file:/srv/a', 'admin file:/srv/a'],
    ['read file:/**', 'read file:/**'],
    ['read file:/srv*', 'read file:/srv*'],
    ['write file:/srv/keys/a', 'write file:/srv/keys/a'],
    ['read file:/flat/**', 'read file:/flat/**'],
    ['execute tool:*', 'execute tool:*'],
  ])('names what the parent lacks of %s', async (rule, lacking) => {
    const allow = ['read,write file:/srv/**', 'read file:/flat/*', 'execute tool:get*']
    const lead = await leadWith({ allow, deny: ['write file:/srv/keys/**'] })
    await expect(lead.delegate({ agent: 'coder', allow: [rule] })).rejects.toMatchObject(
      refusal('not_granted', `lead does not hold "${lacking}"`),
    )
  })

  test('hands on a rule that is partly denied or limited, and the limits still bind', async () => {
    const allow = ['write file:/srv/**', 'execute tool:pay']
    const lead = await leadWith({
      allow: [allow[0], { rule: allow[1], where: { amount: { max: 5 } } }],
      deny: ['write file:/srv/keys/**', { rule: allow[1], where: { amount: 3 } }],
    })
    const { credential } = await lead.delegate({ agent: 'coder', allow })
    const { codeOf } = testVerifier()
    const pay = (amount) => codeOf(credential, { scope: 'execute', resource: 'tool:pay', attributes: { amount } })
    expect([5, 6, 3].map(pay)).toEqual(['allowed', 'not_granted', 'denied_by_rule'])
    expect(codeOf(credential, 'write file:/srv/keys/a')).toBe('denied_by_rule')
  })

  test('refuses a token that could never be used', async () => {
    const lead = await leadWith({ context: { swarm: '1' }, audience: 'files' })
    const delegating = (terms) => expect(lead.delegate({ agent: 'coder', ...terms }))
    await delegating({ context: { swarm: '2' } }).rejects.toMatchObject(refusal('invalid_input', 'both "1" and "2"'))
    await delegating({ audience: 'db' }).rejects.toMatchObject(refusal('invalid_input', 'only for files'))
    await delegating({ audience: 'files', context: { swarm: '1' } }).resolves.toBeInstanceOf(Holder)
    const later = Holder.from(lead.credential, { clock: () => (NOW + 3600) * 1000 })
    await expect(later.delegate({ agent: 'coder' })).rejects.toMatchObject(refusal('expired', 'lead expired'))
  })

  test('never puts a key from above into a credential', async () => {
    const lead = await leadWith()
    const needsOwnKey = refusal('invalid_input', 'a key of its own')
    await expect(leadWith({ holder: root })).rejects.toMatchObject(needsOwnKey)
    for (const holder of [root, lead.signer]) {
      await expect(lead.delegate({ agent: 'coder', holder })).rejects.toMatchObject(needsOwnKey)
    }
  })
})

test.each([
  [{ max_uses: 1 }, '"max_uses" is not known'],
  [{ maxUses: [] }, '"maxUses" must be'],
  [{ maxUses: -1 }, '"maxUses" must be'],
  [{ maxDepth: null }, '"maxDepth" must be'],
  [{ maxDepth: 1.5 }, '"maxDepth" must be'],
  [{ audience: [] }, '"audience" must be'],
  [{ agent: undefined }, '"agent" must be'],
  [{ agent: 'a\nb' }, '"agent" must be'],
  [{ task: 'x'.repeat(257) }, '"task" must be'],
  [{ role: '\ud800' }, '"role" must be'],
  [{ context: new Map([['swarm', '1']]) }, '"context" must be'],
  [{ context: 'swarm:1' }, '"context" must be'],
  [{ context: { swarm: 1 } }, 'The context must be pairs'],
  [{ deny: 'read file:/a' }, '"deny" must be a list'],
  [{ deny: ['read file:.env'] }, 'relative path'],
  [{ allow: [{ rule: 'read file:/**', except: ['file:.env'] }] }, 'relative path'],
  [{ allow: [{ rule: 'execute tool:pay', where: { n: { max: -3e9 } } }] }, 'below -2147483648'],
  [{ ttl: 0 }, 'not a duration'],
  [{ holder: 'abc' }, 'not an Ed25519 public key'],
  [{ holder: null }, 'not an Ed25519 public key'],
  [{ holder: `AQ${'A'.repeat(41)}` }, 'small order'],
])('refuses the terms %o', async (terms, message) => {
  await expect(leadWith(terms)).rejects.toMatchObject(refusal('invalid_input', message))
})

describe('keys', () => {
  async function kmsKey() {
    const { privateKey, publicKey } = await webcrypto.subtle.generateKey('Ed25519', false, ['sign', 'verify'])
    const sign = async (message) => new Uint8Array(await webcrypto.subtle.sign('Ed25519', privateKey, message))
    return { publicKey: (await webcrypto.subtle.exportKey('jwk', publicKey)).x, sign }
  }
  const request = { scope: 'read', resource: 'file:/srv/a' }

  test('a signer that waits, and cannot export its key, issues, delegates and presents', async () => {
    const [kmsRoot, holder] = [await kmsKey(), await kmsKey()]
    const lead = await issue(kmsRoot, { agent: 'lead', allow: ['read file:/srv/**'], holder }, { clock })
    const coders = await Promise.all(['a', 'b'].map((agent) => lead.delegate({ agent, allow: ['read file:/srv/a'] })))
    const { codeOf } = testVerifier({ trust: [kmsRoot.publicKey], audience: 'files' })
    const proofs = [await lead.present({ audience: 'files', request }), ...coders.map(({ credential }) => credential)]
    expect(proofs.map((proof) => codeOf(proof, request))).toEqual(['allowed', 'allowed', 'allowed'])
    expect(() => lead.credential).toThrow('The key of lead cannot be exported')
  })

  test('a signer that uses the wrong key fails at once', async () => {
    const wrong = { ...(await kmsKey()), publicKey: root.publicKey }
    await expect(issue(wrong, { agent: 'lead' })).rejects.toMatchObject(refusal('bad_signature', root.publicKey))
  })

  test('a holder makes its own key and sends only the public half', async () => {
    const key = generateKey()
    const minted = await leadWith({ holder: key.publicKey })
    expect(() => minted.credential).toThrow('lead keeps its own key')
    expect(() => Holder.from(minted.token)).toThrow('A bare token has no key')
    expect(() => Holder.from(minted.token, { key: generateKey() })).toThrow("not the token's holder key")
    expect(testVerifier().codeOf(Holder.from(minted.token, { key }).credential, request)).toBe('allowed')
  })

  test('logging a key or a holder shows no secret', async () => {
    const lead = await leadWith()
    const shown = [lead, lead.signer].flatMap((each) => [
      JSON.stringify(each),
      show(each, { depth: 9, showHidden: true }),
    ])
    expect(shown.join()).not.toContain(lead.signer.exportSeed())
    expect(Object.keys(lead.signer)).toEqual(['publicKey'])
  })

  test('random bytes are never given twice, or given wiped', () => {
    const drawn = Array.from({ length: 300 }, (_, count) => Buffer.from(randomBytes([12, 32, 1500][count % 3])))
    const words = drawn.flatMap((bytes) => bytes.toString('hex').match(/.{16}/g))
    expect(drawn.slice(0, 3).map(({ length }) => length)).toEqual([12, 32, 1500])
    expect(new Set(words).size).toBe(words.length)
  })

  test('a key survives export, and a seed of another length is refused', () => {
    expect(new PrivateKey(root.exportJwk().d).publicKey).toBe(testKey('root').publicKey)
    expect(() => new PrivateKey(new Uint8Array(31))).toThrow('32 bytes')
  })

  test('a presentation needs an audience and a request that is JSON', async () => {
    const lead = await leadWith()
    await expect(lead.present({ request })).rejects.toMatchObject(refusal('invalid_input', 'needs an audience'))
    for (const bad of [undefined, { n: Number.NaN }, { n: 1n }]) {
      await expect(lead.present({ audience: 'a', request: bad })).rejects.toMatchObject(
        refusal('invalid_input', 'JSON'),
      )
    }
  })
})

describe('limits', () => {
  const rules = (count, width = 1) => Array.from({ length: count }, (_, n) => `read file:/${'x'.repeat(width)}${n}`)

  test('patterns in a link', async () => {
    expect((await leadWith({ allow: rules(LIMITS.patterns) })).chain.leaf.allow[0].patterns).toHaveLength(1024)
    const deny = [{ rule: 'read file:/a', except: ['file:/b'] }]
    await expect(leadWith({ allow: rules(1023), deny })).rejects.toMatchObject(refusal('invalid_input', 'at most 1024'))
  })

  test('characters in a token', async () => {
    await expect(leadWith({ allow: rules(50, 1000) })).rejects.toMatchObject(refusal('invalid_input', 'over 65536'))
  })

  test('the largest token that can be minted can also be presented', async () => {
    const allow = rules(47, 1000)
    let [largest, width] = [undefined, 600]
    while (!largest && width > 0) largest = await leadWith({ allow: [...allow, ...rules(1, width--)] }).catch(() => {})
    const audience = '\u20ac'.repeat(LIMITS.labelCharacters)
    const request = { scope: 'read', resource: allow[0].slice(5) }
    expect(largest.token.length).toBeGreaterThan(63_900)
    expect(testVerifier({ audience }).codeOf(await largest.present({ audience, request }), request)).toBe('allowed')
  })

  test('links in a chain', async () => {
    let holder = await leadWith()
    for (let depth = 1; depth < LIMITS.links; depth++)
      holder = await holder.delegate({ agent: 'a', allow: ['read file:/srv/a'] })
    expect(testVerifier().codeOf(holder.credential, 'read file:/srv/a')).toBe('allowed')
    await expect(holder.delegate({ agent: 'a' })).rejects.toMatchObject({ code: 'too_deep' })
  })
})
