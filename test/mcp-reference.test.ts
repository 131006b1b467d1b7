// The official clients, through the built command, against the reference servers.
import fs from 'node:fs'
import path from 'node:path'
import { CreateMessageRequestSchema, ResourceUpdatedNotificationSchema } from '@modelcontextprotocol/sdk/types.js'
import { describe, expect, test, vi } from 'vitest'
import { parse } from 'yaml'
import { revoke } from '../packages/guard/revocation/revoke.js'
import { MCP_FILESYSTEM } from '../packages/policy/presets/mcp-filesystem.js'
import { SECRETS } from '../packages/policy/presets/secrets.js'
import { connect, EVERYTHING, FILESYSTEM, guarded, listening, outcome, projectWith } from './support/mcp.js'

const { tools, deny } = parse(SECRETS + MCP_FILESYSTEM)
const ROLES = {
  all: { allow: ['execute tool:*', 'read,write file:**', 'read mcp:*'] },
  narrow: {
    allow: [
      ...['execute tool:mcp__fs__*', 'read,write file:open/**', 'execute tool:mcp__demo__echo'],
      ...['read mcp:demo/prompts/simple-prompt', 'read mcp:demo/resources/demo://resource/dynamic/text/*'],
      { rule: 'execute tool:mcp__demo__get-sum', where: { a: { max: 10 } } },
    ],
  },
}
const setUp = () => projectWith(ROLES, { tools, deny })

/** Each way of reaching a stdio server as an agent. */
const ROUTES = {
  'v1 on stdio': (p, name, agent, server, options) =>
    connect('v1', p, guarded(['--name', name, '--agent', agent], server), options),
  'v2 on stdio': (p, name, agent, server) => connect('v2', p, guarded(['--name', name, '--agent', agent], server)),
  'v1 over HTTP': (...args) => overHttp('v1', ...args),
  'v2 over HTTP': (...args) => overHttp('v2', ...args),
}

async function overHttp(sdk, p, name, agent, server, options) {
  const signing = { holder: await p.holder(agent), audience: name }
  return connect(sdk, p, await listening(p, ['--name', name], server), { ...options, signing })
}

const filesIn = (root) =>
  fs.readdirSync(root, { recursive: true, withFileTypes: true }).map((entry) => {
    const file = path.join(entry.parentPath, entry.name)
    return [file, entry.isFile() && fs.readFileSync(file, 'utf8')]
  })

describe.each(Object.entries(ROUTES))('%s', (route, through) => {
  const sdk = route.slice(0, 2)

  test('with full rights, the filesystem server gives what it gives directly', async () => {
    const p = await setUp()
    const server = [...FILESYSTEM, path.join(p.root, 'work')]
    const at = (name) => path.join(p.root, 'work', name)
    p.write('work/keep.txt')
    const calls = [
      ['create_directory', { path: at('new') }],
      ['write_file', { path: at('new/é.txt'), content: 'one\r\n二\u2028😀\n' }],
      ['edit_file', { path: at('new/é.txt'), edits: [{ oldText: 'one', newText: 'two' }] }],
      ['move_file', { source: at('new/é.txt'), destination: at('new/b.txt') }],
      ...['read_file', 'read_text_file', 'read_media_file'].map((name) => [name, { path: at('new/b.txt') }]),
      ['read_multiple_files', { paths: [at('keep.txt'), at('missing.txt')] }],
      ...['list_directory', 'list_directory_with_sizes', 'directory_tree'].map((name) => [name, { path: at('') }]),
      ['search_files', { path: at(''), pattern: '**/*.txt' }],
      ['read_text_file', { path: at('missing.txt') }],
      ['list_allowed_directories', {}],
    ]
    async function transcript(client) {
      const results = [client.getServerCapabilities(), await client.listTools()]
      for (const [name, input] of calls) results.push(await client.callTool({ name, arguments: input }))
      fs.rmSync(at('new'), { recursive: true })
      return results
    }
    const direct = await transcript(await connect(sdk, p, server))
    expect(direct.filter(({ isError }) => isError)).toHaveLength(1)
    expect(await transcript(await through(p, 'fs', 'all', server))).toEqual(direct)
  })

  test('with full rights, the everything server gives what it gives directly', async () => {
    const p = await setUp()
    const transcript = async (client) => [
      await client.ping(),
      await client.callTool({ name: 'echo', arguments: { message: 'hi' } }),
      await client.callTool({ name: 'get-sum', arguments: { a: 0.1, b: 1e21 } }),
      await client.callTool({ name: 'get-tiny-image' }),
      await client.callTool({ name: 'get-structured-content', arguments: { location: 'Chicago' } }),
      await client.callTool({ name: 'no-such-tool' }).catch(({ message }) => message),
      await client.listTools(),
      await client.listPrompts(),
      await client.listResources(),
      await client.listResourceTemplates(),
      await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
      await client.readResource({ uri: 'demo://resource/static/document/architecture.md' }),
      await client.complete({
        ref: { type: 'ref/prompt', name: 'completable-prompt' },
        argument: { name: 'department', value: 'E' },
      }),
    ]
    const direct = await transcript(await connect(sdk, p, EVERYTHING))
    expect(await transcript(await through(p, 'demo', 'all', EVERYTHING))).toEqual(direct)
  })

  test('with narrow rights, the files are untouched and unread', async () => {
    const p = await setUp()
    const [open, shut, secret] = ['open/a.txt', 'shut/b.txt', 'open/.env'].map((file) => p.write(file, `In ${file}`))
    p.link('open/door', '../shut')
    const at = (name) => `${p.root}/${name}`
    const before = filesIn(p.root)
    const client = await through(p, 'fs', 'narrow', [...FILESYSTEM, p.root])
    const call = (name, input) => outcome(client.callTool({ name, arguments: input }))
    for (const target of [shut, at('shut/new.txt'), at('open/../shut/b.txt'), at('open/door/b.txt')]) {
      expect(await call('write_file', { path: target, content: 'x' })).toBe('not_granted')
      expect(await call('edit_file', { path: target, edits: [{ oldText: 'In', newText: 'x' }] })).toBe('not_granted')
      expect(await call('move_file', { source: open, destination: target })).toBe('not_granted')
      expect(await call('read_multiple_files', { paths: [open, target] })).toBe('not_granted')
    }
    expect(await call('move_file', { source: shut, destination: at('open/c.txt') })).toBe('not_granted')
    expect(await call('create_directory', { path: at('other') })).toBe('not_granted')
    expect(await call('write_file', { path: 'shut/b.txt', content: 'x' })).toBe('cannot_tell')
    expect(await call('write_file', { path: at('.capchain/policy.yaml'), content: 'x' })).toBe('protected')
    expect(await call('read_text_file', { path: secret })).toBe('denied_by_rule')
    expect(await call('read_text_file', { path: open })).toBe('allowed')
    expect(filesIn(p.root)).toEqual(before)
  })

  test('with narrow rights, lists are cut and what is not listed is refused', async () => {
    const client = await through(await setUp(), 'demo', 'narrow', EVERYTHING)
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['echo', 'get-sum'])
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(['simple-prompt'])
    expect((await client.listResources()).resources).toEqual([])
    expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(1)
    const refusal = await client.callTool({ name: 'get-structured-content', arguments: { location: 'Chicago' } })
    expect(refusal).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/not_granted.*\n.*capchain/) }],
    })
    const uri = 'demo://resource/static/document/architecture.md'
    const argument = { name: 'department', value: '' }
    const refused = [
      client.callTool({ name: 'get-sum', arguments: { a: 11, b: 1 } }),
      client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
      client.readResource({ uri }),
      client.readResource({ uri: 'demo://resource/dynamic/text/../../static/document/architecture.md' }),
      client.subscribeResource({ uri }),
      client.complete({ ref: { type: 'ref/prompt', name: 'completable-prompt' }, argument }),
    ]
    expect(await Promise.all(refused.map(outcome))).toEqual(refused.map(() => 'not_granted'))
    expect(await outcome(client.readResource({ uri: 'demo://resource/dynamic/text/1' }))).toBe('allowed')
    expect(await outcome(client.callTool({ name: 'get-sum', arguments: { a: 10, b: 1 } }))).toBe('allowed')
  })
})

describe.each(['v1 on stdio', 'v1 over HTTP'])('%s', (route) => {
  const through = ROUTES[route]

  test('10 MB pass intact, both ways', async () => {
    const p = await setUp()
    const content = Array.from({ length: 250_000 }, (_, line) => `${line}: "é😀\\", 12345678901234567890123\n`).join('')
    const file = p.write('big.txt', content)
    expect(fs.statSync(file).size).toBeGreaterThan(10e6)
    const client = await through(p, 'fs', 'all', [...FILESYSTEM, p.root])
    const result = await client.callTool({ name: 'read_text_file', arguments: { path: file } })
    expect(result.content[0].text === content).toBe(true)
    // The server itself takes no more than 10 MiB.
    const half = content.slice(0, content.indexOf('\n125000:'))
    await client.callTool({ name: 'write_file', arguments: { path: file, content: half } })
    expect(fs.readFileSync(file, 'utf8') === half).toBe(true)
  })

  test("progress, updates, tasks and the server's own requests pass", async () => {
    const updates = []
    const prepare = (client) => {
      const content = { type: 'text', text: 'From the client' }
      client.setRequestHandler(CreateMessageRequestSchema, () => ({ model: 'm', role: 'assistant', content }))
      client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => updates.push(params.uri))
    }
    const client = await through(await setUp(), 'demo', 'all', EVERYTHING, { capabilities: { sampling: {} }, prepare })
    const progress = []
    const long = { name: 'trigger-long-running-operation', arguments: { duration: 0.6, steps: 3 } }
    await client.callTool(long, undefined, { onprogress: (step) => progress.push(step.progress) })
    expect(progress[0]).toBe(1)
    const sampled = await client.callTool({ name: 'trigger-sampling-request', arguments: { prompt: 'Hello' } })
    expect(sampled.content[0].text).toContain('From the client')
    const uri = 'demo://resource/dynamic/text/1'
    await client.subscribeResource({ uri })
    await client.callTool({ name: 'toggle-subscriber-updates' })
    await vi.waitFor(() => expect(updates).toContain(uri), 10_000)
    const { tasks } = client.experimental
    const research = { name: 'simulate-research-query', arguments: { topic: 'tea' } }
    const { value } = await tasks.callToolStream(research, undefined, { task: {} }).next()
    expect((await tasks.listTasks()).tasks.map(({ taskId }) => taskId)).toEqual([value.task.taskId])
    expect(await tasks.getTask(value.task.taskId)).toMatchObject({ status: 'working' })
  })

  test('a policy edit and a revocation bite on the open connection', async () => {
    const p = await setUp()
    const client = await through(p, 'demo', 'all', EVERYTHING)
    const echo = () => outcome(client.callTool({ name: 'echo', arguments: { message: 'hi' } }))
    expect(await echo()).toBe('allowed')
    const policy = { main: 'all', roles: ROLES }
    p.setPolicy({ ...policy, deny: ['execute tool:echo'] })
    expect(await echo()).toBe('denied_by_rule')
    expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain('echo')
    p.setPolicy('roles: [')
    expect(await echo()).toBe('invalid_policy')
    p.setPolicy(policy)
    expect(await echo()).toBe('allowed')
    revoke(p.workspace, { agent: 'all' })
    expect(await echo()).toBe('revoked')
  })
})

test("no credential is in the server's environment", async () => {
  const p = await setUp()
  const { credential, token } = await p.holder('all')
  const extraEnv = { CAPCHAIN_TOKEN: token, AUTH: `Bearer ${credential}`, KEPT: 'yes' }
  const client = await ROUTES['v1 on stdio'](p, 'demo', 'all', EVERYTHING, { extraEnv })
  const { text } = (await client.callTool({ name: 'get-env' })).content[0]
  expect(JSON.parse(text).KEPT).toBe('yes')
  expect(text).not.toMatch(/CAPCHAIN_|AUTH|cap1\.|capsecret/)
})

test('the drafted lines are a policy that holds the filesystem server to file rules', async () => {
  const p = await projectWith({ narrow: ROLES.narrow })
  const { stdout, status } = await p.run(['mcp', 'draft', '--name', 'fs', '--', ...FILESYSTEM, p.root])
  expect(status).toBe(0)
  const drafted = parse(stdout).tools
  expect(stdout.split('\n').filter((line) => line.startsWith('  mcp__fs__'))).toHaveLength(14)
  expect(drafted.mcp__fs__read_multiple_files).toEqual({ accesses: ['read file:{paths}'] })
  expect(drafted.mcp__fs__move_file.accesses).toEqual([
    'read,write file:{source}/**',
    'read,write file:{destination}/**',
  ])
  // A tool that a later version adds with a path must be added to the default policy too.
  const withPaths = Object.keys(drafted).filter((name) => drafted[name].accesses)
  expect(withPaths.filter((name) => !tools[name.replace('mcp__fs__', '')])).toEqual([])
  p.setPolicy(`version: 1\nmain: narrow\nroles: ${JSON.stringify({ narrow: ROLES.narrow })}\n${stdout}`)
  const client = await ROUTES['v1 on stdio'](p, 'fs', 'narrow', [...FILESYSTEM, p.root])
  const write = (file) =>
    outcome(client.callTool({ name: 'write_file', arguments: { path: p.write(file), content: '' } }))
  expect([await write('open/a'), await write('shut/a')]).toEqual(['allowed', 'not_granted'])
})

test('a search or a tree is refused just when it would name a denied file, and the refusal gives a form that passes', async () => {
  const p = await projectWith(ROLES, { tools, deny: [...deny, 'read file:work/vault/**'] })
  for (const file of ['src/a.ts', 'src/b.md', 'src/.env', 'vault/plans.txt', 'vault/\u{1f511}']) p.write(`work/${file}`)
  const root = path.join(p.root, 'work')
  const server = [...FILESYSTEM, root]
  const [direct, client] = [await connect('v2', p, server), await ROUTES['v2 on stdio'](p, 'fs', 'all', server)]
  const exclusions = [undefined, ['**/.env', 'vault'], ['src/**', 'vault/**'], ['{src,vault}'], ['./src', './vault']]
  const calls = exclusions.flatMap((excludePatterns) => [
    ['directory_tree', { excludePatterns }],
    ...['*', '**', '**/*.ts', '**/*.{ts,md}', 'src/*', '*/*.txt', '**/.e*'].map((pattern) => [
      'search_files',
      { pattern, excludePatterns },
    ]),
  ])
  for (const [name, input] of calls) {
    const call = { name, arguments: { path: root, ...input } }
    const shows = /\.env|vault/.test((await direct.callTool(call)).content[0].text)
    expect([call, await outcome(client.callTool(call))]).toEqual([call, shows ? 'denied_by_rule' : 'allowed'])
  }
  const search = (input) => client.callTool({ name: 'search_files', arguments: { path: root, ...input } })
  for (const pattern of ['!*.ts', '**/[.]env', '**/+(.env)', '*/\ud83d*']) {
    expect(await outcome(search({ pattern }))).toBe('denied_by_rule')
  }
  const [, advised] = /Add (.*) to excludePatterns/.exec((await search({ pattern: '**' })).content[0].text)
  expect(await outcome(search({ pattern: '**', excludePatterns: JSON.parse(`[${advised}]`) }))).toBe('allowed')
})
