// Every command that does one job and exits, with what it needs in order to succeed.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { timeProcess } from '../sample.mjs'
import { signIn, startIssuer } from './people.mjs'
import { startServer } from './service.mjs'
import { BIN, succeeded } from './workspace.mjs'

const NOTES = fileURLToPath(new URL('../../../test/support/notes-server.mjs', import.meta.url))
const LEAD = ['--agent', 'lead']
const QUESTION = { agent: 'lead', action: 'read', resource: 'file:src/cart/index.ts' }
/** Only `requests webhook set` reads it, and it sends nothing there. */
const INPUT = 'http://127.0.0.1:1/hook\n'
const EXPECTATIONS = 'tests:\n  - type: coder\n    allow: [write file:src/a.ts]\n    deny: [read file:.env]\n'

const following = ({ output }) => output('revocations publish --out list.txt') && output('revocations follow list.txt')

const WAITING_POLICY = JSON.stringify({
  version: 1,
  roles: { main: { allow: ['execute tool:*'], delegates: ['coder'] }, coder: {} },
  requests: { rules: [{ allow: ['execute tool:*'], approval: true }] },
})

/** The id of a new request, which a call of the sub-agent has left waiting. */
function waiting({ call, write, fresh }) {
  write('.capchain/policy.yaml', WAITING_POLICY)
  return [/requests approve (\w+)/.exec(call(`mcp__vault__${fresh}`, {}).stderr)[1]]
}

async function loggingIn({ env }) {
  const { url } = await startIssuer()
  env.CAPCHAIN_CLIENT_SECRET = 'a-secret'
  return ['--url', `${url}/mcp`, '--client-id', 'bench', '--client-credentials', '--issuer', url]
}

/** Each gives one run's further arguments, and is not timed. `token` is lead's, and `fresh` is an unused name. */
export const COMMANDS = {
  '--help': () => [],
  init: ({ write, fresh }) => ['--workspace', path.dirname(write(`../${fresh}/README.md`, ''))],
  'init --global': () => ['--host', 'gemini'],
  accept: ({ output }) => output('init --global') && [],
  demo: () => [],
  doctor: () => [],
  report: () => [],
  allow: ({ call }) => [/auth:\d+:\d+/.exec(call('Write', { file_path: 'docs/a.md', content: '' }).stderr)[0]],
  exec: () => [...LEAD, '--', 'ls'],
  'sandbox show': () => LEAD,
  'sandbox approve': () => [...LEAD, 'npm test'],
  tree: () => [],
  pause: () => ['off'],
  revoke: ({ mint, fresh }) => ['--token', mint(fresh)],
  'token mint': ({ fresh }) => ['--agent', fresh, '--role', 'coder'],
  'token exchange': async ({ root, write, fresh }) => [
    write('id.jwt', (await signIn(root, fresh)).idToken),
    '--agent',
    fresh,
  ],
  'revoke --person': async (given) =>
    given.output(`token exchange ${(await COMMANDS['token exchange'](given)).join(' ')}`) && [given.fresh],
  'token renew': () => LEAD,
  'token inspect': ({ token }) => [token],
  'token verify': ({ token }) => [token],
  'token export': () => LEAD,
  'token present': () => [...LEAD, '--audience', 'files', '--request', '{}'],
  'token import': ({ output, mint, fresh }) => mint(fresh) && [output(`token export --credential --agent ${fresh}`)],
  'claims check': () => Object.entries(QUESTION).flatMap(([name, value]) => [`--${name}`, value]),
  'claims evaluate': () => ['--request', JSON.stringify(QUESTION)],
  'claims list': () => LEAD,
  'claims grant': ({ fresh }) => ['--agent', fresh, '--claim', 'scope:read'],
  'claims revoke': ({ mint, fresh }) => mint(fresh) && ['--agent', fresh, '--claim', 'scope:write'],
  'requests list': () => [],
  'requests approve': waiting,
  'requests deny': waiting,
  'requests webhook set': () => [],
  'requests webhook test': async ({ output }) => output('requests webhook set', (await startIssuer()).url) && [],
  'requests webhook remove': ({ output }) => output('requests webhook set') && [],
  'policy check': () => [],
  'policy show': () => [],
  'policy upgrade': () => [],
  'policy test': ({ write }) => [write('expected.yaml', EXPECTATIONS)],
  'policy import': ({ write }) => ['--settings', write('settings.json', '{"permissions":{"deny":["Bash(rm:*)"]}}')],
  'policy suggest': () => [],
  'policy schema': () => [],
  'audit search': () => [],
  'audit search --trace': () => ['a'.repeat(32)],
  'audit show': ({ output }) => [/auth:\d+:\d+/.exec(output('audit search auth:* --limit 1'))[0]],
  'audit verify': () => [],
  'audit export': () => [],
  'audit checkpoint': () => [],
  'audit archive': () => ['--keep', '7d'],
  'key new': ({ fresh }) => ['--output', `../${fresh}.jwk`],
  'key list': () => [],
  'key export': () => [],
  'key trust': ({ output, fresh }) => ['--purpose', 'approver', '--', output(`key new --output ../${fresh}.jwk`)],
  'key untrust': ({ output, fresh }) => {
    const key = output(`key new --output ../${fresh}.jwk`)
    return output(`key trust --purpose approver -- ${key}`) && ['--', key]
  },
  'key import': ({ output, fresh }) =>
    output(`key new --output ../${fresh}.jwk`) && [`../${fresh}.jwk`, '--purpose', 'jwt'],
  'key rotate': () => ['--purpose', 'jwt'],
  'hook install': () => [],
  'hook mend': () => [],
  'hook uninstall': ({ output }) => output('hook install') && [],
  'mcp draft': () => ['--name', 'notes', '--', process.execPath, NOTES],
  'mcp login': loggingIn,
  'mcp logout': async (given) => {
    const flags = await loggingIn(given)
    return given.output(`mcp login ${flags.join(' ')}`) && flags.slice(0, 2)
  },
  'revocations list': () => [],
  'revocations publish': () => ['--out', 'list.txt'],
  'revocations follow': ({ output }) => output('revocations publish --out list.txt') && ['list.txt'],
  'revocations sync': (given) => following(given) && [],
  'revocations unfollow': (given) => following(given) && [],
}

/** Those that stay running, with their further arguments. They are timed until they listen. */
export const SERVERS = {
  ui: ['--no-open'],
  serve: ['--port', '0'],
  'http --listen': ['0', '--url', 'http://127.0.0.1:1'],
  'mcp --listen': ['0', '--name', 'notes', '--', process.execPath, NOTES],
}

export const timeStart =
  (name, { root: cwd, env }) =>
  async () => {
    const start = performance.now()
    const { url, stop } = await startServer([BIN, '--json', ...name.split(' '), ...SERVERS[name]], { cwd, env })
    const elapsed = performance.now() - start
    assert.ok(url)
    await stop()
    return elapsed
  }

/** Samples one of `COMMANDS` in a workspace from `createWorkspace`. */
export function timeCommand(name, { root, env, run, call }) {
  const output = (line, input = INPUT) => succeeded(run(line.split(' '), input)).trim()
  const mint = (agent) => output(`token mint --agent ${agent} --role coder`)
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true })
    fs.writeFileSync(path.join(root, file), text)
    return file
  }
  const token = mint('lead')
  succeeded(call('Read', { file_path: path.join(root, 'src/cart/index.ts') }))
  let runs = 0
  return async () => {
    const given = { root, env, output, mint, write, call, token, fresh: `fresh-${++runs}` }
    const args = [...name.split(' '), ...(await COMMANDS[name](given))]
    return timeProcess(() => run(args, INPUT))()
  }
}
