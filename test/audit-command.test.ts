import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { verifyStoredAudit } from '../packages/guard/audit/verify.js'
import { scanAudit } from '../packages/store/audit-search.js'
import { fill } from './support/audit.js'
import { BIN, emptyProject, project } from './support/project.js'

function start({ root, env }, args, input = '') {
  const child = spawn(process.execPath, [BIN, ...args], { cwd: root, env })
  child.stdin.on('error', () => {}).end(input)
  onTestFinished(() => void child.kill('SIGKILL'))
  return child
}

test('32 hooks at once, some killed midway, leave one chain with every answered decision', async () => {
  const made = project({
    policy: { main: 'm', roles: { m: { allow: ['read file:**'] } }, audit: { checkpoint_every: 5 } },
  })
  const { workspace, root, payload } = made
  const hook = (name, tool_name = 'Read') =>
    start(made, ['hook', '--workspace', root], JSON.stringify(payload({ tool_name, tool_input: { file_path: name } })))
  await once(hook('first'), 'close')
  const hooks = Array.from({ length: 32 }, (_, n) => hook(`f${n}`, n % 2 ? 'Read' : 'Write'))
  // Each write to the store's log kills one, so that they die while the store is busy.
  const doomed = hooks.filter((_, n) => n % 3 === 0)
  const watcher = fs.watch(workspace.location.state, () => doomed.shift()?.kill('SIGKILL'))
  const statuses = await Promise.all(hooks.map(async (child) => (await once(child, 'close'))[0]))
  watcher.close()
  const recorded = [...scanAudit(workspace.store.db, { event: 'decision' })]
  const answered = [...statuses.entries()].filter(([, status]) => status !== null)
  expect(answered.length).toBeGreaterThanOrEqual(21)
  expect(answered.length).toBeLessThan(32)
  for (const [n, status] of answered) {
    const decisions = recorded.filter(({ resource }) => resource === `file:f${n}`).map((each) => each.decision)
    expect([status, decisions]).toEqual(n % 2 ? [0, ['allow']] : [2, ['deny']])
  }
  expect(verifyStoredAudit(workspace).fault).toBeUndefined()
})

test('search lists and filters, and show explains', async () => {
  const { run, json } = project()
  await run(['token', 'mint', '--agent', 'lead', '--allow', 'read memory:*', '--task', 'T-1'])
  const check = (action) => json(['claims', 'check', '--agent', 'lead', '--resource', 'memory:a', '--action', action])
  const [yes, no] = [await check('read'), await check('write')]
  const keys = async (...args) => (await json(['audit', 'search', ...args])).map(({ key }) => key)
  expect(await keys('auth:*', '--limit', '100')).toEqual([yes.audit_key, no.audit_key])
  expect(await keys('--limit', '1', '--task', 'T-1', '--since', '1h')).toEqual([no.audit_key])
  expect(await keys('--until', '2020-01-01')).toEqual([])
  expect((await run(['audit', 'search', '--since', '2027-02-31'])).stderr).toContain('is not a time')
  const { stdout } = await run(['audit', 'show', yes.audit_key])
  expect(stdout).toMatch(/Rule +read memory:\*\n.*root key .*lead .*decided\nPolicy +\w+ \(the current policy\)/s)
  expect((await run(['audit', 'show', 'auth:1:1'])).status).toBe(2)
})

test('--follow prints what comes, and no control character', async () => {
  const made = project()
  fill(made.workspace, 1)
  let output = ''
  start(made, ['audit', 'search', '--follow', '--agent', 'agent-0']).stdout.on('data', (data) => (output += data))
  await vi.waitFor(() => expect(output).toContain('/srv/1.ts'), 30_000)
  fill(made.workspace, 4, () => ({ reason: '\u001b[2J' }))
  await vi.waitFor(() => expect(output).toContain('/srv/4.ts'), 30_000)
  expect(output.trimEnd().split('\n')).toHaveLength(3)
  expect(output).not.toContain('\u001b')
})

test('an export verifies on a machine with only the public keys, also with a BOM and CRLF', async () => {
  const { workspace, run, root } = project({ policy: { audit: { post_quantum: true } } })
  fill(workspace, 120, () => ({ reason: 'naïve\u2028行' }))
  await run(['audit', 'archive', '--keep', '0'])
  const text = (await run(['audit', 'export'])).stdout
  fill(workspace, 2)
  const auditor = emptyProject()
  auditor.write('kept', (await run(['audit', 'checkpoint'])).stdout)
  const verify = (content, ...args) =>
    auditor.run(['audit', 'verify', auditor.write('log', content), '--trust', `${root}/.capchain/trust.json`, ...args])
  expect((await verify(`\ufeff${text.replaceAll('\n', '\r\n')}`)).stdout).toMatch(/120 entries.*ML-DSA-65/s)
  const changed = await verify(text.replace('/srv/7.ts', '/srv/8.ts'))
  expect(changed).toMatchObject({ status: 2, stderr: expect.stringContaining('Entry 7 was changed') })
  expect((await verify(text, '--checkpoint', 'kept')).stderr).toContain('Entries 121 to 122 were dropped')
})

test('verify and export of a log far larger than the heap succeed', async () => {
  const { workspace, run, base } = project()
  fill(workspace, 5000, () => ({ accesses: Array(4).fill('word '.repeat(400)) }))
  const small = { extraEnv: { NODE_OPTIONS: '--max-old-space-size=24' } }
  const file = `${base}/audit.jsonl`
  expect((await run(['audit', 'export', '--output', file], small)).status).toBe(0)
  expect(fs.statSync(file).size).toBeGreaterThan(40e6)
  for (const source of [[], [file]]) expect((await run(['audit', 'verify', ...source], small)).stdout).toContain('5000')
})
