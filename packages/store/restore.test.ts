import fs from 'node:fs'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { emptyProject, project } from '../../test/support/project.js'
import { eventually, family, serveCommand } from '../../test/support/service.js'
import { holdersOf } from '../guard/agents/tokens.js'
import { rotateKey } from '../guard/keys/keys.js'
import { revoke } from '../guard/revocation/revoke.js'
import { deliver, follow, sync } from '../guard/revocations.js'
import { watchForRestore } from './restore.js'

test('a service whose files were written over acknowledges nothing, and its followers then make up the loss', async () => {
  const [home, shop, tree] = [emptyProject(), project(), await family()]
  const { state } = await home.json(['init'])
  const trust = [home.write('roots.json', tree.trustFile), path.join(shop.root, '.capchain/trust.json')]
  const args = trust.flatMap((file) => ['--trust', file])
  const api = await serveCommand(home, args)
  const backup = fs.readdirSync(state).map((name) => [path.join(state, name), fs.readFileSync(path.join(state, name))])
  await follow(shop.workspace, { from: api.url, publisher: api.publisher })
  await shop.reads({}, 'a')
  const [holder] = await holdersOf(shop.workspace, 's1')
  await deliver(shop.workspace, revoke(shop.workspace, { agent: 's1' }).named)
  await sync(shop.workspace)

  for (const [file, bytes] of backup) fs.writeFileSync(file, bytes, { flag: 'r+' })
  expect((await api.revoke(tree.root, tree.coder)).status).toBe(503)
  await api.stop('SIGKILL')

  const again = await serveCommand(home, args, api.port)
  await eventually(async () => (await again.revoke(tree.root, tree.sibling)).status).toBe(200)
  await sync(shop.workspace)
  expect(shop.workspace.store.revocations.hasLink(tree.sibling.id)).toBe(true)
  await eventually(again.listed).toContain(holder.id)
})

test('a rotation or a change of mode is no restore', async () => {
  const { workspace } = project()
  const check = watchForRestore(workspace.store.db)
  await rotateKey(workspace, 'root')
  check()
  await setTimeout(20)
  fs.chmodSync(workspace.keyring.file, 0o400)
  expect(check).not.toThrow()
})
