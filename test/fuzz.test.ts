// A quick, seeded pass of each fuzz target. `node scripts/fuzz/run.mjs` gives each a million inputs.
import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'

const folder = path.resolve(import.meta.dirname, '../scripts/fuzz')
const targets = readdirSync(path.join(folder, 'targets')).map((name) => path.basename(name, '.mjs'))

test.each(targets)('%s survives 1000 mutated inputs', (target) => {
  const args = [path.join(folder, 'run.mjs'), '--inputs', '1000', target]
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: 'utf8' })
  // A target that takes hardly any input tests only its parser's first line.
  expect(stdout).toMatch(/: 1000 inputs, \d{2,} taken, 0 finds/)
  expect(status).toBe(0)
})
