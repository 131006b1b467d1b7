import fs from 'node:fs'
import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { runMaintenance } from '../agents/maintenance.js'
import { verifyStoredAudit } from './verify.js'

test.each([
  ['the command', ({ run }) => run(['audit', 'archive', '--keep', '0'])],
  ['maintenance', ({ workspace, advance }) => advance(31 * 86_400) ?? runMaintenance(workspace)],
])('the store shrinks after %s has archived its entries', async (_, archive) => {
  const shop = project()
  const { workspace } = shop
  const { db } = workspace.store
  await workspace.policy()
  const entry = { event: 'operator', decision: 'allow', reason: 'A long reason. '.repeat(30) }
  db.transaction(() => Array.from({ length: 3000 }, () => workspace.record(entry)))
  db.exec('PRAGMA wal_checkpoint(TRUNCATE)')
  const before = fs.statSync(db.file).size
  await archive(shop)
  expect(fs.statSync(db.file).size).toBeLessThan(before / 4)
  expect(verifyStoredAudit(workspace)).toMatchObject({ intact: true })
})

test('archives are verified in a heap that could not hold their text', async () => {
  const { workspace, run } = project()
  const entry = {
    event: 'operator',
    decision: 'allow',
    reason: 'x',
    accesses: Array(5).fill('A long rule. '.repeat(150)),
  }
  workspace.store.db.transaction(() => Array.from({ length: 4000 }, () => workspace.record(entry)))
  expect((await run(['audit', 'archive', '--keep', '0'])).status).toBe(0)
  const verified = await run(['audit', 'verify'], { extraEnv: { NODE_OPTIONS: '--max-old-space-size=32' } })
  expect(verified.status).toBe(0)
})
