import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { BIN, project } from '../../../test/support/project.js'

test('init and doctor name a library path that refuses commands, wherever it is set, and the value that mends it', () => {
  const shop = project()
  const run = (words, more) =>
    spawnSync(process.execPath, [BIN, ...words], { cwd: shop.root, env: { ...shop.env, ...more }, encoding: 'utf8' })
      .stdout
  const [faulty, mend] = [{ LD_LIBRARY_PATH: '/x::lib:/y:' }, 'export LD_LIBRARY_PATH=/x:/y']
  expect(run(['init', '--host', 'claude-code'], faulty)).toContain(mend)
  expect(run(['doctor'], faulty)).toContain(mend)

  const file = path.join(shop.root, '.claude/settings.local.json')
  const settings = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {}
  const state = (env) => fs.writeFileSync(file, JSON.stringify({ ...settings, env: { ...settings.env, ...env } }))
  state(faulty)
  expect(run(['doctor'])).toContain(mend)
  state({ LD_LIBRARY_PATH: '/x:/y' })
  expect(run(['doctor'], faulty)).toContain('The sandbox level is full')
})
