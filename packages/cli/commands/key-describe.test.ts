import { expect, test } from 'vitest'
import { describeRotation } from './key-describe.js'

test.each([
  ['root', ['  capchain key trust --purpose root NEW', '  capchain key untrust OLD']],
  ['audit', ['  capchain key trust --purpose audit NEW']],
])('after a plain rotation of the %s key, other machines are told to run %j', (purpose, commands) => {
  const rotated = { purpose, key: 'NEW', retired: [{ key: 'OLD', purpose, until: 1_800_000_000 }] }
  expect(describeRotation(rotated, []).filter((line) => line.startsWith('  capchain'))).toEqual(commands)
})
