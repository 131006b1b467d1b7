import { expect, test } from 'vitest'
import { protectedPaths } from './protected-files.js'

test('each list follows its own folders and variables, whatever was listed before', () => {
  const listed = (root, home, env = {}) =>
    protectedPaths({ root, home, stateHome: '/none/state' }, env).map(({ path }) => path)
  expect(listed('/none/a', '/none/ann')).toContain('/none/a/.mcp.json')
  expect(listed('/none/b', '/none/ann')).toContain('/none/b/.mcp.json')
  expect(listed('/none/b', '/none/bob')).toContain('/none/bob/.codex/hooks.json')
  expect(listed('/none/b', '/none/bob', { CODEX_HOME: '/none/codex' })).toContain('/none/codex/hooks.json')
})
