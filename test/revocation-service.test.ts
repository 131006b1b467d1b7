// Separate homes and real processes, with only the commands in the manual.
import path from 'node:path'
import { expect, test } from 'vitest'
import { refreshInBackground } from '../packages/guard/revocation/refresh.js'
import { emptyProject, project } from './support/project.js'
import { background, eventually, family, serveCommand, writers } from './support/service.js'

const trustOf = ({ root }) => path.join(root, '.capchain/trust.json')

async function must(home, ...args) {
  const { status, stdout, stderr } = await home.run(args)
  expect({ status, stderr }).toMatchObject({ status: 0 })
  return stdout.trim()
}

async function coordinatorAndVerifier() {
  const [coordinator, verifier] = [emptyProject(), emptyProject()]
  await Promise.all([must(coordinator, 'init'), must(verifier, 'init')])
  const mint = (agent, ...from) =>
    must(coordinator, 'token', 'mint', '--agent', agent, '--allow', 'read memory:*', ...from)
  const tokens = { lead: await mint('lead') }
  for (const [agent, from] of Object.entries({ coder: 'lead', helper: 'coder', sibling: 'lead' })) {
    tokens[agent] = await mint(agent, '--from', from)
  }
  await must(verifier, 'key', 'trust', trustOf(coordinator))
  const verdict = async (agent) => (await verifier.json(['token', 'verify', tokens[agent]])).code
  return { coordinator, verifier, verdict }
}

const follow = (home, { url, publisher }) => must(home, 'revocations', 'follow', url, '--publisher', publisher)

test('revoked in one home, refused in another; without the service it works, refuses, and recovers', async () => {
  const { coordinator, verifier, verdict } = await coordinatorAndVerifier()
  const home = emptyProject()
  const args = ['--trust', trustOf(coordinator), '--list-ttl', '12s']
  const service = await serveCommand(home, args)
  await Promise.all([follow(coordinator, service), follow(verifier, service)])
  const watchers = await Promise.all(
    [coordinator, verifier].map((each) => background(each, ['revocations', 'sync', '--watch'])),
  )
  expect(await verdict('helper')).toBe('allowed')
  expect(await must(coordinator, 'revoke', '--agent', 'coder')).toBe(
    'Revoked. Cut off: coder, helper\nThe service has it.',
  )
  await eventually(() => verdict('helper')).toBe('revoked')

  await (await fetch(`${service.url}/v1/revocations?watch=true`)).body.cancel()
  expect(await service.stop()).toBe(0)
  expect(await verdict('sibling')).toBe('allowed')
  expect(await must(coordinator, 'revoke', '--agent', 'sibling')).toContain('queued for the service')
  await eventually(() => verdict('lead')).toBe('stale_revocations')

  await serveCommand(home, args, service.port)
  await eventually(() => Promise.all(['lead', 'sibling'].map(verdict))).toEqual(['allowed', 'revoked'])
  for (const watcher of watchers) expect(await watcher.stop()).toBe(0)
  const events = service
    .stderr()
    .match(/.+/g)
    .map((line) => JSON.parse(line).event)
  expect(new Set(events)).toEqual(new Set(['started', 'revocation', 'stopped']))
})

test('with no server, a file carries the list, and an older file is refused', async () => {
  const { coordinator, verifier, verdict } = await coordinatorAndVerifier()
  const [older, newer] = ['older', 'newer'].map((name) => path.join(coordinator.base, name))
  await must(coordinator, 'revocations', 'publish', '--out', older)
  await must(coordinator, 'revoke', '--agent', 'coder')
  await must(coordinator, 'revocations', 'publish', '--out', newer)
  expect(await verifier.json(['revocations', 'sync', '--from', newer])).toMatchObject({ added: 2 })
  expect(await verifier.json(['revocations', 'sync', '--from', older])).toMatchObject({ code: 'older_list' })
  const [, advised] = /run: capchain (.*)/.exec((await verifier.run(['revocations', 'sync', '--from', newer])).stdout)
  expect((await verifier.run(advised.split(' '))).status).toBe(0)
  expect([await verdict('helper'), await verdict('sibling')]).toEqual(['revoked', 'allowed'])
  expect((await verifier.json(['revocations', 'list'])).entries).toHaveLength(2)
})

test('an ageing list starts one background sync, however many ask', async () => {
  const [shop, home, tree] = [project(), emptyProject(), await family()]
  const service = await serveCommand(home, ['--trust', home.write('roots.json', tree.trustFile)])
  await follow(shop, service)
  await service.revoke(tree.root, tree.coder)
  shop.advance(10)
  for (let count = 0; count < 10; count++) refreshInBackground(shop.workspace)
  await eventually(() => shop.workspace.store.revocations.hasLink(tree.coder.id)).toBe(true)
  expect(await (await fetch(`${service.url}/metrics`)).text()).toMatch(/^capchain_list_requests_total 2$/m)
})

test('50 rounds of kill -9 under writes lose no acknowledged revocation', { timeout: 400_000 }, async () => {
  const [home, tree] = [emptyProject(), await family()]
  const args = ['--trust', home.write('roots.json', tree.trustFile)]
  const acknowledged = []
  for (let round = 0; round < 50; round++) {
    const service = await serveCommand(home, args)
    const writing = writers([service], tree)
    await expect.poll(() => writing.acknowledged.length, { timeout: 30_000, interval: 1 }).toBeGreaterThan(round % 10)
    await service.stop('SIGKILL')
    acknowledged.push(...(await writing.stop()))
  }
  const service = await serveCommand(home, args)
  const listed = await service.listed()
  expect(listed).toEqual(expect.arrayContaining(acknowledged))
  expect((await service.pages())[0].latest).toBe(listed.length)
})
