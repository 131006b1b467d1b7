import { expect, test } from 'vitest'
import { start, urlOf } from '../../../test/support/mcp.js'
import { BIN, project } from '../../../test/support/project.js'

/** No file may grow past 200 KiB or so, which a store's log reaches after some writes. */
const ON_A_SMALL_DISK = ['sh', '-c', 'trap "" XFSZ; ulimit -f 400; exec "$@"', 'sh', process.execPath, BIN]

test.each([
  ['/healthz', ['serve', '--port', '0']],
  ['/healthz', ['mcp', '--name', 'notes', '--listen', '0', '--', 'true']],
  ['/.capchain/healthz', ['http', '--url', 'http://127.0.0.1:1', '--listen', '0']],
])('%s of %j fails when the disk is full', async (path, args) => {
  const p = project()
  p.workspace.store.db.exec('PRAGMA wal_checkpoint(TRUNCATE)')
  const url = new URL(path, await urlOf(start(p, [...ON_A_SMALL_DISK, ...args])))
  const status = async () => (await fetch(url)).status
  expect(await status()).toBe(200)
  p.workspace.store.settings.set('filler', 'x'.repeat(450_000))
  expect(await status()).toBe(503)
})
