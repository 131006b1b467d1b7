import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { PrivateKey } from '../../core/crypto/keys.js'
import { signRevocation } from '../../core/format/signed-revocation.js'
import { acceptRevocation } from './accept.js'

const policy = {
  main: 'lead',
  roles: { lead: { allow: ['read file:**'], delegates: ['coder'] }, coder: { allow: ['read,write file:**'] } },
}

async function withCoder() {
  const shop = project({ policy })
  const coder = await shop.spawn({}, 'a1', 'coder')
  expect(await shop.writes(coder, 'a.ts')).toBe('allowed')
  const { agents, grants } = shop.workspace.store
  const { token } = grants.unexpired('a1', 0)[0].issued
  const sign = (claim) => signRevocation(new PrivateKey(agents.get('a1').seed), { token, claim })
  return { shop, coder, sign }
}

test('renewal does not undo a revoked link', async () => {
  const { shop, coder, sign } = await withCoder()
  expect(acceptRevocation(shop.workspace, await sign()).cutOff).toEqual(['a1'])
  shop.advance(2 * 86_400)
  expect(await shop.reads(coder, 'a.ts')).toBe('revoked')
  expect(await shop.reads({}, 'a.ts')).toBe('allowed')
})

test('nor a revoked claim, even one that names a link which was replaced since', async () => {
  const { shop, coder, sign } = await withCoder()
  shop.setPolicy({ ...policy, deny: ['read file:secret'] })
  expect(await shop.writes(coder, 'a.ts')).toBe('allowed')
  acceptRevocation(shop.workspace, await sign('scope:write'))
  expect(await shop.writes(coder, 'a.ts')).toBe('revoked')
  shop.advance(2 * 86_400)
  expect([await shop.writes(coder, 'a.ts'), await shop.reads(coder, 'a.ts')]).toEqual(['revoked', 'allowed'])
})

test('a repeat adds nothing, and another workspace refuses the statement', async () => {
  const { shop, sign } = await withCoder()
  const statement = await sign()
  acceptRevocation(shop.workspace, statement)
  expect(acceptRevocation(shop.workspace, statement).entries).toEqual([])
  expect(() => acceptRevocation(project({ policy }).workspace, statement)).toThrow(/not trusted/)
})
