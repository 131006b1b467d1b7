import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { initUserPolicy } from '../../guard/lifecycle/first-sight.js'
import { answerHook } from './answer.js'

test('of the hooks that get one event, the first answers it, and does so again if it comes again', async () => {
  const shop = project()
  initUserPolicy(shop.workspace.location)
  const event = JSON.stringify(shop.payload({ tool_name: 'Read', tool_input: { file_path: '.env' } }))
  const statuses = []
  for (const scope of ['project', 'user', 'plugin', 'user', 'project', 'plugin', 'plugin']) {
    statuses.push((await answerHook(event, { ...shop.options, scope })).status)
  }
  expect(statuses).toEqual([2, 0, 0, 2, 0, 0, 2])
})
