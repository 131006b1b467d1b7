import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { BIN, emptyProject } from '../../../test/support/project.js'
import { selfTest } from './self-test.js'

const BUILT = path.dirname(BIN)

test.each(['full', 'partial'])('the %s level passes its self-test, which leaves nothing behind', async (level) => {
  const { stateHome } = emptyProject()
  await selfTest(level, stateHome, BUILT)
  expect(fs.readdirSync(stateHome)).toEqual([])
})

test.each([
  ['confines nothing', 'shift; exec @ARGV', 'a forbidden write passed'],
  ['cannot start', 'die "no namespaces\\n"', 'it did not start (no namespaces)'],
])('a sandbox that %s fails the self-test, with a mend', async (_, launcher, fault) => {
  const { stateHome, root, write } = emptyProject()
  write('perl/launcher.pl', launcher)
  await expect(selfTest('full', stateHome, root)).rejects.toMatchObject({
    code: 'no_sandbox',
    message: expect.stringContaining(fault),
    suggestion: expect.stringContaining('--sandbox partial'),
  })
})
