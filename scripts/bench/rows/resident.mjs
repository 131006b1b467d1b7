// The installed hook from start to exit, with its audit entry, as the resident answers it.
import assert from 'node:assert/strict'
import { execFile, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { runNode, timeProcess } from '../sample.mjs'
import { empty } from '../subjects/empty.mjs'
import { installedWorkspace, residentOf } from '../subjects/installed.mjs'
import { allowedPath, chainOf, refusedPath } from '../subjects/workload.mjs'
import {
  BIN,
  CODER,
  createWorkspace,
  FILE_CALL,
  SHELL_CALL,
  succeeded,
  temporaryFolder,
} from '../subjects/workspace.mjs'

const SAFETY_NET = fileURLToPath(
  new URL('../../../node_modules/cc-safety-net/dist/bin/cc-safety-net.js', import.meta.url),
)
const AGENTS = 20
const WARM_UP_CALLS = 200

const bash = (command) => ({ tool_name: 'Bash', tool_input: { command } })
const writing = (root, call, file = 'src/cart/index.ts') => ({ ...CODER, ...call(path.join(root, file)) })

function installed(call) {
  const { root, env, send } = installedWorkspace()
  assert.match(send(writing(root, call, 'src/index.ts')).stderr, /^capchain: denied_by_rule/)
  let calls = 0
  function sample() {
    const fields = { ...writing(root, call), tool_use_id: `timed-${++calls}` }
    const elapsed = timeProcess(() => send(fields))()
    if (fields.tool_name !== 'Bash') return elapsed
    // As the shell prefix would take the ticket, and the host tell of the command's end.
    const tickets = path.join(env.CAPCHAIN_HOME, 'tickets')
    const [ticket] = fs.readdirSync(tickets).filter((name) => !name.startsWith('.'))
    fs.rmSync(path.join(tickets, ticket))
    succeeded(send({ ...fields, hook_event_name: 'PostToolUse', tool_response: {} }))
    return elapsed
  }
  while (calls < WARM_UP_CALLS) sample()
  return sample
}

function safetyNet(call) {
  const { root, env, event } = createWorkspace()
  const send = (fields) => runNode([SAFETY_NET, 'hook', '--coding-cli'], { cwd: root, env, input: event(fields) })
  assert.match(send(bash('git reset --hard')).stdout, /"deny"/)
  assert.equal(succeeded(send(writing(root, call))), '')
  return timeProcess(() => send(writing(root, call)))
}

/** Its fastest start: baseline code only, and only for the functions that run. */
const BISCUIT_FLAGS = ['--no-warnings', '--experimental-wasm-modules', '--liftoff-only', '--wasm-lazy-compilation']

async function biscuit() {
  const subject = await import('../subjects/biscuit.mjs')
  const cwd = temporaryFolder()
  const [root, text] = [subject.publicKey.toString().replace('ed25519/', ''), subject.textOf(await chainOf(subject, 2))]
  fs.writeFileSync(path.join(cwd, 'state.json'), JSON.stringify({ root, text, revoked: [] }))
  const script = fileURLToPath(new URL('../subjects/biscuit-hook.mjs', import.meta.url))
  const writing = (file_path) =>
    runNode([...BISCUIT_FLAGS, script], { cwd, input: JSON.stringify({ tool_input: { file_path } }) })
  assert.equal(writing(refusedPath(2)).status, 2)
  return timeProcess(() => writing(allowedPath(2)))
}

/** The host's shell, the launcher's, and Perl, which compiles the client and asks nobody. */
function floor() {
  const launcher = path.join(temporaryFolder(), 'launcher')
  fs.writeFileSync(launcher, 'exec /usr/bin/perl -c "$1"')
  const words = ['-c', '/bin/sh "$1" "$2" || exit 2', 'sh', launcher, path.join(BIN, '../hook/client.pl')]
  return timeProcess(() => spawnSync('/bin/sh', words, { env: {} }))
}

const callRow = (name, call, within) => ({
  name: `Resident: installed hook, ${name}`,
  unit: 'ms',
  contenders: {
    capchain: () => installed(call),
    empty,
    floor,
    'cc-safety-net': () => safetyNet(call),
    Biscuit: biscuit,
  },
  nodeFlags: { Biscuit: ['--experimental-wasm-modules'] },
  goals: [
    { peer: 'empty', within },
    { peer: 'cc-safety-net', faster: 8 },
    { peer: 'Biscuit', faster: 2 },
  ],
})

/** Each agent makes its calls one after another. Any that is refused, as at a deadline, fails the row. */
function crowd(lineOf, callsEach) {
  const workspace = installedWorkspace()
  const { root, env, event, send, spawn } = workspace
  const inputs = Array.from({ length: AGENTS }, (_, index) => {
    const file = path.join(root, `../call-${index}.json`)
    fs.writeFileSync(file, event({ ...writing(root, FILE_CALL), ...spawn(`agent-${index}`, send) }))
    return file
  })
  const script = Array(callsEach).fill('/bin/sh -c "$1" < "$2"').join(' && ')
  const work = (input) =>
    promisify(execFile)('/bin/sh', ['-c', script, 'sh', lineOf(workspace), input], { cwd: root, env })
  return async () => {
    const start = performance.now()
    await Promise.all(inputs.map(work))
    return (performance.now() - start) / (AGENTS * callsEach)
  }
}

async function memoryAfter(calls) {
  const workspace = installedWorkspace()
  const { root, send } = workspace
  succeeded(send({ ...CODER, ...bash('git status') }))
  const { allows, megabytes } = residentOf(workspace)
  for (let call = 0; call < calls; call++) await allows(writing(root, FILE_CALL, `src/cart/${call}.ts`))
  return megabytes
}

export const rows = [
  callRow('file call', FILE_CALL, 0.25),
  callRow('shell call with its ticket', SHELL_CALL, 0.33),
  {
    name: `Resident: ${AGENTS} agents at once`,
    unit: 'ms a call',
    contenders: {
      capchain: () => crowd(({ line }) => line, 20),
      'one-shot': () => crowd(() => `'${process.execPath}' '${BIN}' hook --workspace . || exit 2`, 2),
    },
    goals: [{ peer: 'one-shot', faster: 5 }],
    rounds: 3,
  },
  {
    name: "Resident's memory after 100,000 calls",
    unit: 'MB',
    contenders: { capchain: () => memoryAfter(100_000), '10,000 calls': () => memoryAfter(10_000) },
    goals: [{ atMost: 100 }, { peer: '10,000 calls', within: 1.1 }],
    rounds: 1,
  },
]
