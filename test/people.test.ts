// A person's token at the service, on the command line, and at each guarded server.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as client from 'openid-client'
import { expect, onTestFinished, test } from 'vitest'
import { generateKey, Holder, inspect, Verifier } from '../packages/core/index.js'
import { parseTerms } from '../packages/core/mint/terms.js'
import { grant } from '../packages/guard/agents/grant.js'
import { importToken } from '../packages/guard/agents/tokens.js'
import { Guard } from '../packages/guard/index.js'
import { follow, followRevocations, sync } from '../packages/guard/revocations.js'
import { guardRequests, signedFetch } from '../packages/hosts/http/index.js'
import { guardTransport, signRequest } from '../packages/hosts/mcp/index.js'
import { EXCHANGE } from '../packages/list-client/exchange.js'
import { httpCommand, recordingApi, signed } from './support/http.js'
import { CLIENT, identityProvider, policyFor } from './support/identity-provider.js'
import { project } from './support/project.js'
import { eventually, READ, service } from './support/service.js'

const allow = ['read memory:notes']
const confirming = (key) => JSON.stringify({ jwk: { kty: 'OKP', crv: 'Ed25519', x: key.publicKey } })

async function setUp(options) {
  const provider = await identityProvider()
  const p = project({ policy: policyFor(provider) })
  const guard = new Guard(p.location)
  onTestFinished(() => guard.close())
  return { provider, p, guard, api: await service(options, p), person: provider.person('ada') }
}

const rewrite = ({ root }, policy) =>
  writeFileSync(join(root, '.capchain/policy.yaml'), JSON.stringify({ version: 1, ...policy }))

async function servedToken(api, provider) {
  const key = generateKey()
  const form = { grant_type: EXCHANGE.grantType, subject_token_type: EXCHANGE.subjectType, req_cnf: confirming(key) }
  const body = new URLSearchParams({ ...form, subject_token: await provider.sign() })
  const response = await fetch(`${api.url}/v1/token`, { method: 'POST', body })
  return Holder.from((await response.json()).access_token, { key })
}

test('a stock OAuth client exchanges an ID token at the service', async () => {
  const { provider, api, person } = await setUp()
  const config = new client.Configuration({ issuer: api.url, token_endpoint: `${api.url}/v1/token` }, CLIENT)
  client.allowInsecureRequests(config)
  const [key, idToken] = [generateKey(), await provider.signIn('ada')]
  const form = { subject_token: idToken, subject_token_type: EXCHANGE.subjectType, req_cnf: confirming(key) }
  const ask = () => client.genericGrantRequest(config, EXCHANGE.grantType, { ...form, audience: 'tool' })
  const answer = await ask()
  expect(answer).toMatchObject({ issued_token_type: EXCHANGE.issuedType, token_type: 'n_a', scope: 'lead' })
  expect(answer.expires_in).toBeCloseTo(600, -2)
  const holder = Holder.from(answer.access_token, { key })
  expect(await api.ask(await api.present(holder))).toMatchObject({ status: 200, person })
  expect(holder.chain.leaf.audience).toBe('tool')
  await expect(ask()).rejects.toMatchObject({ status: 400, error: 'invalid_request', cause: { code: 'replayed' } })
  expect(JSON.stringify(api.logged)).not.toContain(idToken.split('.')[2])
})

test("the token endpoint's errors are the RFC's", async () => {
  const { provider, api } = await setUp()
  const key = generateKey()
  const usual = { grant_type: EXCHANGE.grantType, subject_token_type: EXCHANGE.subjectType, req_cnf: confirming(key) }
  async function answer(changes, more = '') {
    const form = new URLSearchParams({ ...usual, subject_token: await provider.sign(), ...changes })
    const response = await fetch(`${api.url}/v1/token`, { method: 'POST', body: new URLSearchParams(form + more) })
    const { error = '', error_description: description = '' } = await response.json()
    expect(response.headers.get('cache-control')).toBe('no-store')
    expect(description).toMatch(/^[ !#-[\]-~]*$/)
    return `${response.status} ${error}`.trim()
  }
  expect(await answer({ scope: 'reader', unknown: 'ignored' })).toBe('200')
  expect(await answer({ grant_type: 'password' })).toBe('400 unsupported_grant_type')
  expect(await answer({ scope: 'deployer' })).toBe('400 invalid_scope')
  expect(await answer({ audience: 'a', resource: 'https://b.example' })).toBe('400 invalid_target')
  expect(await answer({}, '&subject_token=another')).toBe('400 invalid_request')
  for (const changes of [
    ...['grant_type', 'subject_token', 'subject_token_type', 'req_cnf'].map((name) => ({ [name]: '' })),
    ...['{', 'null', '{"jwk":7}', JSON.stringify({ jwk: key.exportJwk() })].map((req_cnf) => ({ req_cnf })),
    { subject_token_type: EXCHANGE.issuedType },
    { requested_token_type: EXCHANGE.subjectType },
    { actor_token: 'any' },
    { audience: 'a\nb' },
    { subject_token: await provider.signIn('eve') },
  ]) {
    expect([changes, await answer(changes)]).toEqual([changes, '400 invalid_request'])
  }
  expect(await api.post('/v1/token', usual)).toMatchObject({ status: 400, error: 'invalid_request' })
})

test.each([
  ['its issuer goes', () => [], 'expired'],
  ['its client goes', (entry) => [{ ...entry, audience: 'other' }], 'expired'],
  ['its role goes', (entry) => [{ ...entry, roles: entry.roles.slice(1) }], 'expired'],
  ['its group goes', (entry) => [{ ...entry, roles: [{ role: 'lead', when: { groups: 'admins' } }] }], 'expired'],
  ['another group goes', (entry) => [{ ...entry, roles: [{ role: 'lead', when: { groups: 'plat*' } }] }], 'allowed'],
])('an edit of the policy reaches a live agent and all tokens for its person: %s', async (_, edit, code) => {
  const { provider, p, guard, api } = await setUp()
  const lead = await guard.exchange(await provider.signIn('ada'))
  const worker = await lead.spawn({ agent: 'worker', allow })
  const reports = ['read reports:q1']
  await grant(guard.workspace, parseTerms({ agent: 'worker', allow: reports }))
  const { holder: lease } = await lead.request({ allow: reports })
  const served = await servedToken(api, provider)
  importToken(guard.workspace, await served.delegate({ agent: 'imported', allow }))
  const policy = policyFor(provider)
  rewrite(p, { ...policy, people: edit(policy.people[0]) })
  expect(JSON.parse((await p.run(['token', 'verify', served.token, '--json'])).stdout).code).toBe(code)
  expect((await guard.agent('imported').access(READ.scope, READ.resource)).code).toBe(code)
  for (const agent of [lead, worker]) {
    for (const resource of ['memory:notes', 'reports:q1'])
      expect((await agent.access('read', resource)).code).toBe(code)
  }
  for (const holder of [served, await served.delegate({ agent: 'offline', allow }), lease]) {
    const request = holder === lease ? { scope: 'read', resource: 'reports:q1' } : READ
    expect((await api.ask(await api.present(holder, request), { request })).code).toBe(code)
  }
})

test.each([
  ['the policy', (policy) => ({ ...policy, deny: allow })],
  ['the role', (policy) => ({ ...policy, roles: { ...policy.roles, lead: { ...policy.roles.lead, deny: allow } } })],
])('a later deny of %s binds a token from the service', async (_, edit) => {
  const { provider, p, api } = await setUp()
  const served = await servedToken(api, provider)
  rewrite(p, edit(policyFor(provider)))
  expect((await api.ask(await api.present(served))).code).toBe('denied_by_rule')
})

test("a token that the policy has ended does not come back when its agent's id is used again", async () => {
  const { provider, p, guard, api } = await setUp()
  const old = await (await guard.exchange(await provider.signIn('ada'), { agent: 'lead' })).holder()
  rewrite(p, { ...policyFor(provider), people: [] })
  await guard.spawn({ agent: 'lead', allow })
  expect((await api.ask(await api.present(old))).code).toBe('revoked')
})

test('the commands exchange, show, search and revoke', async () => {
  const { provider, p, api, person } = await setUp()
  const exchange = async (where, ...args) =>
    where.json(['token', 'exchange', '-', '--agent', 'lead', ...args], { input: await provider.signIn('ada') })
  const { token } = await exchange(p)
  await p.run(['claims', 'check', '--agent', 'lead', '--action', 'read', '--resource', 'memory:notes'])
  for (const command of [['tree'], ['report', '--agent', 'lead']])
    expect((await p.run(command)).stdout).toContain('for ada')
  expect((await p.run(['token', 'inspect', token])).stdout).toContain(`ada at ${provider.issuer}`)
  expect(await p.json(['audit', 'search', '--person', 'ada'])).toMatchObject([{ person }, { person }])
  expect(await p.json(['audit', 'search', '--person', 'bob'])).toEqual([])
  expect((await p.run(['policy', 'show'])).stdout).toContain(provider.issuer)
  expect((await p.run(['policy', 'check'])).stdout).not.toContain('No role can spawn')
  const onTheLine = await p.run(['token', 'exchange', await provider.sign(), '--agent', 'lead'])
  expect(onTheLine.stderr).toContain('give a file')

  const laptop = project()
  const [remote, renewed] = [await exchange(laptop, '--url', api.url), await exchange(laptop, '--url', api.url)]
  expect(inspect(renewed.token).leaf.holder).toBe(inspect(remote.token).leaf.holder)
  const { presentation } = await laptop.json([
    'token',
    'present',
    '--agent',
    'lead',
    '--audience',
    'tool',
    '--request',
    JSON.stringify(READ),
  ])
  expect((await p.run(['revoke', '--person', 'ada', '--issuer', `${provider.issuer}/`])).stderr).toContain('spells it')
  expect((await p.json(['revoke', '--person', 'ada'])).cutOff).toHaveLength(3)
  expect(await api.ask(presentation)).toMatchObject({ code: 'revoked', person })
  expect(await exchange(laptop, '--url', api.url)).toMatchObject({ code: 'revoked' })
})

test('every guarded server is told the person, whatever the caller says', async () => {
  const { provider, p, guard, api, person } = await setUp()
  const [upstream, origin] = [await recordingApi(), 'https://api.example']
  const proxy = await httpCommand(p, ['--url', upstream.origin])
  const ada = await (await guard.exchange(await provider.signIn('ada'))).holder()
  const nobody = await (await guard.spawn({ agent: 'nobody', role: 'lead' })).holder()
  const posing = { 'capchain-person': 'bob', capchain_person: 'bob', 'capchain-person-issuer': 'https://other.example' }

  for (const [holder, told] of [
    [ada, person],
    [nobody, undefined],
  ]) {
    const headers = {
      'capchain-person': told?.subject ?? '',
      'capchain-person-issuer': encodeURIComponent(told?.issuer ?? ''),
    }
    const ofPerson = (all) => Object.fromEntries(all.filter(([name]) => name.includes('person')))
    await signedFetch(holder)(`${proxy.url}/notes`, { headers: posing })
    expect(ofPerson(Object.entries(upstream.seen.pop().headers))).toEqual(headers)

    const asking = async () => ({ ...posing, ...(await signed(holder, 'GET', `${origin}/notes`)) })
    const original = { 'x-forwarded-method': 'GET', 'x-forwarded-uri': '/notes' }
    const answer = await fetch(`${api.url}/v1/forward-auth?origin=${origin}`, {
      headers: { ...original, ...(await asking()) },
    })
    expect(ofPerson([...answer.headers])).toEqual(headers)
    const caller = await guardRequests({ guard, origin })(new Request(`${origin}/notes`, { headers: await asking() }))
    expect(caller).toMatchObject({ agent: holder.agent, person: told })

    const wire = { send: async () => {} }
    const received = new Promise((resolve) => {
      guardTransport(wire, { workspace: guard.workspace, name: 'notes' }).onmessage = resolve
    })
    const claimed = { 'capchain/person': provider.person('bob'), 'Capchain/Person': provider.person('bob') }
    const params = { name: 'list', _meta: claimed, _META: claimed }
    wire.onmessage(
      await signRequest({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }, { holder, audience: 'notes' }),
    )
    expect((await received).params).toEqual({ name: 'list', _meta: told && { 'capchain/person': told } })
  }
})

test("a person revoked in one workspace is cut off at all that follow the list, with other roots' tokens", async () => {
  const provider = await identityProvider()
  const [admin, issuer] = [1, 2].map(() => Guard.temporary({ policy: policyFor(provider) }))
  const trust = [admin, issuer].map(({ workspace }) => ({ key: workspace.rootKey(), purpose: 'root' }))
  const { url, publisher } = await service({ trust })
  const revocations = await followRevocations(url, { publisher })
  onTestFinished(() => void [admin, issuer, revocations].map((each) => each.close()))
  for (const { workspace } of [admin, issuer]) await follow(workspace, { from: url, publisher })
  const verifier = new Verifier({ trust, revocations })
  const [ada, bob] = await Promise.all(['ada', 'bob'].map(async (name) => issuer.exchange(await provider.signIn(name))))
  const check = ({ credential }) => verifier.check(credential, READ).code
  const [worker, unused] = [
    await (await ada.holder()).delegate({ agent: 'worker', allow }),
    await provider.signIn('ada'),
  ]

  expect(await admin.deliver(admin.revoke({ person: provider.person('ada') }))).toEqual({ state: 'delivered' })
  await eventually(() => check(worker)).toBe('revoked')
  // Its issuer has not heard yet, and what it issues meanwhile is refused all the same.
  expect(check(await (await issuer.exchange(unused)).holder())).toBe('revoked')
  await sync(issuer.workspace)
  await expect(ada.holder()).rejects.toMatchObject({ code: 'revoked' })
  const bobs = await bob.holder()
  expect(check(bobs)).toBe('allowed')
  const person = provider.person('bob')
  expect(await revocations.revoke(admin.workspace.keyring.signer('root'), { person })).toEqual({ state: 'delivered' })
  expect(check(bobs)).toBe('revoked')
})
