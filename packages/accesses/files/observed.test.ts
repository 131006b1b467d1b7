import fs from 'node:fs'
import path from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { emptyProject } from '../../../test/support/project.js'
import { settleDisk } from '../../../test/support/settled-disk.js'
import { attempt } from '../../core/errors.js'
import { disk, ObservedCache } from './observed.js'

function settledFolder() {
  const project = emptyProject()
  return { ...project, tick: settleDisk(project) }
}

const QUESTIONS = {
  exists: disk.exists,
  stat: (file) => disk.stat(file)?.isDirectory(),
  lstat: (file) => disk.lstat(file)?.isSymbolicLink(),
  realPath: disk.realPath,
  readLink: disk.readLink,
  entries: (file) => disk.entries(file).map((entry) => [entry.name, entry.isDirectory()]),
  smallText: disk.smallText,
}

const CHANGES = {
  write: (file, other) => fs.writeFileSync(file, other),
  makeFolders: (file) => fs.mkdirSync(file, { recursive: true }),
  remove: (file) => fs.rmSync(file, { recursive: true }),
  rename: fs.renameSync,
  link: (file, other) => fs.symlinkSync(other, file),
}

const NAMES = ['a', 'b', 'a/a', 'a/b', 'b/a', 'b/b', 'a/a/a', 'b/a/a']

test('a kept answer is the one that the disk would give, whatever has changed', () => {
  const { root, tick } = settledFolder()
  const name = fc.constantFrom(...NAMES)
  const changes = fc.array(fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), name, name), { minLength: 8 })
  const property = fc.property(changes, (steps) => {
    const base = fs.mkdtempSync(path.join(root, 'run-'))
    const cache = new ObservedCache(1000)
    const asks = [...NAMES, 'a/../b', 'a/a/'].flatMap((file) =>
      Object.entries(QUESTIONS).map(([kind, ask]) => [`${kind} ${file}`, () => attempt(() => ask(`${base}/${file}`))]),
    )
    for (const [change, file, other] of steps) {
      tick()
      attempt(() => CHANGES[change](path.join(base, file), path.join(base, other)))
      // The first use makes a value, the second takes its stamps, and the third relies on them.
      const kept = () => asks.map(([key, ask]) => [key, cache.get(key, ask)])
      const fresh = asks.map(([key, ask]) => [key, ask()])
      expect([kept(), kept(), kept()]).toEqual([fresh, fresh, fresh])
    }
  })
  fc.assert(property, { numRuns: 15 })
})

test('an unchanged folder does not vouch for its names once a symlink leads to it', () => {
  const { root, write, link, tick } = settledFolder()
  const file = write('a/deep/file')
  const cache = new ObservedCache(2)
  const kept = () => cache.get('key', () => disk.realPath(file))
  expect([kept(), kept(), kept()]).toEqual([file, file, file])
  tick()
  fs.renameSync(path.join(root, 'a'), path.join(root, 'b'))
  link('a', 'b')
  expect(kept()).toBe(path.join(root, 'b/deep/file'))
})

test('one look at a folder stands for the names in it, unless it has only just changed', () => {
  const { root, write } = settledFolder()
  const files = ['a', 'b', 'c'].map((name) => path.join(root, name))
  write('a')
  const cache = new ObservedCache(2)
  const exists = vi.spyOn(fs, 'existsSync')
  // As if on ext4, wherever the tests run.
  vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: 0xef53 })
  function questionsAsked() {
    exists.mockClear()
    expect(cache.get('key', () => files.map(disk.exists))).toEqual([true, false, false])
    return exists.mock.calls.length
  }
  expect([questionsAsked(), questionsAsked(), questionsAsked()]).toEqual([3, 3, 0])
  Date.now.mockReturnValue(fs.statSync(root).ctimeMs + 1000)
  expect(questionsAsked()).toBe(3)
})

test('on a network disk, every question is asked again', () => {
  const { root } = settledFolder()
  const cache = new ObservedCache(2)
  const exists = vi.spyOn(fs, 'existsSync')
  vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: 0x6969 })
  for (let use = 0; use < 4; use++) cache.get('key', () => disk.exists(path.join(root, 'a')))
  expect(exists).toHaveBeenCalledTimes(4)
})
