// A git worktree is the same project as its main checkout.
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { gitIn, runInstalled } from './support/installing.js'
import { project } from './support/project.js'

async function withWorktree(host) {
  const shop = project()
  const git = gitIn(shop)
  git('init', '-q')
  await shop.run(['init', '--host', host])
  git('add', '.')
  git('commit', '-qm', 'Start')
  git('worktree', 'add', '-q', '../feature')
  return { ...shop, cwd: path.join(shop.base, 'feature') }
}

test("commands in a worktree act on the main checkout's workspace, and init adds no second hook", async () => {
  const { cwd, root, run, json, reads } = await withWorktree('claude-code')
  expect(await json(['doctor'], { cwd })).toMatchObject({ enforcing: true })
  expect(await json(['init', '--host', 'claude-code'], { cwd })).toMatchObject({ workspace: root, newKeys: false })
  expect(fs.existsSync(path.join(cwd, '.claude'))).toBe(false)
  expect(await reads({}, path.join(cwd, '.env'))).toBe('denied_by_rule')
  expect((await run(['tree'], { cwd })).stdout).toContain('s1')
  await run(['pause', '5m'], { cwd })
  expect(await reads({}, path.join(cwd, '.env'))).toBe('allowed')
})

test('a committed hook works in a worktree after init, on the same store', async () => {
  const shop = await withWorktree('codex')
  await shop.run(['init'], { cwd: shop.cwd })
  const call = { session_id: 'in-worktree', tool_name: 'Bash', tool_input: { command: 'ls' } }
  const there = { ...shop, root: shop.cwd }
  expect(runInstalled(there, '.codex/hooks.json', 'PreToolUse', call)).toMatchObject({ status: 0, stderr: '' })
  expect(shop.workspace.store.agents.get('in-worktree')).toBeDefined()
})
