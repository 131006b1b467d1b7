import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { project } from './support/project.js'

test('the deadline holds when Node starts the hook from a promise, as it does with --import', async () => {
  const { root, run, write, payload } = project()
  const input = JSON.stringify(payload({ tool_name: 'Read', tool_input: { file_path: 'a' } }))
  const hookWith = (name, code) => {
    const extraEnv = { NODE_OPTIONS: `--import ${pathToFileURL(write(name, code))}` }
    return run(['hook', '--workspace', root], { input, extraEnv })
  }
  const stall = `const { realpathSync } = require('node:fs'), { native } = realpathSync
    let wait = 20_000
    realpathSync.native = (file) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, wait)
      wait = 0
      return native(file)
    }`
  expect(await hookWith('idle.cjs', '')).toEqual({ status: 0, stdout: '', stderr: '' })
  expect(await hookWith('stall.cjs', stall)).toMatchObject({ status: 2, stderr: expect.stringMatching(/No answer/) })
})
