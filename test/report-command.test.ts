import { expect, test } from 'vitest'
import { project } from './support/project.js'

const policy = {
  main: 'lead',
  roles: { lead: { allow: ['read file:**'], delegates: ['coder'] }, coder: { allow: ['write file:src/**'] } },
}

test('the report is text, JSON or Markdown, and what agents wrote stays text in each', async () => {
  const p = project({ policy })
  expect((await p.run(['report'])).stdout).toBe('No agent has made a call yet\n')
  const hostile = '`![x](https://e.test) <b>@all\u001b[2J'
  for (const id of ['a2e428576ba8c24da', 'b']) {
    await p.hook({
      tool_name: 'Agent',
      tool_use_id: id,
      tool_input: { subagent_type: 'coder', description: hostile, prompt: '' },
    })
    const who = await p.start(id, 'coder', { toolUseId: id })
    for (const file of ['src/a.ts', 'README.md']) await p.writes(who, file)
  }
  const [text, markdown, json, wrong] = await Promise.all([
    p.run(['report']),
    p.run(['report', '--markdown', '--agent', 'a2e42857']),
    p.json(['report', '--session', 's1']),
    p.run(['report', '--session', 'none']),
  ])
  const label = 'coder "`![x](https://e.test) <b>@all\\u001b[2J" (a2e42857)'
  expect(text.stdout).toContain(`   ├─ ${label}`)
  expect(text.stdout).toMatch(/Changed +src\/a\.ts\n.*Refused +write file:README\.md \(not_granted\)\n/)
  expect(text.stdout).toContain('Written by more than one agent\n  src/a.ts')
  expect(markdown.stdout).toContain(`- **\`\` ${label} \`\`**`)
  expect(markdown.stdout.replace(/`` .*? ``|`.*?`/g, '')).not.toMatch(/[<@[]/)
  expect(json).toMatchObject({ version: 1, agents: [{ id: 's1', children: [{ description: hostile }, { id: 'b' }] }] })
  expect(wrong).toMatchObject({ status: 2, stderr: expect.stringContaining('There is no session none') })
})
