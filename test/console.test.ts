// The console's server and command. They serve the built page, so these need the build. The page is in test/e2e.
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { startConsole } from '../packages/console/server.js'
import { grant } from '../packages/guard/agents/grant.js'
import { holdersOf } from '../packages/guard/agents/tokens.js'
import { follow } from '../packages/guard/revocation/sync.js'
import { callOfQuestion } from '../packages/hosts/question.js'
import { fill } from './support/audit.js'
import { project } from './support/project.js'
import { background, eventually, service } from './support/service.js'

async function running(p = project()) {
  await grant(p.workspace, { agent: 'lead', role: 'coder', isNew: true })
  const { origin, url, close } = await startConsole(p.workspace, { port: 0, callOfQuestion })
  onTestFinished(close)
  const own = { origin, authorization: `Bearer ${url.split('=')[1]}` }
  const post = (name, input = {}, headers = own) =>
    new Promise((resolve, reject) => {
      http
        .request(`${origin}/api/${name}`, { method: 'POST', headers }, async (response) =>
          resolve({ status: response.statusCode, body: await json(response) }),
        )
        .on('error', reject)
        .end(typeof input === 'string' ? input : JSON.stringify(input))
    })
  return { ...p, origin, own, post, ask: async (name, input) => (await post(name, input)).body }
}

test('only its own page, with the secret, may read or act', async () => {
  const { origin, own, post, ask } = await running()
  const other = await running()
  const strangers = [
    [401, {}],
    [401, { origin }],
    [401, { origin, authorization: other.own.authorization }],
    [403, { authorization: own.authorization }],
    [403, { ...own, origin: 'null' }],
    [403, { ...own, origin: other.origin }],
    [403, { ...own, host: 'rebound.test', origin: 'http://rebound.test' }],
  ]
  for (const [status, headers] of strangers) {
    for (const name of ['agent', 'revoke']) expect((await post(name, { agent: 'lead' }, headers)).status).toBe(status)
  }
  expect(await ask('hierarchy', { ended: true })).toMatchObject([{ id: 'lead', state: 'live' }])
})

test('the page comes with a strict policy, and without the secret', async () => {
  const { origin, own } = await running()
  for (const file of ['/', '/console.js', '/console.css']) {
    const response = await fetch(origin + file)
    expect(response.headers.get('content-security-policy')).toMatch(/^default-src 'none'.*frame-ancestors 'none'/)
    expect(response.headers.get('content-security-policy')).not.toContain('unsafe')
    expect(response.headers.get('cache-control')).toBe('no-store')
    expect(await response.text()).not.toContain(own.authorization.slice(-64))
  }
})

test('bad input is refused with its cause', async () => {
  const { ask } = await running()
  expect(await ask('revoke', '{')).toMatchObject({ code: 'invalid_input', reason: 'The request is not JSON' })
  expect((await ask('revoke', { agent: 1 })).reason).toContain('agent')
  expect((await ask('revoke', { agent: 'nobody' })).code).toBe('unknown_agent')
  expect((await ask('approve', { id: 'none' })).code).toBe('unknown_request')
  expect((await ask('constructor')).code).toBe('not_found')
  expect((await ask('ask', { agent: 'x'.repeat(1024 * 1024) })).code).toBe('too_large')
})

test('no answer holds a private key or a token', async () => {
  const { ask, workspace } = await running()
  const answers = await Promise.all([
    ...['pulse', 'trust', 'requests', 'report', 'runs'].map((name) => ask(name)),
    ask('hierarchy', { ended: true }),
    ask('agent', { agent: 'lead' }),
    ask('search', { before: 100 }),
    ask('entry', { key: String(workspace.store.audit.head().sequence) }),
    ask('ask', { agent: 'lead', tool: 'Read', input: { file_path: 'a' } }),
  ])
  expect(answers.at(-1).authorized).toBe(true)
  const { seed, upperSeed } = workspace.store.agents.get('lead')
  const seeds = [seed, upperSeed, workspace.keyring.signer('root').exportSeed()]
  for (const secret of [...seeds, 'cap1.', 'capsecret1.']) expect(JSON.stringify(answers)).not.toContain(secret)
})

test('a search in steps finds each match once, however far apart they lie', async () => {
  const { ask, workspace } = await running()
  const isWanted = (index) => index < 501 || index === 10_600
  const keys = fill(workspace, 10_700, (index) => ({ tool: isWanted(index) ? 'Wanted' : 'Other' }))
  const found = []
  for (let before = (await ask('pulse')).head + 1; before !== undefined; ) {
    const { rows, next } = await ask('search', { pattern: 'Wanted', before })
    found.push(...rows.map(({ key }) => key))
    before = next
  }
  expect(found).toEqual(keys.filter((_, index) => isWanted(index)).reverse())
})

test('the pulse changes only with the workspace, and a broken policy does not stop a revocation', async () => {
  const { ask, hook, setPolicy } = await running()
  const { version } = await ask('pulse')
  await ask('hierarchy', { ended: true })
  expect((await ask('pulse')).version).toBe(version)
  await hook({ tool_name: 'Read', tool_input: { file_path: 'a' } })
  expect((await ask('pulse')).version).not.toBe(version)
  setPolicy('roles: [')
  expect((await ask('pulse')).policyFault).toContain('policy.yaml')
  expect(await ask('revoke', { agent: 'lead' })).toEqual({ cutOff: ['lead'], narrowed: [] })
})

test('a remedy is applied only as it was shown', async () => {
  const { ask, writes } = await running(
    project({ policy: { main: 'coder', roles: { coder: { allow: ['read file:**'] } } } }),
  )
  expect(await writes({}, 'a.txt')).toBe('not_granted')
  const key = String((await ask('pulse')).head)
  const [remedy] = (await ask('entry', { key })).remedies.ways
  expect(remedy).toEqual({ reach: 'agent', changes: ['allow: write file:a.txt'] })
  expect((await ask('allow', { key, ...remedy, changes: ['allow: write file:b.txt'] })).reason).toContain('has changed')
  expect(await writes({}, 'a.txt')).toBe('not_granted')
  await ask('allow', { key, ...remedy })
  expect([await writes({}, 'a.txt'), await writes({}, 'b.txt')]).toEqual(['allowed', 'not_granted'])
})

test('a revocation is delivered to the service that is followed', async () => {
  const { ask, workspace } = await running()
  const { url, publisher, home } = await service({ trust: workspace.trust() })
  await follow(workspace, { from: url, publisher })
  const [{ id }] = await holdersOf(workspace, 'lead')
  expect((await ask('revoke', { agent: 'lead' })).delivery).toEqual({ state: 'delivered' })
  expect(home.workspace.store.revocations.hasLink(id)).toBe(true)
})

test('the command gives the secret to no browser command and no file, and names a port that is taken', async () => {
  const p = project()
  const opened = path.join(p.base, 'opened')
  for (const name of ['xdg-open', 'open'])
    fs.chmodSync(p.write(`bin/${name}`, `#!/bin/sh\necho "$@" > '${opened}'`), 0o755)
  const { line, stop, stderr } = await background({ ...p, env: { ...p.env, PATH: path.join(p.root, 'bin') } }, ['ui'])
  const { origin, port, hash } = new URL(JSON.parse(line).url)
  await eventually(() => fs.readFileSync(opened, 'utf8')).toBe(`${origin}\n`)
  expect((await p.json(['ui', '--no-open', '--port', port])).code).toBe('cannot_listen')
  expect(await stop()).toBe(0)
  expect(stderr()).toBe('')
  const files = fs.readdirSync(p.base, { recursive: true }).map((name) => path.join(p.base, name))
  expect(files.filter((file) => fs.statSync(file).isFile() && fs.readFileSync(file).includes(hash.slice(-64)))).toEqual(
    [],
  )
})
