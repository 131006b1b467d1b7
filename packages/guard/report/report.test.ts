import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { fill } from '../../../test/support/audit.js'
import { gitIn } from '../../../test/support/installing.js'
import { project } from '../../../test/support/project.js'
import { searchAudit } from '../../store/audit-search.js'
import { tidyAudit } from '../audit/archive.js'
import { approveRequest, listRequests } from '../requests/approvals.js'
import { MOST_NAMES } from './changed-files.js'
import { report } from './report.js'

const coder = [
  'read file:**',
  'write file:src/**',
  'write file:docs/**',
  'execute cmd:*',
  'read url:https://*.example.org',
]
const policy = {
  main: 'lead',
  roles: { lead: { allow: ['read file:**'], delegates: ['coder'] }, coder: { allow: coder } },
  requests: { rules: [{ allow: ['write file:out/**'], approval: true }, { allow: ['write file:notes/**'] }] },
}
const [CART, SEARCH] = ['a2e428576ba8c24da', 'a2e42857ffa8c24db']

async function spawn(p, id, description, block) {
  const prompt = block ? `\`\`\`capchain\n${JSON.stringify(block)}\n\`\`\`` : 'Work.'
  await p.hook({ tool_name: 'Agent', tool_use_id: id, tool_input: { subagent_type: 'coder', description, prompt } })
  return p.start(id, 'coder', { toolUseId: id })
}

/** Tells the hook of a command's start, and returns the function that tells of its end. */
async function start(p, who, more, cwd = p.root) {
  const event = {
    ...who,
    cwd,
    tool_name: 'Bash',
    tool_use_id: crypto.randomUUID(),
    tool_input: { command: 'python3 codemod.py', ...more },
  }
  expect((await p.hook(event)).code).toBe('allowed')
  return () => p.hook({ ...event, hook_event_name: 'PostToolUse' })
}

/** As a program would. The pauses are for the disk's clock, which is coarser than ours. */
const program = (p, script) => execFileSync('sh', ['-c', `sleep 0.03; ${script}; sleep 0.03`], { cwd: p.root })

const agentsOf = async (p, subject) => (await report(p.workspace, subject)).agents[0].children

test('it tells what each agent did, by a name whose short id commands accept', async () => {
  const p = project({ policy })
  const cart = await spawn(p, CART, 'Fix the\ncart total, TOKEN=hunter2', {
    task: 'cart',
    only: ['write file:src/**', 'write file:notes/**', 'write file:out/**'],
  })
  const search = await spawn(p, SEARCH, 'Speed up search')
  for (const who of [cart, search]) await p.writes(who, 'src/shared.ts')
  await p.call(cart, 'Bash', { command: 'git status; git reset --hard; git log' })
  await p.call(search, 'Bash', { command: 'git status; git push; git log' })
  await p.call(cart, 'WebFetch', { url: 'https://docs.example.org/a' })
  const refusal = await p.hook({ ...search, tool_name: 'Write', tool_input: { file_path: 'README.md' } })
  expect(refusal.stderr).toContain('coder "Speed up search" (a2e42857f) is not granted')
  await p.writes(search, 'README.md')
  await p.writes(cart, 'notes/a.md')
  await p.writes(cart, 'out/a.md')
  await approveRequest(p.workspace, (await listRequests(p.workspace))[0].terms.id)
  await p.writes(cart, 'out/a.md')
  await p.hook({ session_id: 'idle', hook_event_name: 'SessionStart' })

  const found = await report(p.workspace)
  expect(found).toMatchObject({ title: 'Session s1', sharedFiles: [{ file: 'src/shared.ts', agents: [CART, SEARCH] }] })
  expect(found.agents[0].children).toMatchObject([
    {
      label: 'coder "Fix the cart total, TOKEN=***" (a2e42857)',
      task: 'cart',
      files: ['notes/a.md', 'out/a.md', 'src/shared.ts'],
      hosts: ['docs.example.org'],
      approvals: [{ outcome: 'granted' }, { outcome: 'approved' }],
    },
    {
      calls: 4,
      commands: ['git status', 'git push', 'git log'].map((command) => ({ command, count: 1 })),
      refusals: [{ code: 'not_granted', what: 'write file:README.md', count: 2 }],
      unusedRights: expect.arrayContaining(['write file:docs/**', 'read url:https://*.example.org']),
    },
  ])
  expect(found.agents[0].children[0].unusedRights).not.toContain('write file:docs/**')
  expect(found.agents[0].children[1].unusedRights).not.toContain('write file:src/**')
  expect(searchAudit(p.workspace.store.db, { agent: SEARCH, pattern: 'Bash' })).toMatchObject([
    { resource: 'cmd:git push' },
  ])
  for (const [subject, id] of [
    [{ agent: 'a2e42857' }, CART],
    [{ agent: 'a2e42857f' }, SEARCH],
    [{ task: 'cart' }, CART],
    [{ session: CART }, 's1'],
  ]) {
    expect((await report(p.workspace, subject)).agents).toMatchObject([{ id }])
  }
  await expect(report(p.workspace, { task: 'none' })).rejects.toThrow('There is no task none')
})

test('files that a program wrote, moved or removed count, and ignored folders do not', async () => {
  const p = project({ policy })
  gitIn(p)('init', '-q')
  for (const file of ['src/a.ts', 'src/b.ts', 'src/c.ts', 'src/same.ts', 'build/x']) p.write(file)
  p.write('.gitignore', 'build/\n')
  const who = await spawn(p, CART, 'Codemod')
  const end = await start(p, who)
  program(p, 'echo secret > src/a.ts; touch -d 2001-01-01 src/a.ts; mv src/b.ts src/d.ts; rm src/c.ts; date > build/x')
  await end()
  program(p, 'date > src/by-hand.ts')
  const files = ['src/a.ts', 'src/b.ts', 'src/c.ts', 'src/d.ts']
  expect(await report(p.workspace, { agent: CART })).toMatchObject({
    agents: [{ files, uncertainFiles: [] }],
    caveats: [],
  })
  expect(JSON.stringify(searchAudit(p.workspace.store.db))).not.toContain('secret')
})

test('a change while another agent was at work is not put down to one of them', async () => {
  const p = project({ policy })
  const [cart, search] = [await spawn(p, CART, 'Cart'), await spawn(p, SEARCH, 'Search')]
  const endCart = await start(p, cart)
  await p.writes(search, 'src/edited.ts')
  program(p, 'mkdir src; date > src/alone.ts; date > src/edited.ts')
  const endSearch = await start(p, search)
  program(p, 'date > src/either.ts')
  await endCart()
  program(p, 'date > src/after.ts')
  await endSearch()
  expect(await agentsOf(p)).toMatchObject([
    {
      files: ['src/alone.ts'],
      uncertainFiles: ['src/edited.ts', 'src/either.ts'].map((file) => ({ file, others: [SEARCH] })),
    },
    { files: ['src/after.ts', 'src/edited.ts'], uncertainFiles: [{ file: 'src/either.ts', others: [CART] }] },
  ])
  expect((await report(p.workspace)).sharedFiles).toEqual([])
})

test('a command in the background counts until its agent stops, and one in a worktree counts there', async () => {
  const p = project({ policy })
  const git = gitIn(p)
  git('init', '-q')
  git('commit', '-qm', 'Start', '--allow-empty')
  git('worktree', 'add', '-q', 'copy')
  const [cart, search] = [await spawn(p, CART, 'Cart'), await spawn(p, SEARCH, 'Search')]
  await (await start(p, cart, { run_in_background: true }))()
  const end = await start(p, search, {}, path.join(p.root, 'copy'))
  program(p, 'date > late.txt; date > copy/own.txt')
  await end()
  await p.hook({ ...cart, hook_event_name: 'SubagentStop' })
  expect(await agentsOf(p)).toMatchObject([
    { files: [], uncertainFiles: [{ file: 'late.txt', others: [] }] },
    { files: ['own.txt'], uncertainFiles: [] },
  ])
})

test('it says what it could not see', async () => {
  const p = project({ policy })
  const who = await spawn(p, CART, 'Cart')
  const caveats = async () => (await report(p.workspace)).caveats.join('\n')
  fs.mkdirSync(path.join(p.root, 'many'))
  for (let index = 0; index < MOST_NAMES; index++) fs.writeFileSync(path.join(p.root, `many/${index}`), '')
  const end = await start(p, who)
  expect(await caveats()).toContain('No host told of the end of a command')
  await end()
  expect(await caveats()).toMatch(/^Only the 10000 names[^\n]*$/)

  fill(p.workspace, 600, () => ({ agent: CART }))
  p.advance(40 * 86_400)
  await tidyAudit(p.workspace, await p.workspace.policy())
  expect((await agentsOf(p))[0].calls).toBe(601)
  fs.rmSync(path.join(path.dirname(p.workspace.store.db.file), 'audit'), { recursive: true })
  expect(await caveats()).toMatch(/The archives up to entry \d+ are gone/)
})
