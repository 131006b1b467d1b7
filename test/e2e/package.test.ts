// The package as a new user gets it: installed outside the checkout, in each way that the README gives.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { emptyProject } from '../support/project.js'

const REPOSITORY = path.resolve(import.meta.dirname, '../..')
const run = (cwd, command, args, env = process.env) =>
  execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' })
const tool = (name, folder = REPOSITORY) => path.join(folder, 'node_modules/.bin', name)

function pack(base) {
  const [{ filename }] = JSON.parse(
    run(REPOSITORY, 'npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', base]),
  )
  return path.join(base, filename)
}

const { exports } = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'package.json'), 'utf8'))
const SUBPATHS = Object.keys(exports).filter((name) => !name.endsWith('.json'))

const PROGRAM = `
${SUBPATHS.map((name, index) => `export * as part${index} from '${path.posix.join('capchain', name)}'`).join('\n')}
import { type Decision, generateKey, issue, RevocationSet, Verifier } from 'capchain'

const root = generateKey()
const lead = await issue(root, { agent: 'lead', allow: ['read file:/srv/**'] })
const verifier = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet() })
const decision: Decision = verifier.check(lead.credential, { scope: 'read', resource: 'file:/srv/a' })
// @ts-expect-error The types know the scopes.
verifier.check(lead.credential, { scope: 'reed', resource: 'file:/srv/a' })
console.log(decision.code)
`

test.each([
  ['a tarball', pack],
  ['a git URL', () => `git+file://${REPOSITORY}`],
  ['a checkout', () => REPOSITORY],
])('installs from %s, with its command, hook and types', { timeout: 600_000 }, (source, specifier) => {
  const { base, root, env, write } = emptyProject()
  write('package.json', '{ "type": "module" }')
  // A checkout is linked and already built; building it again would pull it from under the other tests.
  run(root, 'npm', [
    'install',
    specifier(base),
    '@types/node@20',
    ...(source === 'a checkout' ? ['--ignore-scripts'] : []),
  ])
  write('use.ts', PROGRAM)
  run(root, tool('tsc'), ['use.ts', '--strict', '--module', 'nodenext', '--target', 'es2023', '--types', 'node'])
  expect(run(root, process.execPath, ['use.js'], env)).toBe('allowed\n')

  const capchain = (...args) => run(root, tool('capchain', root), args, env)
  capchain('init', '--host', 'claude-code')
  expect(capchain('doctor')).toMatch(/block/i)
  expect(capchain('demo')).toMatch(/revoked/)
})

const TRACING = `
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node'
const onEnd = ({ name }) => console.log(name)
new NodeTracerProvider({ spanProcessors: [{ onStart() {}, onEnd }] }).register()
`
const DECIDING = `
import { Guard } from 'capchain/guard'
const agent = await new Guard().spawn({ agent: process.argv[2], allow: ['read memory:*'] })
console.log((await agent.access('read', 'memory:a')).code)
`

test('decisions are spans, even if the application has an older OpenTelemetry API', { timeout: 600_000 }, () => {
  const { base, root, env, write } = emptyProject()
  write('package.json', '{ "type": "module" }')
  write('decide.js', DECIDING)
  run(root, 'npm', ['install', pack(base)])
  const bin = tool('capchain', root)
  run(root, bin, ['init'], env)
  expect(run(root, process.execPath, ['decide.js', 'a'], env)).toBe('allowed\n')

  write('app/package.json', '{ "type": "module" }')
  run(path.join(root, 'app'), 'npm', ['install', '@opentelemetry/api@1.3', '@opentelemetry/sdk-trace-node@2'])
  const traced = { ...env, NODE_OPTIONS: `--import=${write('app/tracing.js', TRACING)}` }
  expect(run(root, process.execPath, ['decide.js', 'b'], traced)).toBe('capchain.decide\nallowed\n')
  const check = ['claims', 'check', '--agent', 'a', '--action', 'read', '--resource', 'memory:a']
  expect(run(root, bin, check, traced)).toContain('capchain.decide')
})

test('installs globally from a git URL', { timeout: 600_000 }, () => {
  const { base, root, env } = emptyProject()
  const prefix = path.join(base, 'prefix')
  run(root, 'npm', ['install', '--global', '--prefix', prefix, '--loglevel', 'error', `git+file://${REPOSITORY}`])
  const capchain = (...args) => run(root, path.join(prefix, 'bin/capchain'), args, env)
  capchain('init', '--global', '--host', 'claude-code')
  expect(capchain('doctor')).toContain('is enforcing')
})

test('the package passes publint and attw', { timeout: 600_000 }, () => {
  const tarball = pack(emptyProject().base)
  expect(run(REPOSITORY, tool('publint', import.meta.dirname), ['--strict', tarball])).toMatch(/All good/)
  expect(run(REPOSITORY, tool('attw', import.meta.dirname), [tarball, '--profile', 'esm-only'])).toContain('🟢')
})
