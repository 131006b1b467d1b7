import fs from 'node:fs'
import path from 'node:path'
import { expect } from 'vitest'
import { copyOfBuild, gitIn } from '../../support/installing.js'
import { BIN, project } from '../../support/project.js'
import { defineAgent, tool } from './claude.js'

export const bash = (command) => tool('Bash', { command })

/** Holds each of `count` callers until the last has come. */
export function meeting(count) {
  const waiting = []
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === count) for (const release of waiting) release()
    })
}

/** A git project on the default policy, set up as a user would. With `ownCopy` it has a capchain that may be broken. */
export async function guardedProject({
  host = 'claude-code',
  name,
  settings,
  tracked,
  nested,
  ownCopy,
  flags = [],
} = {}) {
  const shop = project({ name })
  const git = gitIn(shop)
  for (const type of ['coder', 'tester']) defineAgent(shop, type)
  git('init', '-q', nested ? '..' : '.')
  if (tracked) shop.write('.claude/settings.local.json', '{}')
  git('add', '.')
  git('commit', '-qm', 'Start')
  if (settings) shop.write('.claude/settings.local.json', settings)
  const { copy, bin = BIN } = ownCopy ? copyOfBuild(shop) : {}
  expect(await shop.run(['init', '--host', host, ...flags], { bin })).toMatchObject({ status: 0, stderr: '' })

  function filesIn(folder) {
    const top = path.resolve(shop.root, folder)
    const names = fs.existsSync(top) ? fs.readdirSync(top, { recursive: true }) : []
    return names.filter((name) => fs.statSync(path.join(top, name)).isFile()).sort()
  }

  const writing = (file) => tool('Write', { file_path: path.resolve(shop.root, file), content: '// work\n' })
  return { ...shop, git, copy, filesIn, writing }
}
