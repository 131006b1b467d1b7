import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { answerHook } from './answer.js'

test('of the hooks that get one event, the first answers it, and does so again if it comes again', async () => {
  const shop = project()
  const event = JSON.stringify(shop.payload({ tool_name: 'Read', tool_input: { file_path: '.env' } }))
  const statuses = []
  for (const scope of ['project', 'user', 'plugin', 'user', 'project', 'plugin', 'plugin']) {
    statuses.push((await answerHook(event, { ...shop.options, scope })).status)
  }
  expect(statuses).toEqual([2, 0, 0, 2, 0, 0, 2])
})

/**
 * Gives the codes of a sub-agent's calls, each of which goes to all of `hooks`, until past its budget of two.
 * No hook but the project's own has run before, so nothing on disk tells it of the others.
 */
async function spendThrough(hooks) {
  const shop = project()
  const who = await shop.spawn({}, 'w', 'coder', { max_uses: 2 })
  const [began, codes] = [shop.workspace.now(), []]
  for (const call of ['a', 'b', 'c']) {
    const fields = { ...who, tool_use_id: call, tool_name: 'Read', tool_input: { file_path: 'src/a.ts' } }
    const event = JSON.stringify(shop.payload(fields))
    const replies = await hooks((options, name, isRetry = false) => {
      const attempt = name && { call: `${began}-${call}-${name}`, isRetry }
      return answerHook(event, { ...shop.options, ...options, attempt })
    })
    codes.push(replies.find(({ status }) => status !== 0)?.stderr.split(': ')[1] ?? 'allowed')
  }
  return codes
}

const [PROJECT, USER] = [{ scope: 'project' }, { scope: 'user' }]

const WAYS = {
  'at once': (ask) => Promise.all([ask(PROJECT, 'p'), ask(USER, 'u')]),
  'one of which asks nobody': (ask) => Promise.all([ask({ ...PROJECT, autoDeny: true }, 'p'), ask(USER, 'u')]),
  'with no resident': async (ask) => [await ask({ ...PROJECT, autoDeny: true }), await ask({ scope: 'plugin' })],
  'the second of which is managed': async (ask) => [await ask(PROJECT, 'p'), await ask({ scope: 'managed' })],
  'each of which tries again': async (ask) => {
    await ask(PROJECT, 'p')
    await ask(USER, 'u')
    return [await ask(USER, 'u', true), await ask(PROJECT, 'p', true)]
  },
}

test.each(Object.keys(WAYS))('a budget is charged once by two hooks, %s', async (way) => {
  expect(await spendThrough(WAYS[way])).toEqual(['allowed', 'allowed', 'budget_spent'])
})
