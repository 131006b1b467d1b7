// Each host's payloads through the hook, in this process.
import { describe, expect, test } from 'vitest'
import { revoke } from '../packages/guard/revocation/revoke.js'
import { answerHook } from '../packages/hosts/hook/answer.js'
import { project } from './support/project.js'

const policy = {
  main: 'lead',
  deny: ['read,write file:**/.env', 'execute tool:mcp__all__get-env'],
  roles: {
    lead: {
      match: [],
      delegates: ['coder'],
      allow: [
        'read file:**',
        'write file:src/**',
        'execute cmd:touch',
        'read url:https://docs.example',
        'execute tool:mcp__*__query',
        'execute tool:mcp__all*',
      ],
      deny: ['execute tool:mcp__prod__*'],
    },
    coder: { match: ['general-purpose'], delegates: ['coder'], allow: ['write file:src/**'] },
  },
}

const PAYLOADS = {
  codex: (tool_name, tool_input) => ({
    hook_event_name: 'PreToolUse',
    session_id: 's',
    turn_id: 't',
    transcript_path: null,
    tool_name,
    tool_input,
  }),
  gemini: (tool_name, tool_input) => ({
    hook_event_name: 'BeforeTool',
    session_id: 's',
    transcript_path: '',
    timestamp: '2027-01-02',
    tool_name,
    tool_input,
  }),
  cursor: (tool_name, tool_input) => ({
    hook_event_name: 'preToolUse',
    conversation_id: 's',
    cursor_version: '3',
    cwd: '',
    tool_name,
    tool_input,
  }),
  vscode: (tool_name, tool_input) => ({
    hook_event_name: 'PreToolUse',
    timestamp: '2027-01-02',
    session_id: 's',
    transcript_path: '/sessions/s.jsonl',
    tool_use_id: 'c1',
    tool_name,
    tool_input,
  }),
  copilot: (toolName, toolArgs) => ({ sessionId: 's', timestamp: 1, toolName, toolArgs }),
}

function hosted(host) {
  const shop = project({ policy })
  for (const file of ['src/a.ts', 'app/.env', 'app/.ignore', 'docs/a.md']) shop.write(file, '.env\n')
  shop.link('docs/notes.txt', '../app/.env')
  shop.link('src/out', '../docs')
  const send = async (payload, name?) => {
    const reply = await answerHook(JSON.stringify({ cwd: shop.root, ...payload }), { ...shop.options, host: name })
    return { ...reply, code: reply.status === 0 ? 'allowed' : /^capchain: (\w+)/.exec(reply.stderr)[1] }
  }
  const call = async (tool, input, more?) => (await send({ ...PAYLOADS[host](tool, input), ...more })).code
  return { ...shop, send, call }
}

const patch = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n')
const patching = (...lines) => ['apply_patch', { command: patch(...lines) }]
const block = 'Work.\n```capchain\nonly: ["write file:src/cart/**"]\n```'
const mcp = (server_name, tool_name) => ({ mcp_context: { server_name, tool_name } })
const onServer = (mcp_server_name) => ({ hook_event_name: 'beforeMCPExecution', mcp_server_name })

const CASES = {
  vscode: [
    ['allowed', 'create_file', { filePath: 'src/b.ts', content: 'x' }],
    ['denied_by_rule', 'read_file', { filePath: 'app/.env' }],
    [
      'not_granted',
      'multi_replace_string_in_file',
      { replacements: [{ filePath: 'src/a.ts' }, { filePath: 'docs/a.md' }] },
    ],
    ['not_granted', 'apply_patch', { input: patch('*** Add File: b.ts') }],
    ['allowed', 'run_in_terminal', { command: 'touch src/b' }],
    ['not_granted', 'run_in_terminal', { command: 'touch b' }],
    ['cannot_tell', 'run_in_terminal', { command: 'touch src/b; cd docs' }],
    ['allowed', 'grep_search', { query: 'x', includePattern: '**/*.ts' }],
    ['denied_by_rule', 'grep_search', { query: 'x', includePattern: 'app/**', includeIgnoredFiles: true }],
    ['not_granted', 'fetch_webpage', { urls: ['https://docs.example', 'https://other.example'] }],
    ['cannot_tell', 'run_vscode_command', { commandId: 'workbench.action.tasks.runTask' }],
    ['allowed', 'manage_todo_list', {}],
  ],
  codex: [
    ['allowed', 'Bash', { command: 'touch src/b' }],
    ['not_granted', 'Bash', { command: 'touch b' }],
    ['allowed', 'clocksleep', { duration_ms: 1 }],
    ['allowed', 'request_user_input_async', {}],
    ['allowed', ...patching('*** Add File: src/b.ts', '+*** Add File: elsewhere')],
    ['allowed', ...patching('*** Update File: src/a.ts\r', '*** Move to: src/b c.ts\r')],
    ['not_granted', ...patching('*** Add File: src/b.ts', '+x', '*** Delete File: docs/a.md')],
    ['not_granted', ...patching('*** Add File: src/b.ts', '+x', '\u0085 *** Add File: b.ts')],
    ['not_granted', ...patching('*** Update File: src/a.ts', '*** Move to: a.ts')],
    ['not_granted', ...patching('*** Add File:  src/b.ts')],
    ['not_granted', ...patching('*** Add File: src/out/../b.ts')],
    ['denied_by_rule', ...patching('*** Add File: src/.env\u0085')],
    ['protected', ...patching('*** Update File: .codex/hooks.json')],
    ['malformed', ...patching('--- a/src/a.ts')],
    ['denied_by_rule', 'view_image', { path: 'app/.env' }],
    ['allowed', 'mcp__db__query', {}],
    ['allowed', 'update_plan', {}],
    ['not_granted', 'collaborationspawn_agent', { agent_type: 'explorer', message: 'Look' }],
    ['not_granted', 'send_input', {}],
    ['unknown_agent', 'Bash', { command: 'touch src/b' }, { agent_id: 'stranger' }],
  ],
  gemini: [
    ['allowed', 'run_shell_command', { command: 'touch b', dir_path: 'src' }],
    ['not_granted', 'run_shell_command', { command: 'touch src/b', dir_path: 'docs' }],
    ['allowed', 'write_file', { file_path: 'src/100%.ts' }],
    ['not_granted', 'write_file', { file_path: 'src/%2e%2e/b.ts' }],
    ['denied_by_rule', 'read_file', { file_path: '@app/.e\0nv' }],
    ['allowed', 'replace', { file_path: 'src/new.ts', old_string: '' }],
    ['cannot_tell', 'replace', { file_path: 'src/new.ts', old_string: 'a' }],
    ['allowed', 'read_many_files', { include: ['src/a.ts', '**/*.md'] }],
    ['denied_by_rule', 'read_many_files', { include: ['src/a.ts', 'APP/.ENV'] }],
    ['denied_by_rule', 'read_many_files', { include: ['docs/*.txt'] }],
    ['cannot_tell', 'read_many_files', { include: ['app/@(.env)'] }],
    ['allowed', 'grep_search', { pattern: 'x' }],
    ['denied_by_rule', 'grep_search', { pattern: 'x', no_ignore: true }],
    ['not_granted', 'list_directory', { dir_path: '..' }],
    ['allowed', 'web_fetch', { prompt: 'Sum up https://docs.example/a' }],
    ['not_granted', 'web_fetch', { prompt: 'https://docs.example/a and\nhttps://other.example' }],
    ['allowed', 'mcp_db_query', {}, mcp('db', 'query')],
    ['denied_by_rule', 'mcp_prod_query', {}, mcp('prod', 'query')],
    ['not_granted', 'write_todos', {}, mcp('db', 'write_todos')],
    ['allowed', 'invoke_agent', { agent_name: 'general-purpose', prompt: 'Work' }],
    ['bad_task_block', 'invoke_agent', { agent_name: 'general-purpose', prompt: block }],
    ['not_granted', 'constructor', {}],
  ],
  cursor: [
    ['allowed', 'Shell', { command: 'touch src/b', cwd: '' }],
    ['not_granted', 'Shell', { command: 'touch src/b', working_directory: 'docs' }],
    ['denied_by_rule', 'Read', { path: 'app/.env' }],
    ['allowed', 'Write', { file_path: 'src/b.ts' }],
    ['malformed', 'Write', { contents: 'x' }],
    ['allowed', 'Delete', { file_path: 'src/a.ts' }],
    ['not_granted', 'Delete', { file_path: 'docs/a.md' }],
    ['denied_by_rule', 'Grep', { pattern: 'x', file_path: 'app/.env' }],
    ['allowed', 'MCP:query', {}],
    ['not_granted', 'MCP:Read', { file_path: 'src/a.ts' }],
    ['allowed', 'query', '{}', onServer('db')],
    ['denied_by_rule', 'query', '{}', onServer('prod')],
  ],
  copilot: [
    ['allowed', 'bash', '{"command":"touch src/b"}'],
    ['malformed', 'bash', 'touch src/b'],
    ['denied_by_rule', 'view', { path: 'app/.env' }],
    ['allowed', 'create', { path: 'src/b.ts' }],
    ['not_granted', 'edit', { path: 'docs/a.md' }],
    ['not_granted', 'apply_patch', patch('*** Add File: b.ts')],
    ['allowed', 'rg', { pattern: 'x', paths: ['src', 'docs'] }],
    ['not_granted', 'rg', { pattern: 'x', paths: ['src', '../home'] }],
    ['allowed', 'glob', { pattern: '**/.env' }],
    ['not_granted', 'glob', { pattern: '*', paths: ['../home'] }],
    ['not_granted', 'web_fetch', { url: 'https://other.example' }],
    ['allowed', 'my-db-query', {}],
    ['allowed', 'sql', { query: "INSERT INTO todos VALUES ('a')" }],
    ['not_granted', 'sql', { query: "VACUUM INTO 'b'" }],
    ['denied_by_rule', 'all-get-env', {}],
    ['unknown_agent', 'view', { path: 'src/a.ts' }, { agentId: 'stranger' }],
  ],
}

describe.each(Object.keys(CASES))('%s', (host) => {
  test('is known by its payload, and its tools need what they touch', async () => {
    const { call } = hosted(host)
    for (const [code, ...given] of CASES[host]) expect.soft(await call(...given), JSON.stringify(given)).toBe(code)
  })

  test('a revocation stops its session, and bad input is refused', async () => {
    const { call, send, workspace } = hosted(host)
    const [, tool, input] = CASES[host][0]
    await call(tool, input)
    revoke(workspace, { agent: 'main' })
    expect(await call(tool, input)).toBe('revoked')
    for (const payload of [
      {},
      PAYLOADS[host](tool, 7),
      PAYLOADS[host](undefined, input),
      { ...PAYLOADS[host](tool, input), hook_event_name: 'Novel' },
    ]) {
      expect((await send(payload, host === 'vscode' ? 'copilot' : host)).code).toBe('malformed')
    }
  })
})

test('each host is answered in its own form', async () => {
  const { send } = hosted('codex')
  const answers = async (host, tool) => {
    const replies = []
    for (const command of ['touch src/b', 'touch b']) replies.push(await send(PAYLOADS[host](tool, { command }), host))
    expect(replies.map(({ status }) => status)).toEqual([0, 2])
    return replies.map(({ stdout }) => stdout && JSON.parse(stdout))
  }
  const reason = expect.stringMatching(/^capchain: not_granted/)
  expect(await answers('codex', 'Bash')).toEqual([undefined, undefined])
  expect(await answers('gemini', 'run_shell_command')).toEqual([undefined, undefined])
  expect(await answers('copilot', 'bash')).toEqual([
    undefined,
    { permissionDecision: 'deny', permissionDecisionReason: reason },
  ])
  expect(await answers('cursor', 'Shell')).toEqual([
    { permission: 'allow' },
    { permission: 'deny', user_message: reason, agent_message: reason },
  ])
})

test("a Codex sub-agent that calls before its spawn returns gets no more than any candidate's rights, and then its own", async () => {
  const { call } = hosted('codex')
  const writing = (file) => call(...patching(`*** Add File: ${file}`), { agent_id: 'a' })
  await call('spawn_agent', { message: 'Work' }, { tool_use_id: 'wide' })
  await call('spawn_agent', { items: [{ type: 'text', text: block }] }, { tool_use_id: 'narrow' })
  await call(undefined, undefined, { hook_event_name: 'SubagentStart', agent_id: 'a', agent_type: 'default' })
  expect([await writing('src/cart/a'), await writing('src/a')]).toEqual(['allowed', 'denied_by_rule'])
  await call(
    'spawn_agent',
    {},
    { hook_event_name: 'PostToolUse', tool_use_id: 'wide', tool_response: '{"agent_id":"a"}' },
  )
  expect(await writing('src/a')).toBe('allowed')
})

test("a spawn that Copilot shows to both its own hook and Claude Code's counts once", async () => {
  const { call, send, workspace } = hosted('copilot')
  const input = { agent_type: 'general-purpose', prompt: block }
  await call('task', input)
  await send({
    hook_event_name: 'PreToolUse',
    session_id: 's',
    timestamp: new Date(1),
    tool_name: 'Agent',
    tool_input: input,
  })
  expect(workspace.store.spawns.waiting('s')).toHaveLength(1)
})

test.each([
  ['default', 'ask'],
  ['acceptEdits', 'ask'],
  ['bypassPermissions', 'protected'],
  ['plan', 'protected'],
  ['auto', 'protected'],
])('in the mode %s of Claude Code, a write to its settings gets: %s', async (permission_mode, code) => {
  const event = { permission_mode, tool_name: 'Write', tool_input: { file_path: '.claude/settings.json' } }
  expect((await project().hook(event, { autoDeny: false })).code).toBe(code)
})
