// The SDK's entries in one process, at ten times the usual size beside the usual size.
import fs from 'node:fs'
import path from 'node:path'
import {
  generateKey,
  Holder,
  inspect,
  issue,
  RevocationSet,
  signRevocation,
  Verifier,
} from '../../../dist/lib/core/index.js'
import {
  exportAudit,
  exportJwt,
  fileTool,
  renewing,
  rotateKey,
  scanAudit,
  searchAudit,
  signApproval,
  sqliteTool,
  verifyStoredAudit,
} from '../../../dist/lib/guard/index.js'
import { follow } from '../../../dist/lib/guard/revocations.js'
import { bareTable } from '../subjects/bare-table.mjs'
import { fresh, range, rowsOf } from '../subjects/entries.mjs'
import { signIn } from '../subjects/people.mjs'
import { serve } from '../subjects/service.mjs'
import { createWorkspace, openGuard, populate, temporaryGuard } from '../subjects/workspace.mjs'

const READER = { allow: ['read file:**'] }

const rulesOf = (count) => [...range(count - 1).map((index) => `read file:/d${index}/**`), 'read file:/last/**']
const REQUEST = { scope: 'read', resource: 'file:/last/a.ts' }

async function chain(depth, rules) {
  const [root, allow] = [generateKey(), rulesOf(rules)]
  let holder = await issue(root, { agent: 'level-0', allow })
  for (const index of range(depth - 1)) holder = await holder.delegate({ agent: `level-${index + 1}`, allow })
  const verifier = () => new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), audience: 'files' })
  return { root, holder, allow, verifier, resident: verifier() }
}

const presenting = ({ holder }) => holder.present({ audience: 'files', request: REQUEST })
const LIBRARY = {
  delegate: ({ holder, allow }) => holder.delegate({ agent: 'below', allow }),
  issue: ({ root, allow }) => issue(root, { agent: 'top', allow }),
  signRevocation: ({ root, holder }) => signRevocation(root, { token: holder.token }),
  present: presenting,
  'Holder.from': ({ holder }) => Holder.from(holder.credential),
  inspect: ({ holder }) => inspect(holder.token),
  'first check': ({ holder, verifier }) => verifier().check(holder.credential, REQUEST).authorized,
  checkAsync: async ({ resident, holder }) => (await resident.checkAsync(holder.credential, REQUEST)).authorized,
  verify: ({ resident, holder }) => resident.verify(holder.token).authorized,
  'check a presentation': [presenting, ({ resident }, text) => resident.check(text, REQUEST).authorized],
}

async function hierarchy(agents) {
  const folders = createWorkspace()
  const guard = openGuard(folders)
  const boss = await populate(guard, agents)
  const asker = await (await guard.spawn({ agent: 'giver', allow: ['read memory:*'] })).spawn({ agent: 'asker' })
  guard.agent('giver').onRequest(() => true)
  const files = guard.register(fileTool({ base: guard.folder }))
  const user = await (await guard.spawn({ agent: 'user', allow: ['execute tool:files', 'read file:**'] })).holder()
  const runner = await guard.spawn({ agent: 'runner', role: 'coder' })
  return { folders, guard, boss, runner, asker, files, user, worker: guard.agent('worker-0') }
}

async function drain(pieces) {
  let length = 0
  for await (const piece of pieces) length += piece.length
  return length
}

const LISTING = { action: 'list', path: 'src' }
const spawning = ({ boss }, agent = fresh()) => boss.spawn({ agent, task: agent, ...READER })
const tokenOfNew = async (subject) => (await spawning(subject)).holder()
const reading = async ({ worker }) => (await worker.access('read', 'file:src/a.ts')).authorized
const signingIn = ({ guard }) => signIn(guard.folder, fresh())
const exchanging = ({ guard }, { idToken }) => guard.exchange(idToken)
const GUARD = {
  'new Guard': ({ folders }) => !openGuard(folders).close(),
  spawn: spawning,
  access: reading,
  check: async ({ worker }) => (await worker.check({ tool: 'Bash', input: { command: 'ls' } })).code === 'not_granted',
  holder: ({ worker }) => worker.holder(),
  renew: ({ guard }) => guard.renew('worker-0'),
  async renewing({ guard, user }) {
    // The first reading makes the renewal due.
    const readings = [user.expires.getTime()]
    let answer
    await renewing(user, (message) => (answer = guard.answer(message)), { clock: () => readings.pop() ?? Date.now() })()
    return (await answer).token
  },
  join: [
    ({ user }) => user.delegate({ agent: fresh(), allow: ['execute tool:files'] }),
    ({ guard }, holder) => guard.join(holder, (message) => guard.answer(message)),
  ],
  'check a credential': async ({ guard, user }) =>
    (await guard.check({ caller: { proof: user.credential }, tool: 'files', input: LISTING })).authorized,
  exec: async ({ runner }) => (await (await runner.exec(['ls'], { stdio: 'ignore' })).status) === 0,
  tools: ({ worker }) => worker.tools(),
  'request and release': async ({ asker }) => {
    const lease = await asker.request({ allow: [`read memory:${fresh()}`] })
    await lease.release()
    return lease
  },
  'call a tool': [
    ({ user }) => user.present({ audience: 'files', request: { tool: 'files', input: LISTING } }),
    ({ files }, presentation) => files.call(presentation, LISTING),
  ],
  revoke: [spawning, ({ guard }, { id }) => guard.revoke({ agent: id })],
  exchange: [signingIn, exchanging],
  'revoke a person': [
    (subject) => signingIn(subject).then(async (signed) => (await exchanging(subject, signed)) && signed),
    ({ guard }, { person }) => guard.revoke({ person }).cutOff.length,
  ],
  'revoke a key': [tokenOfNew, ({ guard }, { chain }) => guard.revoke({ key: chain.leaf.holder }).cutOff.length],
  'revoke a delegation': [tokenOfNew, ({ boss }, { id }) => boss.revoke(id)],
  'answer a revocation': [
    async (subject) =>
      signRevocation((await subject.boss.holder()).signer, { token: (await tokenOfNew(subject)).token }),
    async ({ guard }, statement) => (await guard.answer(statement)).authorized,
  ],
  endTask: [spawning, async ({ boss }, { id }) => (await boss.endTask(id)).length],
  delegations: async ({ boss }) => (await boss.delegations()).length,
  pending: ({ guard }) => guard.pending(),
  rotateKey: ({ guard }) => rotateKey(guard.workspace, 'jwt'),
  exportJwt: ({ guard }) => exportJwt(guard.workspace, 'worker-0'),
  searchAudit: ({ guard }) => searchAudit(guard.workspace, { agent: 'worker-0' }).length,
  scanAudit: ({ guard }) => [...scanAudit(guard.workspace, {})].length,
  verifyStoredAudit: ({ guard }) => verifyStoredAudit(guard.workspace).intact,
  exportAudit: ({ guard }) => drain(exportAudit(guard.workspace, {})),
}

async function following(agents) {
  const subject = await hierarchy(agents)
  const { workspace } = subject.guard
  const service = await serve({ publicKey: workspace.rootKey() })
  workspace.trustAlso([{ key: service.publisher, purpose: 'publisher' }])
  await follow(workspace, { from: service.url })
  return subject
}

const DELIVERY = {
  'revoke and deliver': [
    spawning,
    async ({ guard }, { id }) => (await guard.deliver(guard.revoke({ agent: id }))).state === 'delivered',
  ],
}

/** Each agent has a request that waits, and every other one has its first approval of two. */
async function queue(requests) {
  const [first, second] = [generateKey(), generateKey()]
  const rules = [{ allow: ['read memory:*'], approval: true }]
  const trust = [first, second].map(({ publicKey: key }) => ({ key, purpose: 'approver' }))
  const guard = temporaryGuard({ policy: { roles: { main: {} }, requests: { rules, approvals: 2 } }, trust })
  const boss = await guard.spawn({ agent: 'boss', allow: ['read memory:*'] })
  const asking = async (asker) => (await asker.request({ allow: ['read memory:a'] }).catch((error) => error)).code
  const newAsker = () => boss.spawn({ agent: fresh() })
  async function newRequest() {
    await asking(await newAsker())
    return searchAudit(guard.workspace, { decision: 'pending' }, 1)[0].resource.slice('request '.length)
  }
  for (const index of range(requests)) await newRequest().then((id) => index % 2 && guard.approve(id, first))
  return { guard, first, asking, newAsker, newRequest }
}

const waiting = ({ newRequest }) => newRequest()
const APPROVALS = {
  'request that waits': [
    ({ newAsker }) => newAsker(),
    async ({ asking }, asker) => (await asking(asker)) === 'approval_pending',
  ],
  pending: async ({ guard }) => (await guard.pending()).length,
  onPending: ({ guard }) =>
    new Promise((resolve) => {
      const stop = guard.onPending(() => resolve(!stop()))
    }),
  approve: [waiting, ({ guard, first }, id) => guard.approve(id, first)],
  acceptApproval: [
    async ({ guard, first }) => signApproval(first, (await guard.pending()).at(-1).terms),
    ({ guard }, approval) => guard.acceptApproval(approval),
  ],
  deny: [waiting, ({ guard }, id) => guard.deny(id)],
}

/** A table with that many rows, and a file with that many lines. */
async function data(count) {
  const guard = temporaryGuard()
  const file = path.join(guard.folder, 'data.db')
  range(count).map(String).forEach(bareTable(file, 'OFF'))
  fs.writeFileSync(path.join(guard.folder, 'data.txt'), 'a line of text\n'.repeat(count))
  const allow = ['execute tool:*', 'read table:*', 'read file:**']
  const user = await (await guard.spawn({ agent: 'user', allow })).holder()
  return {
    user,
    database: guard.register(sqliteTool({ file })),
    files: guard.register(fileTool({ base: guard.folder })),
  }
}

const callOf = (tool, input) => [
  ({ user }) => user.present({ audience: tool, request: { tool, input } }),
  (subject, presentation) => subject[tool].call(presentation, input),
]
const DATA = {
  sqliteTool: callOf('database', { sql: 'SELECT * FROM records' }),
  fileTool: callOf('files', { action: 'read', path: 'data.txt' }),
}

async function line(depth) {
  let worker = openGuard(createWorkspace())
  for (const index of range(depth)) worker = await worker.spawn({ agent: `level-${index}`, ...READER })
  return { worker, boss: worker }
}

export const rows = [
  ...rowsOf('links', 3, (depth) => chain(depth, 5), LIBRARY),
  ...rowsOf('rules', 40, (rules) => chain(3, rules), LIBRARY),
  ...rowsOf('agents', 100, hierarchy, GUARD),
  ...rowsOf('agents', 100, following, DELIVERY, { byWallClock: true }),
  ...rowsOf('requests', 30, queue, APPROVALS),
  ...rowsOf('rows', 1000, data, DATA),
  ...rowsOf('superiors', 3, line, { spawn: spawning, access: reading }),
]
