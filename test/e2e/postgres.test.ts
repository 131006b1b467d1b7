import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { sha256Hex } from '../../packages/core/bytes.js'
import { PAGE_ENTRIES } from '../../packages/core/format/revocation-list.js'
import { Verifier } from '../../packages/core/index.js'
import { followRevocations } from '../../packages/guard/revocations.js'
import { PostgresStore } from '../../packages/store/postgres.js'
import { emptyProject, project } from '../support/project.js'
import { eventually, family, READ, serveCommand, service, writers } from '../support/service.js'
import { storeContract } from '../support/store-contract.js'
import { startPostgres } from './support/postgres.js'

let postgres: Awaited<ReturnType<typeof startPostgres>>
beforeAll(async () => {
  postgres = await startPostgres()
})
afterAll(() => postgres.remove())

describe('the store', () => {
  async function open() {
    const store = new PostgresStore(await postgres.newDatabase())
    onTestFinished(() => store.close())
    await Promise.all([store.setUp('key', ['key']), store.setUp('key', ['key'])])
    return store
  }
  storeContract(open)
})

/** Each in a home of its own, with the first one's publisher key. */
async function twoReplicas() {
  const [tree, homes] = [await family(), [emptyProject(), emptyProject()]]
  const args = ['--database', await postgres.newDatabase(), '--trust', homes[0].write('roots.json', tree.trustFile)]
  const first = await serveCommand(homes[0], args)
  await expect(serveCommand(homes[1], args)).rejects.toThrow(/does not hold that key/)
  const file = `${homes[0].base}/publisher.jwk`
  expect(await homes[0].run(['key', 'export', '--purpose', 'publisher', '--private', '--output', file])).toMatchObject({
    status: 0,
  })
  expect(await homes[1].run(['key', 'import', file, '--purpose', 'publisher'])).toMatchObject({ status: 0 })
  return { tree, homes, args, first, second: await serveCommand(homes[1], args) }
}

test("replicas share nonces, budgets and each one's own revocations", async () => {
  const { tree, homes, first, second } = await twoReplicas()
  const presentation = await first.present(tree.coder)
  expect([(await first.ask(presentation)).code, (await second.ask(presentation)).code]).toEqual(['allowed', 'replayed'])
  const limited = await tree.child(tree.lead, 'limited', { maxUses: 7 })
  const codes = await Promise.all(
    Array.from({ length: 40 }, (_, index) => [first, second][index % 2].authorize(limited)),
  )
  expect(codes.sort()).toEqual([...Array(7).fill('allowed'), ...Array(33).fill('budget_spent')])
  await first.revoke(tree.lead.signer, tree.coder)
  expect(await second.authorize(tree.helper)).toBe('revoked')
  await homes[0].run(['revoke', '--token', tree.sibling.id])
  await eventually(second.listed).toEqual([tree.coder.id, tree.sibling.id])
})

test("a replica serves nothing until all of its workspace's own revocations are in the database", async () => {
  const { trust, coder } = await family()
  const home = project()
  const { db, revocations } = home.workspace.store
  const ids = [...Array.from({ length: PAGE_ENTRIES }, (_, index) => sha256Hex(String(index))), coder.id]
  db.transaction(() => ids.map((target) => revocations.add({ kind: 'link', target })))
  const api = await service({ trust, database: await postgres.newDatabase() }, home)
  expect(await api.listed()).toEqual(ids)
  expect(await api.authorize(coder)).toBe('revoked')
})

test('replicas stay consistent through killing one and restarting the database', async () => {
  const { tree, homes, args, first, second } = await twoReplicas()
  const revocations = await followRevocations(second.url, { publisher: first.publisher })
  onTestFinished(() => revocations.close())
  const writing = writers([first, second], tree)
  const moreWrites = () =>
    eventually(() => writing.acknowledged.length).toBeGreaterThan(writing.acknowledged.length + 40)
  await moreWrites()
  await first.stop('SIGKILL')
  await moreWrites()
  const revived = await serveCommand(homes[0], args, first.port)
  await moreWrites()
  await postgres.crash()
  expect((await fetch(`${second.url}/healthz`)).status).toBe(503)
  expect(await second.ask(await second.present(tree.lead))).toMatchObject({ status: 503, authorized: false })
  await postgres.start()
  await moreWrites()
  const acknowledged = await writing.stop()

  await revived.revoke(tree.root, tree.coder)
  const listed = await revived.listed()
  expect(listed).toEqual(expect.arrayContaining(acknowledged))
  expect((await revived.pages())[0].latest).toBe(listed.length)
  await eventually(second.listed).toEqual(listed)
  const verifier = new Verifier({ trust: tree.trust, revocations })
  await eventually(() => verifier.check(tree.helper.credential, READ).code).toBe('revoked')
  expect(listed.filter((id) => !revocations.hasLink(id))).toEqual([])
  expect(await Promise.all([revived.stop(), second.stop()])).toEqual([0, 0])
})
