import { expect, test } from 'vitest'
import { parseRule } from '../packages/core/rules/rule-text.js'
import { grant } from '../packages/guard/agents/grant.js'
import { project } from './support/project.js'

async function team() {
  const shop = project()
  const mint = async (agent, more) =>
    (await grant(shop.workspace, { agent, isNew: true, allow: [parseRule('read memory:*')], ...more })).chain
  await mint('lead')
  const coder = await mint('coder', { from: 'lead', task: 'T-7' })
  await mint('helper', { from: 'coder' })
  await mint('sibling', { from: 'lead' })
  return { shop, coder }
}

test.each([
  ['its agent', () => ['--agent', 'coder']],
  ['its task', () => ['--task', 'T-7']],
  ['its text', ({ coder }) => ['--token', coder.token]],
  ['standard input', () => ['--token', '-']],
  ['a file as an editor saves it', ({ shop, coder }) => ['--token', shop.write('t', `\uFEFF${coder.token}\r\n`)]],
  ['the start of its id', ({ coder }) => ['--token', coder.leaf.id.slice(0, 12)]],
  ['its key', ({ coder }) => ['--key', coder.leaf.holder]],
])('a token is revoked by %s, with those below it', async (_, argsOf) => {
  const { shop, coder } = await team()
  const { cutOff } = await shop.json(['revoke', ...argsOf({ shop, coder })], { input: coder.token })
  expect(cutOff).toEqual(['coder', 'helper'])
})

test("revoking the workspace's own root says to replace it", async () => {
  const { shop, coder } = await team()
  const file = shop.write('root.jwk', JSON.stringify({ kty: 'OKP', crv: 'Ed25519', x: coder.root.signer }))
  const { stdout } = await shop.run(['revoke', '--key', file])
  expect(stdout).toMatch(/Cut off: lead, .*\n.*capchain key rotate --purpose root\n$/)
})

test('it takes exactly one target, and says when there was nothing left to do', async () => {
  const { shop } = await team()
  for (const args of [[], ['--agent', 'coder', '--task', 'T-7']]) {
    expect(await shop.json(['revoke', ...args])).toMatchObject({ code: 'invalid_input' })
  }
  await shop.run(['revoke', '--agent', 'coder'])
  expect(await shop.run(['revoke', '--agent', 'coder'])).toMatchObject({
    status: 0,
    stdout: 'It was revoked already.\n',
  })
})
