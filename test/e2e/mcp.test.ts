// The real Claude Code, whose sub-agents share one connection to a guarded server.
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { searchAudit } from '../../packages/store/audit-search.js'
import { FILESYSTEM, guarded, NOTES } from '../support/mcp.js'
import { project } from '../support/project.js'
import { defineAgent, outcomes, runClaude, spawn, tool } from './support/claude.js'

const role = (folder) => ({ allow: ['execute tool:mcp__fs__*', `write file:${folder}/**`] })
const policy = {
  main: 'lead',
  deny: ['execute tool:move_file'],
  roles: { lead: { delegates: ['coder', 'writer'] }, coder: role('src'), writer: role('docs') },
  tools: { write_file: { accesses: ['write file:{path}'] } },
}

function setUp() {
  const p = project({ policy })
  for (const type of ['coder', 'writer']) defineAgent(p, type)
  for (const folder of ['src', 'docs']) fs.mkdirSync(path.join(p.root, folder))
  const [command, ...args] = guarded(['--name', 'fs'], [...FILESYSTEM, p.root])
  const config = p.write('../mcp.json', JSON.stringify({ mcpServers: { fs: { command, args, alwaysLoad: true } } }))
  const save = (file) => tool('mcp__fs__write_file', { path: path.join(p.root, file), content: 'x' })
  const saved = () => ['src', 'docs'].map((folder) => fs.readdirSync(path.join(p.root, folder)))
  return {
    ...p,
    save,
    saved,
    run: p.run,
    claude: (scripts) => runClaude(p, scripts, { args: ['--mcp-config', config] }),
  }
}

test('two sub-agents share one guarded server, and each is held to its own rights', async () => {
  const { run, claude, save, saved, workspace } = setUp()
  expect((await run(['init', '--host', 'claude-code'])).status).toBe(0)
  const { calls, requests } = await claude({
    main: [[spawn('coder', 'a', { block: { max_uses: 2 } }), spawn('writer', 'b')], save('src/main')],
    a: [save('src/a1'), save('docs/a'), save('src/a2'), save('src/a3')],
    b: [save('src/b'), save('docs/b')],
  })
  expect(outcomes(calls.a)).toEqual(['ok', 'not_granted', 'ok', 'budget_spent'])
  expect(outcomes(calls.b)).toEqual(['not_granted', 'ok'])
  expect(outcomes(calls.main).at(-1)).toBe('not_granted')
  expect(saved()).toEqual([['a1', 'a2'], ['b']])
  // The guard has no --agent. Its entry beside each of the hook's shows that it knew who called.
  const allowed = searchAudit(workspace.store.db, { decision: 'allow' }).filter(
    (entry) => entry.tool === 'mcp__fs__write_file',
  )
  expect(allowed.map(({ role, resource, accesses }) => `${role} ${accesses.at(-1) ?? resource}`).sort()).toEqual(
    ['coder write file:src/a1', 'coder write file:src/a2', 'writer write file:docs/b'].flatMap((entry) => [
      entry,
      entry,
    ]),
  )
  expect(JSON.stringify(requests)).toContain('mcp__fs__edit_file')
  expect(JSON.stringify(requests)).not.toContain('mcp__fs__move_file')
})

test('with no hook to say who calls, the guard lets nothing through', async () => {
  const { claude, save, saved } = setUp()
  const { calls } = await claude({ main: [spawn('coder', 'a')], a: [save('src/a')] })
  expect(outcomes(calls.a)).toEqual(['unknown_agent'])
  expect(saved()).toEqual([[], []])
})

test("in the modern era too, with a resource and the server's question", async () => {
  const p = project()
  await p.run(['init', '--host', 'claude-code'])
  const [command, ...args] = guarded(['--name', 'my.notes'], NOTES)
  const config = p.write(
    '../mcp.json',
    JSON.stringify({ mcpServers: { 'my.notes': { command, args, alwaysLoad: true } } }),
  )
  const read = (uri) => tool('ReadMcpResourceTool', { server: 'my.notes', uri })
  const block = { only: ['read mcp:my.notes/resources/note://open/*'] }
  const a = [read('note://open/a'), read('note://shut/b'), tool('mcp__my_notes__confirm', {})]
  const { calls } = await runClaude(
    p,
    { main: [spawn('general-purpose', 'a', { block })], a },
    { args: ['--mcp-config', config] },
  )
  expect(outcomes(calls.a)).toEqual(['ok', 'denied_by_rule', 'ok'])
  expect(calls.a[0].text).toContain('The text of note://open/a')
})
