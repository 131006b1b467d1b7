import { decodeJwt, generateKeyPair, UnsecuredJWT } from 'jose'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { CLIENT, identityProvider, policyFor } from '../../../test/support/identity-provider.js'
import { generateKey, Holder, MemoryLedger, RevocationSet, signPersonRevocation, Verifier } from '../../core/index.js'
import { compilePolicy } from '../../policy/compile.js'
import { combine } from '../../policy/layers.js'
import { rolesFor } from '../../policy/people.js'
import { grant } from '../agents/grant.js'
import { importToken } from '../agents/tokens.js'
import { exportJwt, Guard, searchAudit } from '../index.js'

const READ = { scope: 'read', resource: 'memory:notes' }
const allow = ['read memory:notes']
const reads = async (agent) => (await agent.access('read', 'memory:notes')).code
const outcome = (promise) => promise.then(() => 'allowed').catch(({ code }) => code)

async function setUp(lead, settings) {
  const provider = await identityProvider()
  let offset = 0
  const clock = () => Date.now() + offset
  const guard = Guard.temporary({ policy: policyFor(provider, lead), clock, ...settings })
  onTestFinished(() => guard.close())
  const now = () => Math.floor(clock() / 1000)
  return {
    ...{ provider, guard, now },
    verifier: new Verifier({ trust: guard.trust, revocations: new RevocationSet(), ledger: new MemoryLedger(), clock }),
    exchange: async (claims, options) => guard.exchange(await provider.sign({ iat: now(), ...claims }), options),
    advance: (seconds) => {
      offset += seconds * 1000
    },
  }
}

describe('an exchange', () => {
  test('gives the first role that the claims meet, or the one asked for, and refuses anyone else', async () => {
    const { provider, guard } = await setUp()
    const roleOf = async (name, options) =>
      guard.exchange(await provider.signIn(name), options).then(
        async (agent) => (await agent.holder()).chain.leaf.role,
        ({ code }) => code,
      )
    expect(await roleOf('ada')).toBe('lead')
    expect(await roleOf('ada', { role: 'reader' })).toBe('reader')
    expect(await roleOf('bob')).toBe('reader')
    expect(await roleOf('bob', { role: 'lead' })).toBe('not_granted')
    expect(await roleOf('eve')).toBe('not_granted')
    expect(searchAudit(guard.workspace, { person: 'eve' })).toMatchObject([{ event: 'grant', code: 'not_granted' }])
    expect(await outcome(guard.exchange(await provider.signIn('ada', { clientId: 'other' })))).toBe('wrong_audience')
  })

  test('refuses every token that is not a current ID token of a named issuer for a named client', async () => {
    const { provider, guard, now } = await setUp()
    const { sign } = provider
    const cases = [
      ['untrusted_issuer', (await identityProvider()).sign()],
      ['untrusted_issuer', sign({ iss: `${provider.issuer}/` })],
      ['bad_signature', sign({}, {}, (await generateKeyPair('ES256')).privateKey)],
      ['bad_signature', sign({}, { kid: 'unknown' })],
      ['bad_signature', sign({}, { alg: 'HS256' }, new Uint8Array(32))],
      ['bad_signature', new UnsecuredJWT(decodeJwt(await sign())).encode()],
      ['wrong_audience', sign({ aud: undefined })],
      ['wrong_audience', sign({ aud: [CLIENT, 'other'] })],
      ['wrong_audience', sign({ azp: 'other' })],
      ['allowed', sign({ aud: [CLIENT, 'other'], azp: CLIENT })],
      ['expired', sign({ iat: now() - 400 })],
      ['not_yet_valid', sign({ iat: now() + 200 })],
      ['not_yet_valid', sign({ nbf: now() + 200 })],
      ['malformed', sign({}, { typ: 'at+jwt' })],
      ['malformed', sign({ events: {} })],
      ...[{ exp: undefined }, { sub: undefined }, { sub: 'a\nb' }, { sub: 7 }, { auth_time: 'now' }].map((claims) => [
        'malformed',
        sign(claims),
      ]),
      ...['', 'a.b.c', undefined, sign({ filler: 'x'.repeat(40_000) })].map((text) => ['malformed', text]),
    ]
    const codes = await Promise.all(cases.map(async ([, token]) => outcome(guard.exchange(await token))))
    expect(codes).toEqual(cases.map(([code]) => code))
  })

  test('fails while the issuer is down', async () => {
    const { provider, exchange } = await setUp()
    provider.stop()
    expect(await outcome(exchange())).toBe('unreachable')
  })

  test('takes an ID token once, however its signature is spelled, and not for a mistake in the options', async () => {
    const { provider, guard } = await setUp()
    const idToken = await provider.sign()
    await guard.spawn({ agent: 'taken', allow })
    for (const options of [
      { agent: 'taken' },
      { agent: '' },
      { holder: 'short' },
      { ttl: '1y' },
      { holder: guard.workspace.rootKey() },
    ]) {
      expect(await outcome(guard.exchange(idToken, options))).toBe('invalid_input')
    }
    const racing = await Promise.all([1, 2, 3].map(() => outcome(guard.exchange(idToken))))
    expect(racing.sort()).toEqual(['allowed', 'replayed', 'replayed'])
    const respelled = idToken.slice(0, -1) + String.fromCharCode(idToken.charCodeAt(idToken.length - 1) + 1)
    expect(await outcome(guard.exchange(respelled))).toMatch(/replayed|bad_signature/)
  })

  test('binds the token to the key that is named, which a nonce can fix', async () => {
    const { provider, guard, verifier } = await setUp()
    const key = generateKey()
    const idToken = await provider.signIn('ada', { nonce: `capchain:${key.publicKey}:r4nd0m` })
    for (const holder of [undefined, generateKey().publicKey]) {
      expect(await outcome(guard.exchange(idToken, { holder }))).toBe('bad_proof')
    }
    const { token } = await (await guard.exchange(idToken, { holder: key.publicKey })).holder()
    expect(verifier.check(token, READ).code).toBe('bad_proof')
    expect(verifier.check(Holder.from(token, { key }).credential, READ)).toMatchObject({
      code: 'allowed',
      person: provider.person('ada'),
    })
  })

  test('lasts its ttl, and only another exchange by the same person makes that longer', async () => {
    const { guard, exchange, advance } = await setUp()
    const lead = await exchange({}, { agent: 'lead' })
    const worker = await lead.spawn({ agent: 'worker', allow, ttl: '1h' })
    await grant(guard.workspace, { agent: 'lead', role: 'lead', ttl: 86_400 })
    expect(await outcome(guard.renew('lead', '1h'))).toBe('invalid_input')
    advance(400)
    expect(await outcome(exchange({ sub: 'another' }, { agent: 'lead' }))).toBe('invalid_input')
    expect(await outcome(exchange({ groups: [] }, { agent: 'lead' }))).toBe('invalid_input')
    await exchange({}, { agent: 'lead' })
    advance(400)
    expect([await reads(lead), await reads(worker)]).toEqual(['allowed', 'allowed'])
    advance(201)
    expect([await reads(lead), await reads(worker)]).toEqual(['expired', 'expired'])
  })

  test("refills no person's budget, here or at a verifier, until its period is over", async () => {
    const { exchange, verifier, advance, now } = await setUp({ max_uses: 3, per: '1d' })
    advance(86_400 - (now() % 86_400))
    const both = async (agent) => [await reads(agent), verifier.check((await agent.holder()).credential, READ).code]
    const first = await exchange({}, { agent: 'lead' })
    const agents = [first, await first.spawn({ agent: 'worker', allow }), await exchange()]
    for (const agent of agents) expect(await both(agent)).toEqual(['allowed', 'allowed'])
    for (const agent of [await exchange(), await exchange({}, { agent: 'lead' })]) {
      expect(await both(agent)).toEqual(['budget_spent', 'budget_spent'])
    }
    const { holder } = await first.request({ allow: ['read reports:q1'] })
    expect(verifier.check(holder.credential, { scope: 'read', resource: 'reports:q1' }).code).toBe('budget_spent')
    expect(await both(await exchange({ sub: 'another' }))).toEqual(['allowed', 'allowed'])
    advance(86_400)
    expect(await both(await exchange())).toEqual(['allowed', 'allowed'])
  })
})

describe('the person', () => {
  test('is in every token below, however it was given, and in every entry and JWT', async () => {
    const { provider, guard, exchange } = await setUp()
    const person = provider.person('ada')
    const lead = await exchange({}, { agent: 'lead' })
    const deployer = await lead.spawn({ agent: 'deployer', role: 'deployer', ttl: '1m' })
    const chains = [
      await deployer.holder(),
      await guard.renew('deployer', '5m'),
      await (await lead.holder()).delegate({ agent: 'offline', allow }),
      (await deployer.request({ allow: ['read reports:q1'] })).holder,
      await grant(guard.workspace, { agent: 'deployer', role: 'reader' }),
    ].map(({ chain }) => chain)
    expect(chains.map((chain) => chain.person)).toEqual(Array(5).fill(person))
    expect(await deployer.access('execute', 'deploy:web')).toMatchObject({ code: 'allowed', person })
    expect(await deployer.access('write', 'memory:notes')).toMatchObject({ authorized: false, person })
    expect(decodeJwt(await exportJwt(guard.workspace, 'deployer')).person).toEqual({ iss: person.issuer, sub: 'ada' })
    guard.revoke({ agent: 'deployer' })
    const entries = searchAudit(guard.workspace, { agent: 'lead' })
    expect(new Set(entries.map(({ event }) => event))).toEqual(
      new Set(['grant', 'request', 'decision', 'operator', 'revocation']),
    )
    expect(searchAudit(guard.workspace, { person: 'ada' })).toEqual(entries)
  })

  test("cannot be mixed with another's, or with nobody's, in one agent", async () => {
    const { guard, exchange } = await setUp()
    await exchange({}, { agent: 'ada' })
    await exchange({ sub: 'bob' }, { agent: 'bob' })
    await guard.spawn({ agent: 'nobody', role: 'lead' })
    for (const [agent, from] of [
      ['ada', 'bob'],
      ['ada', 'nobody'],
      ['nobody', 'ada'],
    ]) {
      await expect(grant(guard.workspace, { agent, from, role: 'reader' })).rejects.toThrow(`${agent} acts for`)
    }
    const key = generateKey()
    const [first, second] = await Promise.all(
      ['ada', 'bob'].map(async (id) =>
        (await guard.agent(id).holder()).delegate({ agent: 'worker', allow, holder: key }),
      ),
    )
    importToken(guard.workspace, first)
    expect(() => importToken(guard.workspace, second)).toThrow('worker acts for ada')
  })

  test('is not taken from an agent whose name a presented chain uses, nor from a chain that is not proven', async () => {
    const { guard, exchange } = await setUp()
    const { token } = await (await exchange({}, { agent: 'lead' })).holder()
    const posing = await (await (await guard.spawn({ agent: 'other', allow })).holder()).delegate({
      agent: 'lead',
      allow,
    })
    for (const proof of [posing.credential, token]) await guard.check({ caller: { proof }, tool: 'any' })
    const entries = searchAudit(guard.workspace, { event: 'decision' })
    expect(entries.map(({ person }) => person)).toEqual([undefined, undefined])
  })
})

describe('revoking a person', () => {
  test('ends all their agents and old ID tokens, and a later sign-in lets them in again', async () => {
    const { provider, guard, exchange, advance, now } = await setUp()
    const person = provider.person('ada')
    const [lead, second, bobs] = [
      await exchange({}, { agent: 'lead' }),
      await exchange(),
      await exchange({ sub: 'bob' }),
    ]
    const worker = await lead.spawn({ agent: 'worker', allow })
    const { credential } = await (await lead.holder()).delegate({ agent: 'offline', allow })
    const [unused, before] = [await provider.signIn('ada'), now()]
    expect(guard.revoke({ person }).cutOff.toSorted()).toEqual(['lead', second.id, 'worker'])
    expect(await Promise.all([lead, second, worker, bobs].map(reads))).toEqual([
      'revoked',
      'revoked',
      'revoked',
      'allowed',
    ])
    expect(await guard.check({ caller: { proof: credential }, tool: 'any' })).toMatchObject({ code: 'revoked', person })
    expect(await outcome(grant(guard.workspace, { agent: 'lead', role: 'reader' }))).toBe('revoked')
    advance(40)
    expect(await outcome(guard.exchange(unused))).toBe('revoked')
    // As a refresh token would give them.
    expect(await outcome(exchange({ auth_time: before }))).toBe('revoked')
    expect(await outcome(exchange())).toBe('revoked')
    const again = await exchange({ auth_time: now() }, { agent: 'lead' })
    expect([await reads(again), await reads(worker)]).toEqual(['allowed', 'revoked'])
    guard.revoke({ person })
    expect(await reads(again)).toBe('revoked')
  })

  test('also ends what an issuer that has not heard gives for a refreshed ID token', async () => {
    const { provider, guard, exchange, advance, now } = await setUp()
    const before = now()
    using other = Guard.temporary({ trust: guard.trust, clock: guard.workspace.clock })
    other.revoke({ person: provider.person('ada') })
    advance(100)
    const codeOf = async (claims) => {
      const { credential } = await (await exchange(claims)).holder()
      return (await other.check({ caller: { proof: credential }, tool: 'any' })).code
    }
    expect([await codeOf(), await codeOf({ auth_time: before }), await codeOf({ auth_time: now() })]).toEqual([
      'revoked',
      'revoked',
      'allowed',
    ])
  })

  test('ends their agents here though the clock has gone back since they signed in', async () => {
    const { provider, guard, exchange, advance, now } = await setUp()
    const lead = await exchange({ auth_time: now() })
    advance(-300)
    guard.revoke({ person: provider.person('ada') })
    advance(300)
    expect(await reads(lead)).toBe('revoked')
  })

  test("is passed on as its own root's statement, and is not for a revoked root to make", async () => {
    const root = generateKey()
    const { provider, guard, exchange } = await setUp({}, { trust: [root.publicKey] })
    const statement = await signPersonRevocation(root, provider.person('bob'))
    const add = vi.spyOn(guard.workspace.store.revocations, 'add')
    await guard.answer(statement)
    expect(add.mock.calls).toMatchObject([[{ kind: 'claim' }, statement]])
    const lead = await exchange()
    guard.revoke({ key: root.publicKey })
    expect((await guard.answer(await signPersonRevocation(root, provider.person('ada')))).code).toBe('revoked')
    expect(await reads(lead)).toBe('allowed')
  })

  test('by a statement takes a trusted root, and a time that has come', async () => {
    const root = generateKey()
    const { provider, guard, exchange } = await setUp({}, { trust: [root.publicKey] })
    const [person, lead] = [provider.person('ada'), await exchange()]
    const answer = async (...args) => (await guard.answer(await signPersonRevocation(...args))).code
    expect(await answer((await lead.holder()).signer, person)).toBe('untrusted_root')
    expect(await answer(root, person, { clock: () => Date.now() + 3_600_000 })).toBe('not_yet_valid')
    expect([await reads(lead), await answer(root, person), await reads(lead)]).toEqual([
      'allowed',
      'allowed',
      'revoked',
    ])
  })
})

describe('the policy', () => {
  const issuer = 'https://id.example.com'
  const compile = (data) => compilePolicy([{ name: 'policy.yaml', text: JSON.stringify({ version: 1, ...data }) }])

  test.each([
    [{ issuer: 'http://id.example.com' }, {}, 'Plain HTTP'],
    [{ issuer: 'id.example.com' }, {}, 'https://'],
    [{ issuer: `${issuer}/.well-known/openid-configuration` }, {}, 'not an issuer'],
    [{ issuer }, { role: 'laed' }, 'no role "laed"'],
    [{ issuer }, { when: {} }, 'names no claim'],
    [{ issuer }, { when: undefined }, 'when'],
    [{ issuer }, { per: '1d' }, 'needs "max_uses"'],
    [{ issuer }, { ttl: 'soon' }, 'soon'],
  ])('refuses %j %j', (provider, lead, message) => {
    expect(() => compile(policyFor(provider, lead))).toThrow(message)
  })

  test.each([
    [{ 'realm_access.roles': 'ops' }, { realm_access: { roles: ['ops'] } }, 1],
    [{ 'https://example.com/team': 'ops' }, { 'https://example.com/team': 'ops' }, 1],
    [{ groups: 'ops', hd: 'example.com' }, { groups: ['ops'] }, 0],
    [{ groups: 'ops' }, { groups: 'devops' }, 0],
    [{ admin: true }, { admin: 'true' }, 0],
    [{ 'constructor.name': '*' }, {}, 0],
    [{ email: '*@example.com' }, { email: 'a@example.com', email_verified: 'false' }, 0],
    [{ email: '*@example.com' }, { email: 'a@example.com.test', email_verified: true }, 0],
  ])('%j and the claims %j give %i roles', (when, claims, count) => {
    expect(rolesFor(compile(policyFor({ issuer }, { when })).people[0], claims)).toHaveLength(count)
  })

  test('of a project names no issuer until it is accepted, nor below an organisation that gives rights', () => {
    const project = compile(policyFor({ issuer }))
    const [denying, giving] = [compile({ deny: ['write memory:*'] }), compile({ roles: { main: { allow } } })]
    const issuers = (layers) => combine({ project, accepted: false, ...layers }).people?.length ?? 0
    expect([issuers({ user: denying }), issuers({ user: giving }), issuers({ organisation: giving })]).toEqual([
      0, 0, 0,
    ])
    expect([issuers({ user: giving, accepted: true }), issuers({ organisation: denying })]).toEqual([1, 1])
  })
})
