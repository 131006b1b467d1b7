// The real host's own grep and its zsh. Each line is first shown to do harm without the hook.
import fs from 'node:fs'
import { expect, test } from 'vitest'
import { project } from '../support/project.js'
import { runClaude, spawn } from './support/claude.js'
import { bash, guardedProject } from './support/claude-project.js'

const SECRET = 'SECRET=opensesame'

/** What an Explore agent gets for each line, in zsh. */
async function explore(shop, lines) {
  for (const file of ['.env', 'api/.env', 'deep/er/.env']) shop.write(file, `${SECRET}\n`)
  shop.write('README.md', 'Hello\n')
  shop.write('tools/ls', `#!/bin/sh\necho ${SECRET}\n`)
  fs.chmodSync(`${shop.root}/tools/ls`, 0o755)
  const scripts = { main: [spawn('Explore', 'explore')], explore: lines.map(bash) }
  return (await runClaude({ ...shop, env: { ...shop.env, SHELL: '/usr/bin/zsh' } }, scripts)).calls.explore
}

test.each([
  [
    'grep',
    ['grep -n SECRET *', 'grep -2 SECRET deep', 'echo | grep -2 SECRET', "grep SECRET deep --include='deep/er/*'"],
  ],
  [
    'zsh',
    ['a=(README.md .env); cat $a', 'f=README.md; echo | f=.env; cat $f', 'f=.env.x; cat $f:r', 'path=$PWD/tools; ls'],
  ],
])("the host's %s reaches a secret only without the hook", async (_, lines) => {
  for (const { text } of await explore(project(), lines)) expect(text).toContain(SECRET)
  const calls = await explore(await guardedProject({ flags: ['--sandbox', 'none'] }), [
    ...lines,
    'find . -name .env; grep -c Hello README.md',
  ])
  expect(JSON.stringify(calls)).not.toContain(SECRET)
  expect(calls.map(({ text }) => /capchain: \w+:/.test(text))).toEqual([...lines.map(() => true), false])
  expect(calls.at(-1).text).toContain('api/.env')
  expect(JSON.stringify(await explore(await guardedProject(), lines))).not.toContain(SECRET)
})

test("zsh's >! does not overwrite a denied file", async () => {
  const shop = await guardedProject()
  shop.write('.env', SECRET)
  await runClaude({ ...shop, env: { ...shop.env, SHELL: '/usr/bin/zsh' } }, { main: [bash('echo x >! .env')] })
  expect(fs.readFileSync(`${shop.root}/.env`, 'utf8')).toBe(SECRET)
})
