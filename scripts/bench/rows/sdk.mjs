// The SDK's entries in one process, at ten times the usual size beside the usual size.
import { generateKey, Holder, inspect, issue, RevocationSet, Verifier } from '../../../dist/lib/core/index.js'
import {
  exportAudit,
  exportJwt,
  fileTool,
  scanAudit,
  searchAudit,
  verifyStoredAudit,
} from '../../../dist/lib/guard/index.js'
import { IN_STEP, timeCalls } from '../sample.mjs'
import { createWorkspace, openGuard, populate } from '../subjects/workspace.mjs'

const range = (count) => Array.from({ length: count }, (_, index) => index)
const READER = { allow: ['read file:**'] }
let names = 0
const fresh = () => `fresh-${++names}`

/** `build(size)` makes what the entries work on. An entry is `work(subject)`, or `[prepare(subject), work(subject, prepared)]`. */
function rowsOf(what, usual, build, entries) {
  const at = (size, entry) => async () => {
    const subject = await build(size)
    const [prepare, work] = Array.isArray(entry) ? entry : [() => {}, entry]
    const batch = async () => {
      const inputs = []
      while (inputs.length < 5) inputs.push(await prepare(subject))
      return inputs
    }
    return timeCalls(batch, (input) => work(subject, input), { warmUpCalls: 30 })
  }
  return Object.entries(entries).map(([name, entry]) => ({
    name: `SDK: ${name}, ${usual * 10} ${what} beside ${usual}`,
    unit: 'µs',
    contenders: { capchain: at(usual * 10, entry), usual: at(usual, entry) },
    goals: [{ peer: 'usual', within: IN_STEP }],
    rounds: 8,
  }))
}

const rulesOf = (count) => [...range(count - 1).map((index) => `read file:/d${index}/**`), 'read file:/last/**']
const REQUEST = { scope: 'read', resource: 'file:/last/a.ts' }

async function chain(depth, rules) {
  const [root, allow] = [generateKey(), rulesOf(rules)]
  let holder = await issue(root, { agent: 'level-0', allow })
  for (const index of range(depth - 1)) holder = await holder.delegate({ agent: `level-${index + 1}`, allow })
  const verifier = () => new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), audience: 'files' })
  return { holder, allow, verifier, resident: verifier() }
}

const presenting = ({ holder }) => holder.present({ audience: 'files', request: REQUEST })
const LIBRARY = {
  delegate: ({ holder, allow }) => holder.delegate({ agent: 'below', allow }),
  present: presenting,
  'Holder.from': ({ holder }) => Holder.from(holder.credential),
  inspect: ({ holder }) => inspect(holder.token),
  'first check': ({ holder, verifier }) => verifier().check(holder.credential, REQUEST).authorized,
  checkAsync: async ({ resident, holder }) => (await resident.checkAsync(holder.credential, REQUEST)).authorized,
  verify: ({ resident, holder }) => resident.verify(holder.token).authorized,
  'check a presentation': [presenting, ({ resident }, text) => resident.check(text, REQUEST).authorized],
}

async function hierarchy(agents) {
  const guard = openGuard(createWorkspace())
  const boss = await populate(guard, agents)
  const asker = await (await guard.spawn({ agent: 'giver', allow: ['read memory:*'] })).spawn({ agent: 'asker' })
  guard.agent('giver').onRequest(() => true)
  const files = guard.register(fileTool({ base: guard.folder }))
  const user = await (await guard.spawn({ agent: 'user', allow: ['execute tool:files', 'read file:**'] })).holder()
  const runner = await guard.spawn({ agent: 'runner', role: 'coder' })
  return { guard, boss, runner, asker, files, user, worker: guard.agent('worker-0') }
}

async function drain(pieces) {
  let length = 0
  for await (const piece of pieces) length += piece.length
  return length
}

const LISTING = { action: 'list', path: 'src' }
const spawning = ({ boss }) => boss.spawn({ agent: fresh(), task: `task-${names}`, ...READER })
const reading = async ({ worker }) => (await worker.access('read', 'file:src/a.ts')).authorized
const GUARD = {
  spawn: spawning,
  access: reading,
  check: async ({ worker }) => (await worker.check({ tool: 'Bash', input: { command: 'ls' } })).code === 'not_granted',
  holder: ({ worker }) => worker.holder(),
  renew: ({ guard }) => guard.renew('worker-0'),
  'check a credential': async ({ guard, user }) =>
    (await guard.check({ caller: { proof: user.credential }, tool: 'files', input: LISTING })).authorized,
  exec: async ({ runner }) => (await runner.exec(['ls'], { stdio: 'ignore' })).status === 0,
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
  endTask: [
    async (subject) => (await spawning(subject)) && `task-${names}`,
    async ({ boss }, task) => (await boss.endTask(task)).length,
  ],
  delegations: async ({ boss }) => (await boss.delegations()).length,
  pending: ({ guard }) => guard.pending(),
  exportJwt: ({ guard }) => exportJwt(guard.workspace, 'worker-0'),
  searchAudit: ({ guard }) => searchAudit(guard.workspace, { agent: 'worker-0' }).length,
  scanAudit: ({ guard }) => [...scanAudit(guard.workspace, {})].length,
  verifyStoredAudit: ({ guard }) => verifyStoredAudit(guard.workspace).intact,
  exportAudit: ({ guard }) => drain(exportAudit(guard.workspace, {})),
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
  ...rowsOf('superiors', 3, line, { spawn: spawning, access: reading }),
]
