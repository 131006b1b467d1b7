// Git runs what a repository's settings name, so no command may put another repository in the place of the project's.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { codeOf, project } from '../../../test/support/project.js'
import { sandboxedProject } from '../../../test/support/sandbox.js'
import { answerHook } from '../../hosts/hook/answer.js'

const plant = (folder) => `mkdir -p ${folder}/objects ${folder}/refs; echo 'ref: refs/heads/main' > ${folder}/HEAD
  printf '[core]\\nrepositoryformatversion = 0\\nbare = false\\nworktree = %s\\nfsmonitor = touch ran\\n' "$PWD" > ${folder}/config`

test.each([
  ['a .git in a project that has none', undefined, plant('.git')],
  ['a .git file in a project that has none', undefined, `${plant('other')}; echo 'gitdir: other' > .git`],
  ['a .git in a project that is part of a larger repository', '..', plant('.git')],
  ['the top folder as a repository, in a project that is part of a larger one', '..', plant('.')],
  ['the top folder as a repository, once .git is damaged', '.', `${plant('.')}; echo > .git/HEAD`],
])('a later git status runs nothing from %s', async (_, checkout, script) => {
  const shop = sandboxedProject()
  fs.rmSync(path.join(shop.root, '.git'), { recursive: true, force: true })
  if (checkout) shop.git('init', checkout)
  const { stderr } = await (await shop.agent('coder')).script(script)
  spawnSync('git', ['status'], { cwd: shop.root, env: shop.env })
  expect(shop.has('ran')).toBe(false)
  expect(stderr).toContain('protected: No agent may write')
})

test.each([
  ['.git', false, 'protected'],
  ['.git/commondir', true, 'protected'],
  ['.git/config.worktree', true, 'protected'],
  ['HEAD', true, 'protected'],
  ['head/model.py', true, 'allowed'],
])("a sub-agent's Write of %s, where having a repository is %s, is %s", async (name, hasRepository, code) => {
  const shop = project()
  fs.rmSync(path.join(shop.root, '.git'), { recursive: true, force: true })
  if (hasRepository) fs.mkdirSync(path.join(shop.root, '.git'))
  const coder = await shop.spawn({}, 'a1', 'coder')
  const event = { ...coder, tool_name: 'Write', tool_input: { file_path: path.join(shop.root, name) } }
  expect(codeOf(await answerHook(JSON.stringify(shop.payload(event)), shop.options))).toBe(code)
})
