import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { searchAudit } from '../../store/audit-search.js'
import { revoke } from '../revocation/revoke.js'

const policy = {
  main: 'lead',
  deny: ['read file:.env'],
  roles: {
    lead: { allow: ['read file:**'], delegates: ['coder'] },
    coder: { allow: ['read,write file:**', 'execute cmd:*'], deny: ['read file:keys/**'], delegates: ['coder'] },
  },
}

const latest = ({ workspace }) => searchAudit(workspace.store.db, {}, 1)[0]

test.each([
  ['revoked', {}, (p) => revoke(p.workspace, { agent: 'mid' })],
  ['expired', { ttl: '1m' }, (p) => p.advance(61)],
  ['budget_spent', { max_uses: 2 }, () => {}],
])('an entry for %s names the link above that ended', async (code, block, end) => {
  const p = project({ policy })
  const leaf = await p.spawn(await p.spawn({}, 'mid', 'coder', block), 'leaf', 'coder')
  expect(await p.reads(leaf, 'a')).toBe('allowed')
  end(p)
  expect(await p.reads(leaf, 'a')).toBe(code)
  const { chain, link, reason } = latest(p)
  expect(chain.find(({ id }) => id === link).agent).toBe('mid')
  expect(reason).toContain('mid')
})

test('an entry says where a deny was made', async () => {
  const p = project({ policy })
  const coder = await p.spawn({}, 'c1', 'coder', { deny: ['read file:docs/**'] })
  for (const [file, deniedBy] of Object.entries({ '.env': 'policy', 'keys/a': 'role', 'docs/a': 'task' })) {
    await p.reads(coder, file)
    expect(latest(p)).toMatchObject({ deniedBy, suggestion: expect.stringContaining('Do the task without this') })
  }
})

test.each([
  ['git status; git reset --hard; git log', 'execute cmd:git reset'],
  ['cat a.txt | sort > b.txt; ls', 'write file:b.txt'],
  ['ls; python3 codemod.py; git diff', 'execute cmd:python3'],
])('%s is summed up by its gravest access', async (command, gravest) => {
  const p = project({ policy })
  expect(await p.call(await p.spawn({}, 'c1', 'coder'), 'Bash', { command })).toBe('allowed')
  expect(`${latest(p).action} ${latest(p).resource}`).toContain(gravest)
})
