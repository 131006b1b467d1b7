import { pathToFileURL } from 'node:url'
import { describe, expect, test } from 'vitest'
import { projectWith } from '../../../test/support/mcp.js'
import { revoke } from '../../guard/revocation/revoke.js'
import { searchAudit } from '../../store/audit-search.js'
import { signRequest } from './client.js'
import { Gate } from './gate.js'
import { readClientMessage } from './message.js'

const ROLES = {
  lead: { delegates: ['coder', 'reader'], allow: ['execute tool:*', 'read mcp:*', 'read,write file:**'] },
  coder: {
    allow: [
      'execute tool:mcp__fs__*',
      'execute tool:Read*',
      'write file:src/**',
      'read mcp:fs/resources/note://open/*',
    ],
  },
  reader: {
    allow: [
      'execute tool:mcp__fs__look',
      'execute tool:Read*',
      { rule: 'execute tool:mcp__fs__take', where: { n: { max: 2 ** 53 - 1 } } },
    ],
  },
}
const POLICY = {
  deny: ['execute tool:wipe', 'execute tool:mcp__fs__drop_all', 'read file:**/.env'],
  tools: { save: { accesses: ['write file:{path}'] }, boot: { server: 'fs', requires: ['capability:boot'] } },
}
const TOOLS = ['look', 'take', 'save', 'wipe', 'boot', 'drop.all'].map((name) => ({ name }))

function gateOf({ workspace }, options = { stdio: {} }) {
  const gate = new Gate({ workspace, name: 'fs', ...options })
  let lastId = 0
  const request = (method, params) => ({ jsonrpc: '2.0', id: ++lastId, method, params })
  /** `allowed`, or the code of the refusal. */
  async function send(message) {
    const { toServer, toClient } = await gate.fromClient(message)
    expect(Boolean(toServer)).not.toBe(Boolean(toClient))
    return toServer ? 'allowed' : (toClient.error?.data ?? toClient.result._meta['capchain/decision']).code
  }
  /** What the client gets when the server answers with `result`. */
  async function answered(message, result) {
    expect(await send(message)).toBe('allowed')
    return (await gate.fromServer({ jsonrpc: '2.0', id: message.id, result })).result
  }
  const call = (name, input = {}, _meta) => request('tools/call', { name, arguments: input, _meta })
  const listed = async (message = request('tools/list')) =>
    (await answered(message, { tools: TOOLS })).tools.map(({ name }) => name)
  return { gate, request, call, send, answered, listed }
}

const setUp = () => projectWith(ROLES, POLICY)
const as = (agent) => ({ stdio: { agent } })
const signer = async (p, agent, audience = 'fs') => {
  const holder = await p.holder(agent)
  return (request) => signRequest(request, { holder, audience })
}

describe('a presentation', () => {
  test('holds once, for its request and audience, and never falls back on --agent', async () => {
    const p = await setUp()
    const { send, call } = gateOf(p, as('lead'))
    const sign = await signer(p, 'reader')
    const signed = await sign(call('look', { a: 1 }))
    expect(await send({ ...signed, params: { ...signed.params, arguments: { a: 2 } } })).toBe('bad_proof')
    expect(await send(signed)).toBe('allowed')
    expect(await send({ ...signed, id: 'again' })).toBe('replayed')
    expect(await send(await sign(call('other')))).toBe('not_granted')
    expect(await send(await (await signer(p, 'reader', 'db'))(call('look')))).toBe('bad_proof')
    const { token, credential } = await p.holder('lead')
    for (const proof of [token, credential, null, {}]) {
      expect(await send(call('look', {}, { 'capchain/presentation': proof }))).toBe('bad_proof')
    }
  })

  test('is needed for every request where the client is not the parent process', async () => {
    const p = await setUp()
    const { send, request, call } = gateOf(p, {})
    const hello = request('initialize', { clientInfo: { name: 'claude-code' } })
    for (const message of [hello, request('ping'), request('tools/list'), call('look')]) {
      expect(await send(message)).toBe('bad_proof')
    }
    const signed = await (await signer(p, 'reader'))(hello)
    expect([await send(signed), await send({ ...signed, id: 'again' })]).toEqual(['allowed', 'replayed'])
  })

  test('is taken out, and a token elsewhere refuses the call', async () => {
    const p = await setUp()
    const { gate, send, call } = gateOf(p, as('lead'))
    const { toServer } = await gate.fromClient(
      await (await signer(p, 'reader'))(call('look', {}, { progressToken: 1 })),
    )
    expect(toServer.params).toEqual({ name: 'look', arguments: {}, _meta: { progressToken: 1 } })
    const { token, credential } = await p.holder('lead')
    expect(await send(call('look', { deep: [`Bearer ${credential}`] }))).toBe('protected')
    expect(await send(call('look', {}, { 'com.example/token': token }))).toBe('protected')
    expect(await send(call('look', { text: 'A token starts with cap1. or capsecret1.' }))).toBe('allowed')
    expect(JSON.stringify(searchAudit(p.workspace.store.db, {}))).not.toContain(credential.slice(-20))
  })
})

describe("the hook's pass", () => {
  async function hooked(block, options) {
    const p = await setUp()
    const coder = await p.spawn({}, 'a1', 'coder', block)
    const front = gateOf(p, options)
    let calls = 0
    /** Sends a call through the hook, and returns it as the host then sends it to the server. */
    async function pass(input, { tool = 'save', server = 'fs', expected = 'allowed' } = {}) {
      const tool_use_id = `toolu_mcp${++calls}`
      const tool_name = `mcp__${server}__${tool.replace('.', '_')}`
      const event = { ...coder, tool_name, tool_input: input, tool_use_id, mcp_server: { name: server } }
      expect((await p.hook(event, { autoDeny: false })).code).toBe(expected)
      return front.call(tool, input, { 'claudecode/toolUseId': tool_use_id })
    }
    return { p, ...front, pass, input: { path: `${p.root}/src/a.ts`, text: 'x' } }
  }

  test('works once, spends the budget once, and keeps the context', async () => {
    const { send, pass, input } = await hooked({ max_uses: 2, context: { swarm: '7' } })
    const first = await pass(input)
    expect(await send({ ...first, params: { ...first.params, arguments: { text: 'x', path: input.path } } })).toBe(
      'allowed',
    )
    expect(await send({ ...first, id: 'again' })).toBe('replayed')
    expect(await send(await pass({}, { tool: 'a.b' }))).toBe('allowed')
    expect(await send(await pass(input, { expected: 'budget_spent' }))).toBe('unknown_agent')
  })

  test('is bound to its server, tool, arguments and time, and never falls back on --agent', async () => {
    const { p, send, pass, input } = await hooked(undefined, as('lead'))
    const call = await pass(input)
    const changed = (fields) => ({ ...call, params: { ...call.params, ...fields } })
    expect(await send(changed({ name: 'look' }))).toBe('bad_proof')
    expect(await send(changed({ arguments: { ...input, text: 'y' } }))).toBe('bad_proof')
    const { toClient } = await gateOf(p, { name: 'db', stdio: {} }).gate.fromClient(call)
    expect(toClient.result.content[0].text).toMatch(/bad_proof.*\n.*--name fs/)
    expect(await gateOf(p, {}).send(call)).toBe('bad_proof')
    p.advance(601)
    expect(await send(call)).toBe('replayed')
  })

  test('names the server for a guard that has no name', async () => {
    const { send, pass, input } = await hooked(undefined, { name: undefined, stdio: {} })
    expect(await send(await pass(input))).toBe('allowed')
  })

  test('lets an agent read a resource that it may read, once', async () => {
    const { p, send, request } = await hooked()
    const reader = await p.spawn({}, 'a2', 'reader')
    const coder = { agent_id: 'a1', agent_type: 'coder' }
    const hook = (who, uri) => p.call(who, 'ReadMcpResourceTool', { server: 'fs', uri })
    const read = (uri) => request('resources/read', { uri })
    expect([await hook(reader, 'note://open/a'), await hook(coder, 'note://shut/b')]).toEqual([
      'not_granted',
      'not_granted',
    ])
    expect(await send(read('note://open/a'))).toBe('unknown_agent')
    expect(await hook(coder, 'note://open/a')).toBe('allowed')
    expect(await send(read('note://shut/b'))).toBe('unknown_agent')
    expect(await gateOf(p, { name: 'db', stdio: {} }).send(read('note://open/a'))).toBe('unknown_agent')
    expect([await send(read('note://open/a')), await send(read('note://open/a'))]).toEqual(['allowed', 'unknown_agent'])
  })

  test('does not outlive a revocation', async () => {
    const { p, send, pass, input } = await hooked()
    const call = await pass(input)
    revoke(p.workspace, { agent: 'a1' })
    expect(await send(call)).toBe('revoked')
  })

  test("carries the person's yes to a doubtful call", async () => {
    const { send, pass } = await hooked()
    expect(await send(await pass({ path: 'src/a.ts' }, { expected: 'ask' }))).toBe('allowed')
  })

  test("lasts through the server's question", async () => {
    const { send, answered, pass, input } = await hooked({ max_uses: 1 })
    const call = await pass(input)
    await answered(call, { resultType: 'input_required', requestState: 's' })
    const retry = (id) => ({ ...call, id, params: { ...call.params, requestState: 's' } })
    expect([await send(retry('a')), await send(retry('b'))]).toEqual(['allowed', 'replayed'])
  })
})

describe('a list', () => {
  test('shows what the caller may execute at all, and costs nothing', async () => {
    const p = await setUp()
    await p.mint('once', { role: 'coder', maxUses: 1 })
    const { sequence } = p.workspace.store.audit.head()
    const once = gateOf(p, as('once'))
    expect(await once.listed()).toEqual(['look', 'take', 'save'])
    const shared = gateOf(p)
    expect(await shared.listed(await (await signer(p, 'reader'))(shared.request('tools/list')))).toEqual([
      'look',
      'take',
    ])
    expect(await shared.listed()).toEqual([])
    await shared.send(shared.request('initialize', { clientInfo: { name: 'claude-code' } }))
    expect(await shared.listed()).toEqual(['look', 'take', 'save', 'boot'])
    expect(p.workspace.store.audit.head().sequence).toBe(sequence)
    expect([await once.send(once.call('look')), await once.send(once.call('look'))]).toEqual([
      'allowed',
      'budget_spent',
    ])
  })

  test('is given once for one presentation', async () => {
    const p = await setUp()
    const { listed, send, request } = gateOf(p, {})
    const signed = await (await signer(p, 'reader'))(request('tools/list'))
    expect(await listed(signed)).toEqual(['look', 'take'])
    expect(await send({ ...signed, id: 'again' })).toBe('replayed')
  })

  test('keeps its cursor when a page is left empty, and is not cached', async () => {
    const { answered, request } = gateOf(await setUp(), as('reader'))
    const page = { tools: [{ name: 'save' }, null, {}], nextCursor: 'next', ttlMs: 9000, cacheScope: 'public' }
    expect(await answered(request('tools/list'), page)).toEqual({ ...page, tools: [], ttlMs: 0, cacheScope: 'private' })
  })

  test('is whole in observe mode', async () => {
    const p = await projectWith(ROLES, { ...POLICY, mode: 'observe' })
    expect(await gateOf(p, as('reader')).listed()).toHaveLength(TOOLS.length)
  })

  test("cannot be had whole as another request's answer", async () => {
    const { gate, send, request } = gateOf(await setUp(), as('reader'))
    const list = request('tools/list')
    const ping = { ...request('ping'), id: String(list.id) }
    expect([await send(list), await send(ping)]).toEqual(['allowed', 'malformed'])
    await gate.fromClient({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: list.id } })
    expect(await send(ping)).toBe('malformed')
    expect(await gate.fromServer({ jsonrpc: '2.0', id: list.id, result: { tools: TOOLS } })).toBeUndefined()
  })
})

test('expiry bites on an open connection', async () => {
  const p = await setUp()
  await p.mint('brief', { role: 'reader', ttl: 60 })
  const { send, call, listed } = gateOf(p, as('brief'))
  expect(await send(call('look'))).toBe('allowed')
  p.advance(61)
  expect([await send(call('look')), await listed()]).toEqual(['expired', []])
})

test("a tool is never taken for the host's own, nor for another of its server's", async () => {
  const p = await setUp()
  for (const name of ['fs', undefined]) {
    const { send, call } = gateOf(p, { name, ...as('reader') })
    expect([await send(call('TodoWrite')), await send(call('mcp__fs__look'))]).toEqual(['not_granted', 'not_granted'])
  }
  const { send, call } = gateOf(p, as('lead'))
  expect(await send(call('drop.all'))).toBe('denied_by_rule')
})

test('a number that would be rounded meets no limit', async () => {
  const { send } = gateOf(await setUp(), as('reader'))
  const take = (id, n) =>
    send(
      readClientMessage(
        `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"take","arguments":{"n":${n}}}}`,
      ),
    )
  expect([await take(1, '9007199254740991'), await take(2, '9007199254740991.2')]).toEqual(['allowed', 'not_granted'])
})

test('an argument that is given in two cases meets no limit, and is otherwise left alone', async () => {
  const where = { topic: 'cats' }
  const p = await projectWith({ ...ROLES, writer: { allow: [{ rule: 'read mcp:fs/prompts/*', where }] } }, POLICY)
  const { send, call } = gateOf(p, as('reader'))
  expect(await send(call('take', { n: 1, N: 2 ** 60 }))).toBe('not_granted')
  expect(await send(call('take', { n: 1, a: 1, A: 2 }))).toBe('allowed')
  const writer = gateOf(p, as('writer'))
  const prompt = (input) => writer.send(writer.request('prompts/get', { name: 'poem', arguments: input }))
  expect([await prompt(where), await prompt({ ...where, Topic: 'dogs' })]).toEqual(['allowed', 'not_granted'])
})

test.each([
  ['tools/call', { name: 'look', Name: 'wipe' }],
  ['tools/call', { name: 'look', argumentſ: {} }],
  ['tools/call', { name: ['look'] }],
  ['tools/call', { name: 'look', arguments: [] }],
  ['resources/read', {}],
  ['completion/complete', { ref: { type: 'ref/other' } }],
  ['subscriptions/listen', { notifications: { resourcesubscriptions: ['note://shut/a'] } }],
  ['skills/list', {}],
  ['constructor', {}],
])('%s with %j is an error', async (method, params) => {
  const { send, request } = gateOf(await setUp(), as('lead'))
  expect(await send(request(method, params))).toBe('malformed')
})

test('a call with no id, and an answer to no question, are dropped', async () => {
  const { gate } = gateOf(await setUp(), as('lead'))
  expect(await gate.fromClient({ jsonrpc: '2.0', method: 'tools/call', params: { name: 'look' } })).toEqual({})
  const answer = { jsonrpc: '2.0', id: 5, result: {} }
  expect(await gate.fromClient(answer)).toEqual({})
  await gate.fromServer({ jsonrpc: '2.0', id: 5, method: 'roots/list' })
  expect(await gate.fromClient(answer)).toEqual({ toServer: answer })
})

test('a URI is judged in every way that a server may read it', async () => {
  const p = await setUp()
  const read = (agent, uri) => {
    const { send, request } = gateOf(p, as(agent))
    return send(request('resources/read', { uri }))
  }
  for (const uri of ['note://open/a', 'note://open/a%40b%20c', 'note://open/a..b', 'note://open/100%']) {
    expect(await read('coder', uri)).toBe('allowed')
  }
  for (const path of ['../b', '%2e%2e/b', '..%2Fb', '..%5Cb', 'a/../../b']) {
    await p.mint(`for ${path}`, { allow: [{ scopes: 1, kind: 'mcp', patterns: ['fs/resources/note://host/open/*'] }] })
    expect(await read(`for ${path}`, 'note://host/open/a')).toBe('allowed')
    expect(await read(`for ${path}`, `note://host/open/${path}`)).toBe('not_granted')
  }
  const uriOf = (file) => pathToFileURL(p.write(file)).href
  expect(await read('lead', uriOf('a.txt'))).toBe('allowed')
  expect(await read('lead', uriOf('.env').replace('.env', '%2eenv'))).toBe('denied_by_rule')
  expect(await read('lead', uriOf('../outside.txt'))).toBe('not_granted')
  p.link('link', `${p.base}/home`)
  // A server that only cuts off `file://` would find a file outside, or the denied one.
  for (const uri of [`${uriOf('a.txt')}#/../.env`, `${uriOf('a.txt')}?/../.env`, `file://${p.root}/link/../a.txt`]) {
    expect(await read('lead', uri)).toBe('cannot_tell')
  }
  expect(await read('lead', `${uriOf('a.txt')}#L10`)).toBe('allowed')
})

test.each([
  ['resources/subscribe', { uri: 'note://open/a' }, false],
  ['subscriptions/listen', { notifications: { resourceSubscriptions: ['note://open/a'] } }, true],
])('updates after %s outlast the presentation, and not the right', async (method, params, isNamed) => {
  for (const end of [(p) => revoke(p.workspace, { agent: 'coder' }), (p) => p.advance(86_400)]) {
    const p = await setUp()
    const { gate, send, request } = gateOf(p)
    const subscription = await (await signer(p, 'coder'))(request(method, params))
    const _meta = isNamed ? { 'io.modelcontextprotocol/subscriptionId': subscription.id } : {}
    const isTold = async (uri) =>
      Boolean(
        await gate.fromServer({ jsonrpc: '2.0', method: 'notifications/resources/updated', params: { uri, _meta } }),
      )
    expect(await isTold('note://open/a')).toBe(false)
    expect(await send(subscription)).toBe('allowed')
    p.advance(120)
    expect([await isTold('note://open/a'), await isTold('note://shut/b')]).toEqual([true, false])
    end(p)
    expect(await isTold('note://open/a')).toBe(false)
  }
})

test.each([
  ['legacy', { task: { taskId: 't1' } }],
  ['modern', { resultType: 'task', taskId: 't1' }],
])('a %s task belongs to its creator, while its call would still be allowed', async (_, created) => {
  const p = await setUp()
  await p.mint('once', { role: 'reader', maxUses: 1 })
  const { send, answered, request, call } = gateOf(p, as('lead'))
  const [owner, other] = [await signer(p, 'once'), await signer(p, 'lead')]
  await answered(await owner(call('look')), created)
  for (const method of ['tasks/get', 'tasks/result', 'tasks/update', 'tasks/cancel']) {
    const about = () => request(method, { taskId: 't1' })
    const outcomes = [await send(await owner(about())), await send(await other(about())), await send(about())]
    expect(outcomes).toEqual(['allowed', 'not_granted', 'not_granted'])
  }
  expect(await send(await other(request('subscriptions/listen', { notifications: { taskIds: ['t1'] } })))).toBe(
    'not_granted',
  )
  const tasks = [{ taskId: 't1' }, { taskId: 't2' }]
  expect((await answered(await owner(request('tasks/list')), { tasks })).tasks).toEqual([tasks[0]])
  expect((await answered(await other(request('tasks/list')), { tasks })).tasks).toEqual([])
  p.setPolicy({ main: 'lead', roles: ROLES, deny: ['execute tool:look'] })
  expect(await send(await owner(request('tasks/result', { taskId: 't1' })))).toBe('denied_by_rule')
})
