// Ways in which a right could outlast its grant, or a restriction be walked around. All on the default policy.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { team } from '../../../test/support/team.js'
import { generateKey, Holder, MemoryLedger, RevocationSet, Verifier } from '../../core/index.js'
import { draftLink } from '../../core/mint/mint.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { callOfQuestion } from '../../hosts/question.js'
import { grantClaims } from '../agents/claims.js'
import { grant } from '../agents/grant.js'
import { holdersOf } from '../agents/tokens.js'
import { initWorkspace } from '../lifecycle/init.js'
import { revokeClaims } from '../revocation/claims.js'
import { revoke } from '../revocation/revoke.js'
import { decide } from './decide.js'
import { pause } from './pause.js'

const MAIN = {}
const ask = async (workspace, question) => (await decide(workspace, await callOfQuestion(workspace, question))).code
const mint = (workspace, agent, terms) => grant(workspace, { agent, isNew: true, ...terms })

describe('a role or attribute that is granted for a time', () => {
  test('ends with its token', async () => {
    const { workspace, spawn, writes, call, advance } = project()
    const [reviewer, architect] = [await spawn(MAIN, 'a', 'reviewer'), await spawn(MAIN, 'b', 'security-architect')]
    await grantClaims(workspace, { agent: 'a', claims: ['role:coder'], ttl: 60 })
    await grantClaims(workspace, { agent: 'b', claims: ['scope:read'], attributes: { verified: true }, ttl: 60 })
    const codes = async () => [
      await writes(reviewer, 'a.ts'),
      await call(architect, 'mcp__claude-flow__security_scan', {}),
    ]
    expect(await codes()).toEqual(['allowed', 'allowed'])
    advance(7200)
    expect(await codes()).toEqual(['expired', 'expired'])
  })

  test('does not give back what was revoked of the role', async () => {
    const { workspace, spawn, writes } = project()
    const coder = await spawn(MAIN, 'a', 'coder')
    await revokeClaims(workspace, 'a', ['scope:write'])
    await grantClaims(workspace, { agent: 'a', claims: ['scope:read'], attributes: { team: 'x' } })
    expect(await writes(coder, 'a.ts')).toBe('revoked')
  })
})

describe("a task's `only`", () => {
  test('on tools holds for those that require claims, and leaves built-in ones unless it names one', async () => {
    const { spawn, call, reads } = project()
    const narrowed = await spawn(MAIN, 'a', 'coordinator', { only: ['execute tool:mcp__tracker__get*'] })
    expect([await call(narrowed, 'mcp__claude-flow__swarm_init', {}), await reads(narrowed, 'a')]).toEqual([
      'denied_by_rule',
      'allowed',
    ])
    const reader = await spawn(MAIN, 'b', 'coder', { only: ['execute tool:Read'] })
    const codes = [
      await reads(reader, 'a'),
      await call(reader, 'TodoWrite', {}),
      await call(reader, 'Bash', { command: 'ls' }),
    ]
    expect(codes).toEqual(['allowed', 'allowed', 'denied_by_rule'])
  })

  test("on reading holds for an unknown program's files, and not for its other words", async () => {
    const { spawn, call, write } = project()
    for (const file of ['data/north/a.csv', 'data/south/b.csv', 'test/a.ts']) write(file)
    const agent = await spawn(MAIN, 'a', 'coder', { only: ['read file:data/north/**'] })
    const runs = (command) => call(agent, 'Bash', { command })
    expect([await runs('plot test data/north/a.csv'), await runs('plot data/south/b.csv')]).toEqual([
      'allowed',
      'denied_by_rule',
    ])
  })

  test('outlasts a reply that names no agent, and cannot be left through a workflow', async () => {
    const { requestSpawn, hook, start, writes, call } = project()
    const tool_use_id = await requestSpawn(MAIN, 'general-purpose', { only: ['write file:src/**'] })
    await hook({
      hook_event_name: 'PostToolUse',
      tool_name: 'Agent',
      tool_use_id,
      tool_response: { status: 'spawned' },
    })
    const agent = await start('a', 'general-purpose')
    expect([await writes(agent, 'docs/a'), await call(agent, 'Workflow', {})]).toEqual([
      'denied_by_rule',
      'not_granted',
    ])
  })
})

test('a deny on a type of agent holds in any case, and `requires` holds for a built-in tool', async () => {
  const lead = { allow: ['execute agents:*', 'read file:**'], deny: ['execute agents:coder'] }
  const { call, reads } = project({
    policy: { main: 'lead', roles: { lead }, tools: { Read: { requires: ['capability:x'] } } },
  })
  expect(await call(MAIN, 'Agent', { subagent_type: 'Coder', prompt: '' })).toBe('denied_by_rule')
  expect(await reads(MAIN, 'a')).toBe('not_granted')
})

test('a type is spawned in any case, with its own role, and a file is still allowed only as it is spelled', async () => {
  const roles = {
    lead: { allow: ['read file:src/**'], delegates: ['scout'] },
    scout: { match: ['Explore', 'Sec-*'], allow: ['read file:docs/**'] },
    admin: { match: 'sec-admin' },
  }
  const { call, spawn, reads } = project({ policy: { main: 'lead', roles } })
  const spawning = (subagent_type) => call(MAIN, 'Agent', { subagent_type, prompt: '' })
  expect(await reads(await spawn(MAIN, 'a1', 'explore'), 'docs/a.md')).toBe('allowed')
  expect([await spawning('sec-scan'), await spawning('Sec-Admin')]).toEqual(['allowed', 'not_granted'])
  expect(await spawning('ſec-scan')).toBe('not_granted')
  expect(await reads(MAIN, 'SRC/a.ts')).toBe('not_granted')
})

test('names from two superiors do not add up in a child either', async () => {
  const { workspace } = project()
  for (const [from, claim] of [
    ['x', 'scope:admin'],
    ['y', 'capability:swarm_create'],
  ]) {
    await mint(workspace, from, { role: 'coordinator' })
    await grantClaims(workspace, { agent: 'p', from, claims: [claim] })
  }
  await mint(workspace, 'c', { from: 'p', role: 'coordinator' })
  expect(await ask(workspace, { agent: 'c', tool: 'swarm_init' })).toBe('not_granted')
})

describe('a revoked claim holds', () => {
  test('through a linked folder, and after the project moves', async () => {
    const { workspace, options, base, root, write, link } = project()
    write('site/content/a.md')
    link('docs', 'site/content')
    await mint(workspace, 'a', { role: 'coder' })
    await revokeClaims(workspace, 'a', ['write file:docs/**'])
    const question = { agent: 'a', action: 'write', resource: 'file:site/content/a.md' }
    expect(await ask(workspace, question)).toBe('revoked')
    fs.renameSync(root, path.join(base, 'moved'))
    const moved = initWorkspace({ ...options, workspace: path.join(base, 'moved') }).workspace
    expect(await ask(moved, question)).toBe('revoked')
    moved.close()
  })

  test('when it is a role, taken while the session was over', async () => {
    const { workspace, spawn, writes, hook } = project()
    const coder = await spawn(MAIN, 'a', 'coder')
    await writes(coder, 'a')
    await hook({ hook_event_name: 'SessionEnd' })
    await revokeClaims(workspace, 'a', ['role:coder'])
    await hook({ hook_event_name: 'SessionStart' })
    expect(await writes(coder, 'a')).toBe('revoked')
  })

  test('in a pause, also where a deny is reported first', async () => {
    const { workspace, spawn, writes, reads } = project()
    const coder = await spawn(MAIN, 'a', 'coder')
    await revokeClaims(workspace, 'a', ['scope:write'])
    pause(workspace, 60)
    expect([await writes(coder, '.env'), await reads(coder, '.env')]).toEqual(['denied_by_rule', 'allowed'])
  })
})

test('a question about a session starts none, and "main" is never a guess', async () => {
  const { workspace, spawn, reads } = project()
  await spawn(MAIN, 'a', 'reviewer')
  const request = { tool_name: 'Write', tool_input: { file_path: 'a' } }
  expect(await ask(workspace, { ...request, session_id: 'sample' })).toBe('allowed')
  expect(await ask(workspace, { ...request, session_id: 's1', agent: 'a' })).toBe('not_granted')
  expect((await holdersOf(workspace, 'main'))[0].agent).toBe('s1')
  await reads({ session_id: 's2' }, 'a')
  expect(() => revoke(workspace, { agent: 'main' })).toThrow('"main" could be any of s1, s2')
})

test('a deny holds in a worktree when the workspace is a folder of the repository', async () => {
  const lead = { allow: ['read file:/**', 'write file:src/**'], deny: ['read file:secrets/**'] }
  const { base, env, reads, writes } = project({ policy: { main: 'lead', roles: { lead } } })
  const git = (line) =>
    execFileSync('git', `-c user.name=t -c user.email=t@example.com ${line}`.split(' '), {
      cwd: base,
      env,
      stdio: 'pipe',
    })
  for (const line of ['init', 'commit --allow-empty -m first', 'worktree add .claude/worktrees/w']) git(line)
  const cwd = path.join(base, '.claude/worktrees/w/shop')
  expect([await reads({ cwd }, 'secrets/k'), await writes({ cwd }, 'src/a')]).toEqual(['denied_by_rule', 'allowed'])
})

test('a later deny binds a credential that was exported before it', async () => {
  const { workspace } = project()
  await mint(workspace, 'a', { role: 'coder' })
  const [{ credential }] = await holdersOf(workspace, 'a')
  await mint(workspace, 'a', { deny: [parseRule('write file:docs/**')] })
  const writing = async (file_path) =>
    (await decide(workspace, { caller: { proof: credential }, env: {}, tool: 'Write', input: { file_path } })).code
  expect([await writing('docs/a'), await writing('src/a')]).toEqual(['denied_by_rule', 'allowed'])
})

test('a call that is put to the person spends from the budget, and a spent budget takes no new token', async () => {
  const { workspace, spawn, hook } = project()
  const coder = await spawn(MAIN, 'a', 'coder', { max_uses: 1 })
  const doubtful = async () =>
    (await hook({ ...coder, tool_name: 'Bash', tool_input: { command: 'eval "$X"' } }, { autoDeny: false })).code
  expect([await doubtful(), await doubtful()]).toEqual(['ask', 'budget_spent'])
  await expect(mint(workspace, 'a', { maxUses: 5 })).rejects.toThrow(/has spent its budget/)
})

test.each([
  ['cmd:npm test', 'allowed'],
  ['cmd:capchain pause 1h', 'protected'],
  ['cmd:ls; env claude', 'denied_by_rule'],
])('a check of %s is %s, as the hook would say', async (resource, code) => {
  const { workspace } = project()
  await mint(workspace, 'a', { role: 'coder' })
  expect(await ask(workspace, { agent: 'a', action: 'execute', resource })).toBe(code)
})

test('a misspelt kind, and a context that contradicts the parent, are refused when given', async () => {
  const { workspace, spawn } = project()
  await expect(mint(workspace, 'a', { deny: [parseRule('write fiel:src/**')] })).rejects.toThrow(
    /"fiel:" is not a kind/,
  )
  const parent = await spawn(MAIN, 'p', 'coder', { context: { swarm: '1' } })
  await expect(spawn(parent, 'c', 'coder', { context: { swarm: '2' } })).rejects.toThrow(/bad_task_block/)
})

test('an agent that was bound by a guess gets its task once the host names its spawn', async () => {
  const { requestSpawn, start, reads, workspace } = project()
  const toolUseId = await requestSpawn(MAIN, 'worker', { task: 'T1' })
  await requestSpawn(MAIN, 'worker', { task: 'T2' })
  await reads(await start('a', 'worker'), 'a')
  await reads(await start('a', 'worker', { toolUseId }), 'a')
  expect(await ask(workspace, { agent: 'a', action: 'write', resource: 'tasks:T1' })).toBe('allowed')
})

test('git cannot sweep away the hook, nor a policy that is not committed yet', async () => {
  const { root, env, write, call } = project()
  const git = (...args) => execFileSync('git', args, { cwd: root, env, stdio: 'pipe' })
  write('.gitignore', '.claude/settings.local.json\n')
  write('.claude/settings.local.json', '{}')
  git('init')
  git('add', '.gitignore')
  const lines = ['git stash', 'git stash -u', 'git clean -fd', 'git stash push --all', 'git clean -fdx']
  const codes = () => Promise.all(lines.map((command) => call(MAIN, 'Bash', { command })))
  expect(await codes()).toEqual(['allowed', 'protected', 'protected', 'protected', 'protected'])
  git('add', '.capchain')
  expect(await codes()).toEqual(['allowed', 'allowed', 'allowed', 'protected', 'protected'])
})

test('naming a task in a request does not make it the assigned one', async () => {
  const requests = { rules: [{ claims: ['capability:own'] }] }
  const { worker, uses } = await team({ capabilities: { own: ['write tasks:assigned'] }, requests })
  const lease = await worker.request({ claims: ['capability:own'], task: 'T-9' })
  expect(await uses(lease, 'write', 'tasks:T-9')).toBe('not_granted')
})

test.each([
  [[], 'not_granted'],
  [['read file:docs/**'], 'not_granted'],
  [['read file:src/**'], 'allowed'],
])(
  "a search meets an allow's exception unless a further rule, such as %j, gives the whole tree",
  async (further, code) => {
    const allow = [{ rule: 'read file:**', except: ['file:**/*.key'] }, ...further]
    const { write, call } = project({ policy: { main: 'lead', roles: { lead: { allow } } } })
    write('src/deep/a.key')
    expect(await call(MAIN, 'Grep', { pattern: 'x', path: 'src' })).toBe(code)
  },
)

test("at a verifier elsewhere, renewal refills no budget, and naming another's account drains none", async () => {
  const { workspace, write } = project()
  await mint(workspace, 'a', { allow: [parseRule('read memory:*')], maxUses: 2 })
  await mint(workspace, 'b', { allow: [parseRule('read memory:*')] })
  const verifier = new Verifier({
    trust: workspace.trust(),
    revocations: new RevocationSet(),
    ledger: new MemoryLedger(),
  })
  const use = ({ credential }) => verifier.check(credential, { scope: 'read', resource: 'memory:x' }).code
  const [[first], [rival]] = [await holdersOf(workspace, 'a'), await holdersOf(workspace, 'b')]
  const key = generateKey()
  const draft = draftLink(rival.chain, rival.signer.publicKey, { ...first.chain.leaf, holder: key.publicKey })
  const thief = new Holder(draft.seal(rival.signer.sign(draft.toBeSigned)), key)
  expect([thief, thief, first].map(use)).toEqual(['allowed', 'allowed', 'allowed'])
  write('.capchain/policies/other.yaml', 'role: other\nclaims: [scope:read]\n')
  const [renewed] = await holdersOf(workspace, 'a')
  expect(renewed.id).not.toBe(first.id)
  expect([renewed, renewed].map(use)).toEqual(['allowed', 'budget_spent'])
})
