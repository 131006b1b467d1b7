// What users stored with a release must open whole in every later one. scripts/store-sample.mjs makes the samples.
import fs from 'node:fs'
import path from 'node:path'
import { gunzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test } from 'vitest'
import { FORMAT_VERSION } from '../packages/core/format/envelope.js'
import { LINK } from '../packages/core/format/link.js'
import { Holder, inspect } from '../packages/core/index.js'
import { verifyToken } from '../packages/guard/decide/verify-token.js'
import { searchAudit, verifyStoredAudit, Workspace } from '../packages/guard/index.js'
import { initWorkspace } from '../packages/guard/lifecycle/init.js'
import { approveRequest, listRequests } from '../packages/guard/requests/approvals.js'
import { acceptRevocation, sync } from '../packages/guard/revocations.js'
import { decide } from '../packages/guard/sdk/check.js'
import { locate } from '../packages/guard/workspace/location.js'
import { emptyProject } from './support/project.js'

const STORED = path.join(import.meta.dirname, 'stored')

describe.each(fs.readdirSync(STORED))('a workspace stored by %s', (release) => {
  const file = (name) => path.join(STORED, release, name)
  const text = (name) => fs.readFileSync(file(name), 'utf8')

  /** At the time it was made, with its own keys and store, or else with only its committed files. */
  function open({ withState = true } = {}) {
    const shop = emptyProject()
    const options = {
      workspace: shop.root,
      home: shop.home,
      stateHome: shop.stateHome,
      clock: () => Date.parse(text('made')),
    }
    fs.cpSync(file('project'), path.join(shop.root, '.capchain'), { recursive: true })
    if (withState) {
      const { state } = locate(options)
      fs.cpSync(file('state'), state, { recursive: true })
      fs.writeFileSync(path.join(state, 'store.db'), gunzipSync(fs.readFileSync(file('state/store.db.gz'))))
    }
    const workspace = withState ? new Workspace(options) : initWorkspace(options).workspace
    onTestFinished(() => workspace.close())
    const code = async (call) => (await decide(workspace, call)).code
    const memory = (caller, scope, name, rest) =>
      code({ caller, needs: [{ need: 'resource', scope, resource: `memory:${name}` }], ...rest })
    return { ...shop, workspace, code, memory }
  }

  test('keeps its agents, denies and revocations', async () => {
    const { workspace, memory } = open()
    const [worker, gone] = [{ agent: 'worker' }, { agent: 'gone' }]
    expect([await memory(worker, 'read', 'a'), await memory(worker, 'read', 'secrets')]).toEqual([
      'allowed',
      'denied_by_rule',
    ])
    expect([await memory(worker, 'write', 'a'), await memory(gone, 'read', 'a')]).toEqual(['revoked', 'revoked'])
    expect(() => verifyToken(workspace, text('revoked.token'))).toThrow(/revoked/)
  })

  test("keeps a task's narrowing and what it has spent", async () => {
    const { code } = open()
    const write = (file_path) =>
      code({ caller: { host: { session: 's1', agent: 'coder-1' } }, tool: 'Write', input: { file_path } })
    expect([await write('docs/a'), await write('src/a'), await write('src/a')]).toEqual([
      'denied_by_rule',
      'allowed',
      'budget_spent',
    ])
  })

  test('keeps a waiting request', async () => {
    const { workspace, code } = open()
    const [{ terms }] = await listRequests(workspace)
    await approveRequest(workspace, terms.id)
    expect(await code({ caller: { host: { session: 's1' } }, tool: 'deploy', input: {} })).toBe('allowed')
  })

  test('accepts its credential, presentation and signed revocation', async () => {
    const { workspace, memory } = open()
    const presented = { proof: text('worker.presentation'), request: { scope: 'read', resource: 'memory:a' } }
    expect(await memory(presented, 'read', 'a', { audience: 'db' })).toBe('allowed')
    expect(await memory({ proof: text('worker.credential') }, 'read', 'a')).toBe('allowed')
    acceptRevocation(workspace, text('worker.revocation'))
    expect(await memory({ proof: text('worker.credential') }, 'read', 'a')).toBe('revoked')
  })

  test('has a credential that can be delegated, and whose revocation reaches the delegate', async () => {
    const { workspace, memory } = open()
    const worker = Holder.from(text('worker.credential'), { clock: workspace.clock })
    const helper = await worker.delegate({ agent: 'helper', allow: ['read memory:a'] })
    const request = { scope: 'read', resource: 'memory:a' }
    const presented = { proof: await helper.present({ audience: 'db', request }), request }
    expect(helper.token.startsWith(`${worker.token}.`)).toBe(true)
    expect(await memory(presented, 'read', 'a', { audience: 'db' })).toBe('allowed')
    expect(await memory({ proof: helper.credential }, 'read', 'b')).toBe('not_granted')
    acceptRevocation(workspace, text('worker.revocation'))
    expect(await memory({ proof: helper.credential }, 'read', 'a')).toBe('revoked')
  })

  test('has tokens that are renewed in the current version, which undoes no revocation', async () => {
    const { root, workspace, memory } = open()
    fs.appendFileSync(path.join(root, '.capchain/policy.yaml'), 'audit: { checkpoint_every: 50 }\n')
    const worker = { agent: 'worker' }
    expect([await memory(worker, 'read', 'a'), await memory(worker, 'write', 'a')]).toEqual(['allowed', 'revoked'])
    const [{ issued }] = workspace.store.grants.live('worker', workspace.now())
    const { leaf, texts } = inspect(issued.token)
    expect(leaf.id).not.toBe(inspect(text('worker.credential')).leaf.id)
    expect(new Set(texts.map((link) => LINK.envelope.open(link).version))).toEqual(new Set([FORMAT_VERSION]))
  })

  test('has a whole audit log, in the store, the archive and an export', async () => {
    const { workspace, run } = open()
    expect(verifyStoredAudit(workspace)).toMatchObject({ intact: true })
    expect(searchAudit(workspace, { agent: 'gone' }).map(({ event }) => event)).toEqual(['revocation', 'grant'])
    expect((await run(['audit', 'verify', file('audit.jsonl'), '--trust', file('project/trust.json')])).status).toBe(0)
  })

  test('has a list that another machine takes in', async () => {
    const { workspace } = open({ withState: false })
    expect(verifyToken(workspace, text('revoked.token')).chain.leaf.agent).toBe('gone')
    await sync(workspace, { from: file('revocations.list') })
    expect(() => verifyToken(workspace, text('revoked.token'))).toThrow(/revoked/)
  })
})
