// Every command that does one job and exits, with what it needs in order to succeed.
import fs from 'node:fs'
import path from 'node:path'
import { timeProcess } from '../sample.mjs'
import { succeeded } from './workspace.mjs'

const LEAD = ['--agent', 'lead']
const QUESTION = { agent: 'lead', action: 'read', resource: 'file:src/cart/index.ts' }
const EXPECTATIONS = 'tests:\n  - type: coder\n    allow: [write file:src/a.ts]\n    deny: [read file:.env]\n'

const following = ({ output }) => output('revocations publish --out list.txt') && output('revocations follow list.txt')

/** Each gives one run's further arguments, and is not timed. `token` is lead's, and `fresh` is an unused name. */
export const COMMANDS = {
  '--help': () => [],
  init: ({ write, fresh }) => ['--workspace', path.dirname(write(`../${fresh}/README.md`, ''))],
  'init --global': () => ['--host', 'gemini'],
  accept: ({ output }) => output('init --global') && [],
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
  'policy check': () => [],
  'policy show': () => [],
  'policy upgrade': () => [],
  'policy test': ({ write }) => [write('expected.yaml', EXPECTATIONS)],
  'policy import': ({ write }) => ['--settings', write('settings.json', '{"permissions":{"deny":["Bash(rm:*)"]}}')],
  'policy suggest': () => [],
  'policy schema': () => [],
  'audit search': () => [],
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
  'revocations list': () => [],
  'revocations publish': () => ['--out', 'list.txt'],
  'revocations follow': ({ output }) => output('revocations publish --out list.txt') && ['list.txt'],
  'revocations sync': (given) => following(given) && [],
  'revocations unfollow': (given) => following(given) && [],
}

/** Samples one of them in a workspace from `createWorkspace`. */
export function timeCommand(name, { root, run, call }) {
  const output = (line) => succeeded(run(line.split(' '))).trim()
  const mint = (agent) => output(`token mint --agent ${agent} --role coder`)
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true })
    fs.writeFileSync(path.join(root, file), text)
    return file
  }
  const token = mint('lead')
  succeeded(call('Read', { file_path: path.join(root, 'src/cart/index.ts') }))
  let runs = 0
  return () => {
    const args = [...name.split(' '), ...COMMANDS[name]({ output, mint, write, call, token, fresh: `fresh-${++runs}` })]
    return timeProcess(() => run(args))()
  }
}
