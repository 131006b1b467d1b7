import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'

test('the examples of docs/library.md run against the built package', () => {
  const page = readFileSync(new URL('../docs/library.md', import.meta.url), 'utf8')
  const examples = [...page.matchAll(/^```js\r?\n(.*?)^```/gms)].map(([, code]) => code)
  expect(examples.length).toBeGreaterThan(5)
  const { status, stderr } = spawnSync(process.execPath, ['--no-warnings', '--input-type=module'], {
    cwd: new URL('..', import.meta.url),
    input: examples.join('\n'),
    encoding: 'utf8',
  })
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
})
