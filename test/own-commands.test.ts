import { expect, test } from 'vitest'
import { project } from './support/project.js'

test('behind a launcher that is not known, an agent can run no more of capchain than it can directly', async () => {
  const shop = project({
    policy: { main: 'lead', roles: { lead: { allow: ['read,write file:**', 'execute cmd:*'] } } },
  })
  const [, listed] = /Commands:\n(.*?)\n\n/s.exec((await shop.run(['--help'])).stdout)
  const names = listed.match(/(?<=^ {2})[a-z]+/gm)
  expect(names).toContain('http')
  for (const name of names) {
    const code = await shop.call({}, 'Bash', { command: `launcher capchain ${name}` })
    expect(code, name).toBe(['tree', 'help'].includes(name) ? 'allowed' : 'protected')
  }
})
