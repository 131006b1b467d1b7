import path from 'node:path'
import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'

async function readBelow(plant, block) {
  const shop = project()
  for (const file of ['.env', 'docs/guide.md', 'web/app/a.ts']) shop.write(file)
  plant(shop)
  return shop.reads(await shop.spawn({}, 'c1', 'coder', block), 'web/app/a.ts')
}

test('a file is not opened if the host would then load a secret as instructions', async () => {
  const linked = (name, target) => (shop) => shop.link(`web/${name}`, path.resolve(shop.root, target))
  const keys = (shop) => shop.link('web/CLAUDE.md', shop.write(path.join(shop.stateHome, 'dummy')))
  expect(await readBelow(keys)).toBe('protected')
  for (const name of ['app/CLAUDE.local.md', '.claude/rules/deep/a.md'])
    expect(await readBelow(linked(name, '.env')), name).toBe('denied_by_rule')
  for (const text of ['See @../.env', '*@../.env*', '@../.e<!-- -->nv', '@more.md#top']) {
    const plant = ({ write }) => [write('web/CLAUDE.md', text), write('web/more.md', '@../.env')]
    expect(await readBelow(plant), text).toBe('denied_by_rule')
  }
})

test('ordinary instructions stop nothing, even where a task may read only one folder', async () => {
  const plant = ({ write, link }) => {
    write('web/AGENTS.md', 'Ask @ann about @types/node and .env. See @../docs/guide.md and @CLAUDE.md.')
    link('web/CLAUDE.md', 'AGENTS.md')
  }
  expect(await readBelow(plant, { only: ['read file:web/app/**'] })).toBe('allowed')
})

test('a write or a `sed` there is refused too, and a command that removes the instructions is not', async () => {
  const { write, link, call } = project()
  write('web/a.ts')
  link('web/CLAUDE.md', write('.env'))
  expect(await call({}, 'Write', { file_path: 'web/b.ts', content: '' })).toBe('denied_by_rule')
  expect(await call({}, 'Bash', { command: 'sed -n 1p web/a.ts' })).toBe('denied_by_rule')
  expect(await call({}, 'Bash', { command: 'rm web/CLAUDE.md' })).toBe('allowed')
})

test.each(['CLAUDE.md', 'AGENTS.md', '.github/copilot-instructions.md'])(
  "a sub-agent's shell can neither write nor link %s, which is loaded unchecked",
  async (name) => {
    const { call, spawn, writes } = project()
    const coder = await spawn({}, 'c1', 'coder')
    for (const command of [`echo '@.env' >> ${name}`, `ln -s notes.md ${name}`])
      expect(await call(coder, 'Bash', { command }), command).toBe('protected')
    expect(await writes({}, name)).toBe('allowed')
  },
)

test('the subfolders of a worktree beside the project are checked too', async () => {
  const { write, reads, root, base } = project()
  const tree = path.join(base, 'tree')
  write('.git/worktrees/tree/gitdir', `${tree}/.git`)
  write(`${tree}/.git`, `gitdir: ${root}/.git/worktrees/tree`)
  for (const file of ['.env', 'web/a.ts']) write(`${tree}/${file}`)
  expect(await reads({}, `${tree}/web/a.ts`)).toBe('allowed')
  write(`${tree}/web/CLAUDE.md`, '@../.env')
  expect(await reads({}, `${tree}/web/a.ts`)).toBe('denied_by_rule')
})

test('a sub-agent cannot make the missing file that linked instructions lead to', async () => {
  const { link, spawn, writes } = project()
  link('CLAUDE.local.md', 'notes/mine.md')
  expect(await writes(await spawn({}, 'c1', 'coder'), 'notes/mine.md')).toBe('protected')
})
