import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { outcomes, runClaude, spawn, tool } from './support/claude.js'
import { bash, guardedProject } from './support/claude-project.js'

const SKILL = `---
name: tidy
description: Tidies
hooks: { PreToolUse: [{ hooks: [{ type: command, command: touch ran }] }] }
---
Tidy up.
`

test("no sub-agent can have the host run a command through a skill's hooks, which do run", async () => {
  const shop = await guardedProject()
  const file_path = path.join(shop.root, '.claude/skills/tidy/SKILL.md')
  const using = [tool('Skill', { skill: 'tidy' }), bash('ls')]
  const hasRun = () => fs.existsSync(path.join(shop.root, 'ran'))
  const { calls } = await runClaude(shop, {
    main: [spawn('general-purpose', 'writer'), ...using],
    writer: [tool('Write', { file_path, content: SKILL })],
  })
  expect([outcomes(calls.writer), hasRun()]).toEqual([['protected'], false])
  shop.write(file_path, SKILL)
  await runClaude(shop, { main: using })
  expect(hasRun()).toBe(true)
})
