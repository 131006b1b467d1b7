import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { outcome, team } from '../../../test/support/team.js'
import { loadSqlite } from '../../store/sqlite.js'
import { pause } from '../decide/pause.js'
import { defineTool, fileTool, sqliteTool } from '../index.js'

/** Calls a tool with the agent's own token. */
const callerFor = (agent, tool) => async (input) =>
  tool.call(
    await (await agent.holder()).present({ audience: tool.audience, request: { tool: tool.name, input } }),
    input,
  )

describe('a guarded tool', () => {
  const notes = (run, more) =>
    defineTool({
      name: 'notes',
      description: 'Keeps notes.',
      input: z.object({ key: z.string().toLowerCase() }),
      accesses: ['write memory:{key}'],
      run,
      ...more,
    })

  async function withNotes(terms = {}) {
    const made = await team({})
    const agent = await made.guard.spawn({ agent: 'a', allow: ['execute tool:notes', 'write memory:mine'], ...terms })
    const run = vi.fn((input, caller) => ({ input, caller }))
    const holder = await agent.holder()
    const sign = (input, audience = 'notes', tool = 'notes') => holder.present({ audience, request: { tool, input } })
    return { ...made, agent, run, holder, sign, tool: made.guard.register(notes(run)) }
  }

  test('takes a presentation once, for its audience, tool and arguments only', async () => {
    const { tool, sign, holder, run } = await withNotes()
    const input = { key: 'mine' }
    const wrong = [
      holder.token,
      holder.credential,
      await sign(input, 'elsewhere'),
      await sign(input, 'notes', 'other'),
      await sign({ key: 'x' }),
    ]
    for (const proof of wrong) expect(await outcome(tool.call(proof, input))).toBe('bad_proof')
    expect(await outcome(tool.call(undefined, input))).toBe('malformed')
    const proof = await sign(input)
    const codes = await Promise.all([1, 2, 3].map(() => outcome(tool.call(proof, input))))
    expect(codes.sort()).toEqual(['allowed', 'replayed', 'replayed'])
    expect(run).toHaveBeenCalledTimes(1)
  })

  test('runs on the very arguments that were checked', async () => {
    const { tool, sign } = await withNotes()
    const input = { key: 'MINE', extra: 1 }
    const result = tool.call(await sign(input), input)
    input.key = 'theirs'
    expect(await result).toEqual({ input: { key: 'mine' }, caller: { agent: 'a' } })
    await expect(tool.call(await sign({ key: 1 }), { key: 1 })).rejects.toThrow('Bad input for notes: key')
  })

  test('a refused call spends nothing, and a budget is shared by the subtree', async () => {
    const { tool, agent } = await withNotes({ maxUses: 2 })
    const child = await agent.spawn({ agent: 'b', allow: ['execute tool:notes', 'write memory:mine'], maxUses: 5 })
    const codes = []
    for (const [who, key] of [
      [agent, 'theirs'],
      [child, 'theirs'],
      [child, 'mine'],
      [agent, 'mine'],
      [child, 'mine'],
    ]) {
      codes.push(await outcome(callerFor(who, tool)({ key })))
    }
    expect(codes).toEqual(['not_granted', 'not_granted', 'allowed', 'allowed', 'budget_spent'])
  })

  test('an agent lists what it may use or ask for', async () => {
    const rules = [{ conditions: ['task.type == "audit"'], claims: ['capability:audit'] }]
    const { guard, worker } = await team(
      { requests: { rules } },
      { manager: { allow: ['execute tool:*'] }, worker: { allow: ['execute tool:notes'] } },
    )
    guard.register(notes(() => {}))
    guard.register(notes(() => {}, { name: 'hidden' }))
    const audit = guard.register(
      notes(() => 'done', { name: 'audit', accesses: [], requires: ['capability:audit'], sensitivity: 4 }),
    )
    expect(await worker.tools()).toMatchObject([
      { name: 'notes', may: 'use', input: { properties: { key: { type: 'string' } } } },
    ])
    expect(await worker.tools({ type: 'audit' })).toMatchObject([
      { name: 'notes' },
      { name: 'audit', may: 'ask', sensitivity: 4 },
    ])
    expect(await (await worker.request({ tool: 'audit', type: 'audit' })).call(audit, { key: 'k' })).toBe('done')
  })

  test.each([
    { name: 'notes' },
    { name: 'Bash' },
    { name: 'a*' },
    { name: 'b', sensitivity: 6 },
    { name: 'b', accesses: ['wirte x:{key}'] },
  ])('registering %j is an error', async (fault) => {
    const { guard } = await withNotes()
    expect(() => guard.register(notes(() => {}, fault))).toThrow(expect.objectContaining({ name: 'CapchainError' }))
  })
})

describe('the database tool', () => {
  async function withDatabase(...allow) {
    const { guard, file } = await team({})
    const db = new (loadSqlite().DatabaseSync)(file('shop.db'))
    db.exec(`CREATE TABLE orders (id INTEGER PRIMARY KEY, note); CREATE TABLE users (name);
      INSERT INTO orders VALUES (1, 'a'), (2, x'00ff'), (3, 9007199254740993)`)
    db.close()
    const agent = await guard.spawn({ agent: 'a', allow: ['execute tool:database', ...allow] })
    const call = callerFor(agent, guard.register(sqliteTool({ file: file('shop.db') })))
    return { guard, file, call, codeOf: (sql) => outcome(call({ sql })) }
  }

  test('returns plain JSON, and no more rows than the token allows', async () => {
    const { call } = await withDatabase({ rule: 'read table:orders', where: { max_rows: { max: 2 } } })
    const all = 'SELECT note FROM orders'
    expect(await call({ sql: all })).toEqual({ rows: [{ note: 'a' }, { note: 'AP8=' }], truncated: true, changes: 0 })
    expect((await call({ sql: all, max_rows: 1 })).rows).toHaveLength(1)
    expect(await outcome(call({ sql: all, max_rows: 3 }))).toBe('not_granted')
    expect(await call({ sql: `${all} WHERE id = ?; -- one`, params: [3] })).toMatchObject({
      rows: [{ note: '9007199254740993' }],
      truncated: false,
    })
    const endless = 'WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n'
    expect((await call({ sql: endless })).rows).toHaveLength(2)
  })

  test('holds each statement to its tables and scopes', async () => {
    const { call, codeOf } = await withDatabase('read,write table:orders')
    for (const sql of [
      'SELECT * FROM orders, users',
      'DROP TABLE orders',
      'PRAGMA writable_schema = 1',
      "ATTACH ':memory:' AS m",
      'SELECT 1; DELETE FROM users',
    ]) {
      expect(await codeOf(sql), sql).toBe('not_granted')
    }
    expect(await codeOf('DELETE FROM orders; SELECT 1')).toBe('invalid_input')
    expect(await codeOf('SELECT nothing_ FROM orders')).toBe('tool_failed')
    expect(await call({ sql: "UPDATE orders SET note = 'b' RETURNING id", max_rows: 1 })).toMatchObject({
      changes: 3,
      truncated: true,
    })
    expect((await call({ sql: "SELECT count(*) AS n FROM orders WHERE note = 'b'" })).rows).toEqual([{ n: 3 }])
  })

  test('the engine refuses a write that the analysis took for a read', async () => {
    const { file, call } = await withDatabase('read table:*')
    vi.resetModules()
    vi.doMock('../../accesses/sql/index.js', () => ({ sqlNeeds: async () => [] }))
    const { run } = (await import('./sqlite-tool.js')).sqliteTool({ file: file('shop.db') })
    vi.doUnmock('../../accesses/sql/index.js')
    await expect(run({ sql: 'DELETE FROM orders' })).rejects.toThrow('readonly')
    expect((await call({ sql: 'SELECT id FROM orders' })).rows).toHaveLength(3)
  })
})

describe('the file tool', () => {
  async function withFiles(allow) {
    const made = await team({})
    for (const name of ['base/logs/a.log', 'base/private/b', 'base-other/c', 'outside']) made.write(name)
    const agent = await made.guard.spawn({ agent: 'a', allow: ['execute tool:files', allow] })
    const call = callerFor(agent, made.guard.register(fileTool({ base: made.file('base'), maxBytes: 100 })))
    return { ...made, call, link: (name, target) => fs.symlinkSync(made.file(target), made.file(name)) }
  }

  test('reads, lists and writes where the token allows', async () => {
    const { call, link } = await withFiles('read,write file:base/logs/**')
    link('base/logs/latest', 'base/logs/a.log')
    link('base/logs/peek', 'base/private/b')
    expect(await call({ action: 'write', path: 'logs/new/é.txt', content: 'é' })).toEqual({ bytes: 2 })
    expect(await call({ action: 'read', path: 'logs/latest' })).toEqual({ content: 'sample\n' })
    expect(await call({ action: 'list', path: 'logs/new' })).toEqual({ entries: ['é.txt'] })
    for (const path of ['private/b', 'logs/../private/b', 'logs/peek'])
      expect(await outcome(call({ action: 'read', path }))).toBe('not_granted')
    expect(await outcome(call({ action: 'write', path: 'logs/a.log' }))).toBe('invalid_input')
  })

  test('never leaves its base, whatever the token allows', async () => {
    const { call, link, file } = await withFiles('read,write file:**')
    link('base/file-link', 'outside')
    link('base/folder-link', 'base-other')
    link('base/dangling', 'made')
    for (const path of [
      '../outside',
      '../base-other/c',
      file('outside'),
      'file-link',
      'folder-link/c',
      'folder-link/new/d',
      'dangling',
    ]) {
      expect(await outcome(call({ action: 'read', path })), path).toBe('outside_base')
      expect(await outcome(call({ action: 'write', path, content: 'x' })), path).toBe('outside_base')
    }
    expect([fs.readFileSync(file('outside'), 'utf8'), fs.existsSync(file('made'))]).toEqual(['sample\n', false])
  })

  test('refuses what is too large, or no plain file', async () => {
    const { call, write, file } = await withFiles('read file:**')
    write('base/big', 'x'.repeat(101))
    const paths = ['big', 'logs', 'a\0b']
    if (process.platform !== 'win32') paths.push(execFileSync('mkfifo', [file('base/pipe')]) && 'pipe')
    for (const path of paths) expect(await outcome(call({ action: 'read', path })), path).toBe('invalid_input')
    expect(await outcome(call({ action: 'read', path: 'missing' }))).toBe('tool_failed')
  })
})

test("a pause leaves a registered tool's accesses judged, so a protected file stays out of reach", async () => {
  const { guard, worker, write } = await team({})
  const holder = await worker.holder()
  const files = callerFor({ holder: () => holder }, guard.register(fileTool({ base: guard.folder })))
  pause(guard.workspace, 60)
  const writing = (path) => outcome(files({ action: 'write', path, content: 'x' }))
  expect([await writing('a.txt'), await writing('.capchain/trust.json')]).toEqual(['allowed', 'protected'])
  write('.capchain/policy.yaml', 'roles: [')
  expect([await writing('a.txt'), await writing('.capchain/trust.json')]).toEqual(['allowed', 'protected'])
})
