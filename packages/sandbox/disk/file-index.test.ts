import fs from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { emptyProject } from '../../../test/support/project.js'
import { FileIndex } from './file-index.js'

test('a folder that takes the place of another is read, though both were changed in one tick', () => {
  const { root, stateHome, write } = emptyProject()
  for (const file of ['old/sub/a.ts', 'node_modules/new/sub/.env']) write(file)
  const lstat = fs.lstatSync
  vi.spyOn(fs, 'lstatSync').mockImplementation((file) =>
    Object.assign(lstat(file), { ctimeMs: file.endsWith('/sub') ? 1 : Date.now() }),
  )
  onTestFinished(() => vi.restoreAllMocks())
  const index = new FileIndex(stateHome)
  expect(index.find(root, ['.env']).matches).toEqual([])
  fs.renameSync(`${root}/old`, `${root}/gone`)
  fs.renameSync(`${root}/node_modules/new`, `${root}/old`)
  expect(index.find(root, ['.env']).matches).toEqual([`${root}/old/sub/.env`])
})

test('a saved index reads only the folders that changed, and misses no change', () => {
  const { root, stateHome, write } = emptyProject()
  for (let number = 0; number < 30; number++) write(`src/${number}/a.ts`)
  for (const file of ['src/1/.env', 'node_modules/x/.env']) write(file)
  const find = () =>
    new FileIndex(stateHome)
      .find(root, ['.env*'])
      .matches.map((file) => path.relative(root, file))
      .sort()
  // Only a folder that has been still for a while is trusted.
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000)
  onTestFinished(() => vi.restoreAllMocks())
  expect(find()).toEqual(['src/1/.env'])
  const reads = vi.spyOn(fs, 'readdirSync')
  expect([find(), reads.mock.calls]).toEqual([['src/1/.env'], []])
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
  write('src/2/.ENV.local')
  fs.renameSync(path.join(root, 'src/1'), path.join(root, 'src/3/moved'))
  expect(find()).toEqual(['src/2/.ENV.local', 'src/3/moved/.env'])
})
