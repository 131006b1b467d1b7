// What the service promises whatever happens to clocks and folders. SQLite and PostgreSQL both run it.
import fs from 'node:fs'
import { expect, test } from 'vitest'
import { signRevocation } from '../../packages/core/format/signed-revocation.js'
import { Holder } from '../../packages/core/index.js'
import { parseRule } from '../../packages/core/rules/rule-text.js'
import { grant } from '../../packages/guard/agents/grant.js'
import { holdersOf } from '../../packages/guard/agents/tokens.js'
import { initWorkspace } from '../../packages/guard/lifecycle/init.js'
import { endSession } from '../../packages/guard/lifecycle/session-events.js'
import { follow, sync } from '../../packages/guard/revocations.js'
import { DAY, passDays } from './days.js'
import { project } from './project.js'
import { eventually, family, service } from './service.js'

const allow = ['read file:**', 'read memory:*']
const policyOf = (delegates) => ({
  main: 'lead',
  roles: { lead: { allow, delegates: ['coder', 'helper'] }, coder: { allow, delegates }, helper: { allow } },
})

export function finalityContract(newDatabase = async () => undefined) {
  /** `restart` starts the service again with its clock moved, which also runs its maintenance. */
  async function setUp(trust, home = project()) {
    const options = { trust, database: await newDatabase() }
    const world = { home, api: await service(options, home) }
    world.restart = async (seconds = 0) => {
      await world.api.close()
      home.advance(seconds)
      world.api = await service(options, home)
    }
    return world
  }

  /** A sub-agent of a session, whose links are renewed. Its workspace follows the service, or is the service's own. */
  async function withCoder({ block, isOwn } = {}) {
    const shop = project({ policy: policyOf([]) })
    const world = await setUp(shop.workspace.trust(), isOwn ? shop : undefined)
    if (!isOwn) await follow(shop.workspace, { from: world.api.url, publisher: world.api.publisher })
    const coder = await shop.spawn({}, 'c1', 'coder', block)
    const holderOf = async (id) => (await holdersOf(shop.workspace, id))[0]
    return Object.assign(world, { shop, coder, holderOf })
  }

  test.each([2, 40, 365])('a start with the clock %d days ahead forgets nothing', async (days) => {
    const { root, lead, coder, child, trust } = await family()
    const world = await setUp(trust)
    const limited = await child(lead, 'limited', { maxUses: 1 })
    await world.api.revoke(root, coder)
    const used = await world.api.present(limited)
    expect((await world.api.ask(used)).code).toBe('allowed')
    for (let round = 0; round < 5; round++) for (const sign of [1, -1]) await world.restart(sign * days * DAY)
    const codes = await Promise.all([coder, limited, lead].map(world.api.authorize))
    expect([...codes, (await world.api.ask(used)).code]).toEqual(['revoked', 'budget_spent', 'allowed', 'replayed'])
    expect(await world.api.listed()).toEqual([coder.id])
  })

  test('an entry is forgotten in time, and a clock that then goes back revives nothing', async () => {
    const { root, coder, trust } = await family()
    const world = await setUp(trust)
    await world.api.revoke(root, coder)
    const kept = async () => (await world.api.pages('?after=0'))[0].entries.length
    for (let days = 0; days < 36; days += 2) await world.restart(2 * DAY)
    expect(await kept()).toBe(1)
    for (let days = 36; days < 40; days += 2) await world.restart(2 * DAY)
    expect([await kept(), (await world.api.pages())[0].latest]).toEqual([0, 1])
    await world.restart(-40 * DAY)
    expect(await world.api.authorize(coder)).toBe('expired')
  })

  test.each([
    ['reset', ({ options }) => initWorkspace({ ...options, reset: true }).workspace.close()],
    [
      'restored',
      ({ workspace: { location } }) => {
        fs.renameSync(location.state, `${location.state}.reset-by-hand`)
        fs.cpSync(`${location.state}.reset-by-hand`, location.state, { recursive: true })
      },
    ],
    ['written over', ({ workspace: { keyring } }) => fs.writeFileSync(keyring.file, fs.readFileSync(keyring.file))],
  ])('once its state was %s it answers 503, and acknowledges nothing', async (_, replace) => {
    const { root, lead, coder, trust } = await family()
    const { api, home } = await setUp(trust)
    replace(home)
    expect((await api.revoke(root, coder)).status).toBe(503)
    expect((await api.ask(await api.present(lead))).status).toBe(503)
    expect((await fetch(`${api.url}/healthz`)).status).toBe(503)
    await eventually(async () => (await fetch(`${api.url}/v1/revocations`)).status).toBe(503)
  })

  test.each([
    ['hours', 'follows', 0],
    ['weeks', 'follows', 50],
    ['hours', 'runs', 0],
    ['weeks', 'runs', 50],
  ])('revoking a link that lapsed %s ago stops its agent, whose workspace %s the service', async (_, how, days) => {
    const { shop, coder, holderOf, ...world } = await withCoder({ isOwn: how === 'runs' })
    const lapsed = await holderOf('c1')
    const projects = [...new Set([shop, world.home])]
    passDays(projects, days)
    for (const each of projects) each.advance(3 * 3600)
    await eventually(() => shop.reads(coder, 'a')).toBe('allowed')
    const renewed = await holderOf('c1')
    expect(await world.api.revoke(lapsed.signer, lapsed)).toEqual({ status: 200, added: true })
    if (how === 'follows') await sync(shop.workspace)
    await eventually(() => shop.reads(coder, 'a')).toBe('revoked')
    await eventually(() => world.api.listed()).toContain(renewed.id)
  })

  test.each(['follows', 'runs'])(
    'revoking a link of an ended session keeps its agent from resuming, whose workspace %s the service',
    async (how) => {
      const { shop, coder, holderOf, api } = await withCoder({ isOwn: how === 'runs' })
      const other = await shop.spawn({}, 'c2', 'coder')
      const ended = await holderOf('c1')
      endSession(shop.workspace, shop.workspace.store.agents.get('c1').session)
      if (how === 'follows') await sync(shop.workspace)
      await eventually(() => api.authorize(ended)).toBe('revoked')
      await eventually(() => api.listed()).toContain(ended.id)
      expect(await api.revoke(ended.signer, ended)).toEqual({ status: 200, added: true })
      if (how === 'follows') await sync(shop.workspace)
      expect(await shop.reads({}, 'a')).toBe('allowed')
      await eventually(() => shop.reads(coder, 'a')).toBe('revoked')
      expect(await shop.reads(other, 'a')).toBe('allowed')
    },
  )

  test('a key can be revoked with a token that has lapsed', async () => {
    const { api, home, holderOf } = await withCoder()
    const { signer, token } = await holderOf('c1')
    home.advance(40 * DAY)
    expect((await api.submit(await signRevocation(signer, { key: signer.publicKey, token }))).added).toBe(true)
  })

  test.each([
    ['gains its first delegate', [], ['helper']],
    ['loses its last', ['helper'], []],
  ])('a budget goes on when its role %s', async (_, before, after) => {
    const { api, shop, holderOf } = await withCoder({ block: { max_uses: 3 } })
    const use = async () => api.authorize(await holderOf('c1'))
    shop.setPolicy(policyOf(before))
    expect([await use(), await use()]).toEqual(['allowed', 'allowed'])
    shop.setPolicy(policyOf(after))
    await shop.start('h1', 'helper', { parentAgentId: 'c1' })
    expect([await api.authorize(await holderOf('h1')), await use()]).toEqual(['allowed', 'budget_spent'])
  })

  test("revoking a budgeted role's token reaches what it has delegated", async () => {
    const { api, shop, holderOf } = await withCoder({ block: { max_uses: 3 } })
    await grant(shop.workspace, { agent: 'below', from: 'c1', allow: [parseRule('read memory:notes')] })
    const [coder, below] = [await holderOf('c1'), await holderOf('below')]
    await api.revoke(coder.signer, coder)
    expect(await api.authorize(below)).toBe('revoked')
  })

  test('a budget goes on however long its agent stays away', async () => {
    const world = await withCoder({ block: { max_uses: 1 } })
    const use = async () =>
      world.api.authorize(Holder.from((await world.holderOf('c1')).credential, world.home.options))
    expect(await use()).toBe('allowed')
    for (let days = 0; days < 44; days += 2) await world.restart(2 * DAY)
    world.shop.advance(44 * DAY)
    expect(await use()).toBe('budget_spent')
  })
}
