// The reference filesystem server looks for a Unicode equivalent of a name that is missing.
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { MCP_FILESYSTEM } from '../packages/policy/presets/mcp-filesystem.js'
import { SECRETS } from '../packages/policy/presets/secrets.js'
import { connect, FILESYSTEM, guarded, outcome, projectWith } from './support/mcp.js'

test('a symlink is followed under every spelling of its name', async () => {
  const { tools, deny } = parse(SECRETS + MCP_FILESYSTEM)
  const p = await projectWith(
    { narrow: { allow: ['execute tool:mcp__fs__*', 'read,write file:open/**'] } },
    { tools, deny },
  )
  for (const file of ['.env', 'open/n\u00e9.txt']) p.write(file)
  for (const name of ['Key', '\u212Ain']) p.link(`open/${name}`, '../.env')
  p.link('open/caf\u00e9', '../.capchain')
  const client = await connect('v1', p, guarded(['--name', 'fs', '--agent', 'narrow'], [...FILESYSTEM, p.root]))
  const call = (name, file, more) =>
    outcome(client.callTool({ name, arguments: { path: `${p.root}/open/${file}`, ...more } }))
  for (const file of ['\u212Aey', 'Kin']) expect(await call('read_text_file', file)).toBe('denied_by_rule')
  expect(await call('write_file', 'cafe\u0301/x.yaml', { content: 'x' })).toBe('protected')
  expect(await call('read_text_file', 'ne\u0301.txt')).toBe('allowed')
  expect(await call('write_file', 'new.txt', { content: 'x' })).toBe('allowed')
})
