import { describe, expect, test } from 'vitest'
import { compilePolicy } from '../../policy/compile.js'
import { toolNeeds } from './tool-needs.js'

const tools = {
  query: { sql: { argument: 'sql', dialect: 'sqlite' } },
  run: { accesses: ['execute cmd:{line}'] },
  init: { server: 'flow', requires: ['scope:admin'] },
  copy: { accesses: ['read file:{from}/**', 'write file:{to}'] },
  near: { server: 'fs', relative_to: 'cwd', accesses: ['read file:{path}'] },
  edit: { accesses: ['write file:{edits.path?}'] },
  get: { accesses: ['read url:https://api.example.com/v1/{id}'] },
  note: { accesses: [{ resource: 'memory:{space=default}', by: 'action', read: ['get'], write: ['set'] }] },
}
const policy = compilePolicy([{ name: 'policy.yaml', text: JSON.stringify({ version: 1, tools }) }])
const needsOf = (tool, input = {}, server = undefined) =>
  toolNeeds(policy, { tool, input, server }, { cwd: '/w', home: '/h', env: {} })

function spell(need) {
  if (need.need === 'claims') return need.claims.join(' ')
  if (need.need === 'either') return need.options.map(spell).join(' or ')
  const what = need.resource ?? `${need.need}:${need.path ?? need.kind}`
  return `${need.denyOnly ? 'unless denied: ' : ''}${need.scope} ${what}`
}
const spelled = async (...call) => (await needsOf(...call)).map(spell)

describe('requires', () => {
  test.each([['init'], ['init', 'flow'], ['mcp__flow__init'], ['mcp__flow__init', 'flow']])(
    'replaces the grant for %s on %s, and a deny by either name holds',
    async (tool, server) => {
      const [execute, ...rest] = await needsOf(tool, {}, server)
      expect(execute.denyOnly).toBe(true)
      expect([execute.resource, ...execute.aliases, ...execute.equivalents]).toEqual(
        expect.arrayContaining(['tool:init', 'tool:mcp__flow__init']),
      )
      expect(rest.map(spell)).toEqual(['scope:admin'])
    },
  )

  test.each([['init', 'other'], ['mcp__other__init'], ['mcp__flow__x__init'], ['mcp__flow__init', 'other']])(
    'does not count for %s on %s',
    async (tool, server) => {
      expect(await needsOf(tool, {}, server)).toMatchObject([{ denyOnly: false }])
    },
  )
})

test('a bare name is denied on any server, but is not granted by it', async () => {
  expect(await needsOf('mcp__a__b__drop', { n: 1 })).toMatchObject([
    { resource: 'tool:mcp__a__b__drop', aliases: ['tool:b__drop', 'tool:drop'], equivalents: [], attributes: { n: 1 } },
  ])
})

test.each([
  ['mcp__x__copy', { from: '/a', to: ['/b', '~/c'] }, ['read tree:/a', 'write path:/b', 'write path:/h/c']],
  ['copy', { from: 'a', to: 'b' }, ['read tree:/w/a', 'write path:/w/b']],
  ['copy', { from: '/a', to: '/link/../b' }, ['read tree:/a', 'write path:/link/../b', 'write path:/b']],
  ['copy', { to: { path: '/b' } }, ['read unknown:file', 'write unknown:file']],
  ['mcp__fs__near', { path: 'a' }, ['read path:/w/a']],
  ['mcp__x__near', { path: 'a' }, ['unless denied: read path:/w/a', 'read unknown:file']],
  ['edit', { edits: [{ path: '/a' }, {}, { path: '/b' }] }, ['write path:/a', 'write path:/b']],
  ['edit', { edits: '[{"path":"/a"}]' }, ['write unknown:file']],
  ['edit', {}, []],
  ['edit', { Edits: { path: '/a' } }, ['write unknown:file']],
  ['edit', { edits: { path: '/a', PATH: '/b' } }, ['write unknown:file']],
  ['mcp__db__query', { sql: ['select 1 from a', 'select 1 from b'] }, ['read table:a', 'read table:b']],
  ['query', { text: 'drop table a' }, ['read unknown:table', 'write unknown:table', 'admin unknown:table']],
  ['run', { line: 'cat a' }, ['read path:/w/a', 'execute cmd:cat a']],
  ['mcp__sh__run', { line: 'cat /a' }, ['read path:/a', 'execute cmd:cat /a']],
  ['mcp__sh__run', { line: 'cat a' }, ['read path:/w/a', 'execute cmd:cat a', 'read unknown:file']],
  ['get', { id: '../admin' }, ['read url:https://api.example.com/admin']],
  ['note', { action: 'get', space: 'a' }, ['read memory:a']],
  ['note', { action: 'set', space: '' }, ['write memory:default']],
  ['note', { action: 'purge', space: 'a' }, ['read memory:a', 'write memory:a']],
  ['note', { space: 'a' }, ['read memory:a', 'write memory:a']],
  ['note', {}, ['read memory:* or write memory:*']],
])('%s with %j', async (tool, input, expected) => {
  expect(await spelled(tool, input)).toEqual([`execute tool:${tool}`, ...expected])
})
