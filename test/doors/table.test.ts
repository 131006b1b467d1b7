// One table of cases, run through every door. Each change comes after the door was opened and the token issued.
import { describe, expect, test } from 'vitest'
import { parseRule } from '../../packages/core/rules/rule-text.js'
import { grant } from '../../packages/guard/agents/grant.js'
import { pause } from '../../packages/guard/decide/pause.js'
import { revokeClaims } from '../../packages/guard/revocation/claims.js'
import { listHeader, listOf } from '../../packages/guard/revocation/publish.js'
import { follow } from '../../packages/guard/revocation/sync.js'
import { searchAudit } from '../../packages/store/audit-search.js'
import { StoredLog } from '../../packages/store/revocation-log.js'
import { project } from '../support/project.js'
import {
  AGENT,
  browsing,
  calling,
  DOORS,
  doorsFor,
  finishing,
  inProject,
  isList,
  isQuestion,
  isTask,
  loading,
  pageRule,
  remembering,
  world,
} from './doors.js'

/** What a case is about, unless it names its own access: the call A, beside another, B. */
const SUBJECTS = {
  'a tool': { A: 'execute tool:mcp__s__a', B: 'execute tool:mcp__s__b', access: () => calling('a') },
  'a URL': { A: pageRule('a'), B: pageRule('b'), access: (w) => browsing(w, 'a') },
}
const paused = (w) => pause(w.workspace, 600)

async function followUntilStale(w) {
  const { workspace } = project()
  const [log, key] = [new StoredLog(workspace.store), workspace.keyring.signer('publisher')]
  const list = await listOf(log, key, await listHeader(log, w.workspace.now(), 10))
  await follow(w.workspace, { from: w.write('list.txt', list), publisher: key.publicKey })
  w.advance(20)
}

/** A list knows no arguments, so `listed` says that it shows the tool although this call of it is refused. */
const casesOn = ({ A, B }) => ({
  'a grant': { code: 'allowed' },
  'no grant': { policy: { role: { allow: [B] } }, code: 'not_granted' },
  'a deny': { policy: { deny: [A] }, code: 'denied_by_rule' },
  "a task's deny": { block: { deny: [A] }, code: 'denied_by_rule' },
  'a late deny': { change: (w) => w.edit({ deny: [A] }), code: 'denied_by_rule' },
  'a late deny of the role': { change: (w) => w.edit({ role: { deny: [A] } }), code: 'denied_by_rule' },
  'a late deny on memory:own': {
    access: () => remembering(AGENT),
    change: (w) => w.edit({ deny: ['write memory:own'] }),
    code: 'denied_by_rule',
    listed: true,
  },
  "a late deny on memory:own, and another's memory": {
    access: () => remembering('other'),
    change: (w) => w.edit({ deny: ['write memory:own'] }),
    code: 'allowed',
  },
  'a late deny on tasks:assigned': {
    access: () => finishing('T-1'),
    change: (w) => w.edit({ deny: ['write tasks:assigned'] }),
    code: 'denied_by_rule',
    listed: true,
  },
  'a late deny on a file, reached by a symlink': {
    access(w) {
      w.link('alias', w.write('secret'))
      return loading(inProject(w, 'alias'))
    },
    change: (w) => w.edit({ deny: ['read file:secret'] }),
    code: 'denied_by_rule',
    listed: true,
  },
  exclusive: { change: (w) => w.edit({ exclusive: [[A, B]] }), code: 'denied_by_rule' },
  'exclusive, with the other right in another token': {
    policy: { role: { allow: [A, 'execute tool:mcp__s__browse'] } },
    async change(w) {
      await grant(w.workspace, { agent: AGENT, allow: [parseRule(B)] })
      w.edit({ exclusive: [[A, B]] })
    },
    code: 'denied_by_rule',
  },
  'a stale list': { ago: 20, change: followUntilStale, code: 'stale_revocations' },
  'a revoked claim': { change: (w) => revokeClaims(w.workspace, AGENT, [A]), code: 'revoked' },
  'a revoked agent': { change: (w) => w.guard.revoke({ agent: AGENT }), code: 'revoked' },
  'a protected file': { access: (w) => loading(w.workspace.keyring.file), code: 'protected', listed: true },
  'a spent budget': {
    block: { max_uses: 2 },
    change: (w) => Promise.all([0, 1].map(() => w.agent.access('write', 'memory:x'))),
    // The call that started a task has paid for its result.
    code: (door) => (isTask(door) ? 'allowed' : 'budget_spent'),
  },
  'a broken policy': { change: (w) => w.setPolicy('version: ['), code: 'invalid_policy' },
  'a pause': {
    change: (w) => [w.edit({ deny: [A] }), paused(w)],
    code: (door) => (isQuestion(door) ? 'denied_by_rule' : 'allowed'),
  },
  'a pause, and a protected file': {
    access: (w) => loading(w.workspace.keyring.file),
    change: paused,
    code: 'protected',
    listed: true,
  },
  'a pause, and a revoked claim behind a late deny': {
    change: async (w) => [await revokeClaims(w.workspace, AGENT, [A]), w.edit({ deny: [A] }), paused(w)],
    code: 'denied_by_rule',
  },
})

const CASES = Object.entries(SUBJECTS).flatMap(([subject, { access, ...rules }], index) =>
  Object.entries(casesOn(rules))
    .filter(([, own]) => index === 0 || !own.access)
    .map(([name, own]) => [own.access ? name : `${name}, for ${subject}`, { access, ...own }]),
)

describe.each(CASES)('%s', (_, { access, change, code, listed, ...start }) => {
  test('gets one answer at every door', async () => {
    const w = await world(start)
    const asked = access(w)
    const doors = {}
    // A list shows the tool that takes any URL.
    const asking = doorsFor(asked).filter(([door]) => asked.tool !== 'browse' || !isList(door))
    for (const [door, open] of asking) doors[door] = await open(w, asked)
    await change?.(w)
    const [answers, expected] = [{}, {}]
    for (const [door, ask] of Object.entries(doors)) {
      const wanted = typeof code === 'function' ? code(door) : code
      expected[door] = isList(door) ? (listed || wanted === 'allowed' ? 'listed' : 'hidden') : wanted
      answers[door] = await ask()
    }
    expect(answers).toEqual(expected)
  })
})

test("the service's audit entry names the agent and the resource", async () => {
  const w = await world()
  await (await DOORS.service(w, remembering('notes')))()
  expect(searchAudit(w.workspace.store.db, {}, 1)).toMatchObject([
    { decision: 'allow', agent: AGENT, action: 'write', resource: 'memory:notes' },
  ])
})

test('a late deny on memory:own binds a token from another workspace', async () => {
  const [issuer, here] = [await world(), await world()]
  here.guard.workspace.trustAlso(issuer.workspace.trust())
  here.edit({ deny: ['write memory:own'] })
  const ask = (name) => DOORS['SDK by credential']({ ...here, holder: issuer.holder }, remembering(name))()
  expect([await ask(AGENT), await ask('other')]).toEqual(['denied_by_rule', 'allowed'])
})
