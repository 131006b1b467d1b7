// A process that stays running remembers what it has read. Each change must still hold from its very next call.
import fs from 'node:fs'
import path from 'node:path'
import fc from 'fast-check'
import { afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { project } from '../../../test/support/project.js'
import { grant } from '../agents/grant.js'
import { pause } from '../decide/pause.js'
import { revokeClaims } from '../revocation/claims.js'
import { revoke } from '../revocation/revoke.js'
import { decide } from '../sdk/check.js'
import { Workspace } from './workspace.js'

const policyOf = (rule) => ({ main: 'worker', roles: { worker: { allow: [rule] } } })

function resident() {
  const shop = project({ policy: policyOf('read memory:a') })
  const open = () => {
    const workspace = new Workspace(shop.options)
    onTestFinished(() => workspace.close())
    return workspace
  }
  const codeIn = async (workspace, agent, name = 'a') => {
    const needs = [{ need: 'resource', scope: 'read', resource: `memory:${name}` }]
    return (await decide(workspace, { caller: { agent }, needs })).code
  }
  return { ...shop, open, codeIn, reads: (agent, name) => codeIn(shop.workspace, agent, name) }
}

const mint = (workspace, agent, terms) => grant(workspace, { agent, role: 'worker', isNew: true, ...terms })

afterEach(() => vi.useRealTimers())

test('whoever changes the store, it answers as a process that has just started', async () => {
  const changes = {
    revoke: (workspace, agent) => revoke(workspace, { agent }),
    narrow: (workspace, agent) => revokeClaims(workspace, agent, ['scope:read']),
    widen: (workspace, agent) => grant(workspace, { agent, allow: [{ scopes: 1, kind: 'memory', patterns: ['b'] }] }),
    pause: (workspace) => pause(workspace, 60),
    resume: (workspace) => pause(workspace, 0),
  }
  const step = fc.tuple(fc.constantFrom(...Object.keys(changes)), fc.constantFrom('top', 'below'), fc.boolean())
  const seen = new Set()
  const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 5 }), async (steps) => {
    const { workspace, open, codeIn } = resident()
    const elsewhere = open()
    await mint(workspace, 'top')
    await mint(workspace, 'below', { from: 'top' })
    const answersOf = async (asked) => [
      await codeIn(asked, 'top'),
      await codeIn(asked, 'below'),
      await codeIn(asked, 'below', 'b'),
    ]
    for (const [change, agent, isOwn] of steps) {
      await answersOf(workspace)
      await answersOf(workspace)
      await Promise.resolve()
        .then(() => changes[change](isOwn ? workspace : elsewhere, agent))
        .catch((error) => expect(error.name).toBe('CapchainError'))
      const answers = await answersOf(workspace)
      expect(answers).toEqual(await answersOf(open()))
      for (const code of answers) seen.add(code)
    }
  })
  await fc.assert(property, { numRuns: 25 })
  expect([...seen].sort()).toEqual(['allowed', 'not_granted', 'revoked'])
})

test('what a transaction read and then undid is not remembered', async () => {
  const { workspace, reads } = resident()
  await mint(workspace, 'a')
  const { db, agents } = workspace.store
  const undone = () =>
    db.transaction(() => {
      agents.setState('a', 'revoked')
      expect(agents.get('a').state).toBe('revoked')
      throw new Error('undo')
    })
  expect(() => db.reading(undone)).toThrow('undo')
  expect(await reads('a')).toBe('allowed')
})

test('a folder of policies whose link has come to lead nowhere is refused, and not skipped', async () => {
  const { workspace, reads, write, link } = resident()
  const folder = path.dirname(write('../team/worker.yaml', 'role: worker\ndeny: ["read memory:a"]'))
  link('.capchain/policies', folder)
  await mint(workspace, 'a')
  expect(await reads('a')).toBe('denied_by_rule')
  fs.rmSync(folder, { recursive: true })
  expect(await reads('a')).toBe('invalid_policy')
})

test.each([
  ['an edit of the same length', ({ setPolicy }) => setPolicy(policyOf('read memory:b')), 'not_granted'],
  ['a further file', ({ write }) => write('.capchain/policies/more.yaml', 'deny: ['), 'invalid_policy'],
  ['its removal', ({ root }) => fs.rmSync(path.join(root, '.capchain/policy.yaml')), 'invalid_policy'],
  [
    'an edit that puts the old time back',
    ({ root, setPolicy }) => {
      const { atime, mtime } = fs.statSync(path.join(root, '.capchain/policy.yaml'))
      fs.utimesSync(setPolicy(policyOf('read memory:b')), atime, mtime)
    },
    'not_granted',
  ],
])('a policy that has long been as it is, is not read again until %s', async (_, change, code) => {
  const shop = resident()
  await mint(shop.workspace, 'a')
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 5000 })
  await shop.reads('a')
  const read = vi.spyOn(fs, 'readFileSync')
  expect([await shop.reads('a'), read.mock.calls]).toEqual(['allowed', []])
  read.mockRestore()
  change(shop)
  expect(await shop.reads('a')).toBe(code)
})
