import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'

test("skip_prompts leaves the host's question about its own sandbox", async () => {
  const shop = project({
    policy: { main: 'lead', skip_prompts: true, roles: { lead: { allow: ['execute cmd:true', 'execute cmd:make'] } } },
  })
  expect(await shop.call({}, 'Bash', { command: 'make' })).toBe('allow')
  for (const more of [{ dangerouslyDisableSandbox: true }, { allowed_domains: ['example.org'] }]) {
    expect(await shop.call({}, 'Bash', { command: 'make', ...more })).toBe('allowed')
  }
})

test('an instruction file may not be made to import what its writer may not read', async () => {
  const { call } = project()
  expect(await call({}, 'Write', { file_path: 'CLAUDE.md', content: 'Ask @ann. See @docs/a.md' })).toBe('allowed')
  expect(await call({}, 'Edit', { file_path: 'web/AGENTS.md', new_string: 'See @../.env' })).toBe('denied_by_rule')
})

test("a sub-agent may run a skill's scripts, and may change neither them nor the project's instructions", async () => {
  const { call, spawn, write } = project()
  const coder = await spawn({}, 'c1', 'coder')
  const script = '.claude/skills/pdf/scripts/fill.py'
  write(script)
  const runs = (who, command) => call(who, 'Bash', { command })
  for (const program of ['python3', 'node', 'bash', 'uv run', 'npx tsx', 'uv run python', 'bun', 'ruby']) {
    expect.soft(await runs(coder, `${program} ${script} form.pdf`), program).toBe('allowed')
  }
  for (const command of [
    `ed ${script}`,
    `python3 edit.py ${script}`,
    'echo @.env >> CLAUDE.md',
    'echo x >> .git/config',
  ]) {
    expect.soft(await runs(coder, command), command).toBe('protected')
  }
  for (const command of ['git commit -m x', 'git init', 'git remote add up ../up', 'cat .git/config']) {
    expect.soft(await runs(coder, command), command).toBe('allowed')
  }
  expect(await runs({}, 'echo Use tabs. >> CLAUDE.md')).toBe('allowed')
})
