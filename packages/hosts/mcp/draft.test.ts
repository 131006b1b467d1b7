import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { project } from '../../../test/support/project.js'
import { draftEntries, draftLines } from './draft.js'

const text = { type: 'string' }
const tool = (name, properties, rest) => ({ name, inputSchema: { properties, required: ['url', 'edits'] }, ...rest })

test('the lines say what the arguments reach, and compile whatever the server calls things', async () => {
  const edits = { type: 'array', items: { properties: { filePath: text }, required: ['filePath'] } }
  const entries = draftEntries(
    [
      tool('get', { url: text, max_files: { type: 'number' } }, { annotations: { readOnlyHint: true } }),
      tool('patch', { edits }),
      tool('ask', { query: text }, { description: 'Runs a SQLite query' }),
      tool('search', { query: text }),
      tool('findFiles', { path: text }, { annotations: { readOnlyHint: true } }),
      tool('run', { command: text }),
      tool('a: b\nroles: {}', { 'path}': text }),
      tool('*', {}),
      { name: 7 },
    ],
    'db',
  )
  expect(entries).toEqual({
    mcp__db__get: { accesses: ['read url:{url}'] },
    mcp__db__patch: { accesses: ['read,write file:{edits.filePath}'] },
    mcp__db__ask: { sql: { argument: 'query', dialect: 'sqlite' } },
    mcp__db__search: {},
    mcp__db__findFiles: { accesses: ['read file:{path?}/**'] },
    mcp__db__run: { accesses: ['execute cmd:{command?}'] },
    'mcp__db__a: b\nroles: {}': {},
  })
  const lines = draftLines(entries).join('\n')
  expect(parse(lines)).toEqual({ tools: entries })
  const { workspace } = project({ policy: `version: 1\nmain: a\nroles: { a: {} }\n${lines}` })
  expect((await workspace.policy()).tools).toHaveLength(7)
})
