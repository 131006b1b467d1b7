import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'

test('the spawn is refused whose agent could get no token, and no agent that starts is', async () => {
  const { spawn, reads, workspace } = project()
  const block = (depth) => ({
    deny: Array.from({ length: 60 }, (_, at) => `read file:${depth}/${at}/${'x'.repeat(150)}`),
  })
  let [parent, started] = [{}, 0]
  const descend = async () => {
    for (;;) {
      parent = await spawn(parent, `a${started}`, 'coder', block(started))
      started++
      expect(await reads(parent, 'a.ts')).toBe('allowed')
    }
  }
  await expect(descend()).rejects.toThrow(/could get no token: The token would be over/)
  expect(workspace.store.agents.all()).toHaveLength(started + 1)
})
