import { expect, test } from 'vitest'
import { DAY, passDays } from '../../test/support/days.js'
import { project } from '../../test/support/project.js'
import { family, READ } from '../../test/support/service.js'
import { holdersOf } from '../guard/agents/tokens.js'
import { Guard } from '../guard/index.js'
import { trustKeys } from '../guard/keys/trust.js'
import { FORGOTTEN_UNTIL } from './prune.js'

function setUp() {
  const shop = project()
  const guard = new Guard(shop.location)
  shop.workspace.onClose(() => guard.close())
  const mint = async (agent, ttl) => (await guard.spawn({ agent, allow: ['read memory:*'], ttl })).holder()
  const needs = [{ need: 'resource', ...READ }]
  const code = async ({ credential }) => (await guard.check({ caller: { proof: credential }, needs })).code
  return { ...shop, guard, mint, code }
}

test('after a session with the clock a year ahead, new tokens work and revoked ones do not', async () => {
  const { guard, mint, code, hook, advance, reads } = setUp()
  const [revoked, kept] = [await mint('revoked', '30d'), await mint('kept', '30d')]
  guard.revoke({ agent: 'revoked' })
  advance(365 * DAY)
  await hook({ hook_event_name: 'SessionStart' })
  advance(-365 * DAY)
  expect(await Promise.all([revoked, kept, await mint('new')].map(code))).toEqual(['revoked', 'allowed', 'allowed'])
  expect(await reads({}, 'a')).toBe('allowed')
})

test('new tokens work in a store that has forgotten too much already', async () => {
  const { workspace, mint, code } = setUp()
  workspace.store.settings.set(FORGOTTEN_UNTIL, workspace.now() + 30 * DAY)
  expect(await code(await mint('new'))).toBe('allowed')
})

test('a clock that goes back after a revocation was forgotten revives no token, presented or imported', async () => {
  const [shop, { coder, helper, trustFile }] = [setUp(), await family()]
  const { guard, workspace, mint, code, run } = shop
  trustKeys(workspace, trustFile)
  await run(['token', 'import', helper.credential, '--agent', 'other'])
  const own = await mint('own')
  for (const { token } of [own, coder]) guard.revoke({ token })
  passDays(shop, 9)
  expect(workspace.store.revocations.hasLink(own.id)).toBe(false)
  shop.advance(-9 * DAY)
  const imported = await guard.agent('other').access('read', 'memory:notes')
  expect([await code(own), await code(coder), imported.code]).toEqual(['expired', 'expired', 'expired'])
})

test('revoking a token that lapsed long ago ends its renewals', async () => {
  const shop = setUp()
  await shop.reads({}, 'a')
  const [{ token }] = await holdersOf(shop.workspace, 's1')
  passDays(shop, 50)
  expect(await shop.reads({}, 'a')).toBe('allowed')
  shop.guard.revoke({ token })
  expect(await shop.reads({}, 'a')).toBe('revoked')
})
