// Usage: node scripts/bench/run.mjs [--rounds N] [--json] [WORD...]    (only the rows whose name holds a WORD)
//
// Each file in rows/ exports `rows`, a list of:
//   name, unit
//   contenders   { capchain, ...peers }: each is an async function that proves that its subject allows and refuses
//                correctly, and returns a function that takes one sample (see sample.mjs). Lower is better.
//   goals        [{ peer, faster: 2 }, { peer, within: 1.3 }, { atMost: 8192 }]
//   rounds       optional; how many samples to take, unless --rounds says
//   nodeFlags    optional; { contender: [flags] }
// Every contender runs in a process of its own. They take turns, and each one's best sample counts.
import { fork } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { availableParallelism, cpus, loadavg } from 'node:os'
import { parseArgs } from 'node:util'

const DEFAULT_ROUNDS = 40
const { values: options, positionals: words } = parseArgs({
  options: { rounds: { type: 'string' }, json: { type: 'boolean' } },
  allowPositionals: true,
})

function start(file, row, contender) {
  const child = fork(new URL('contender.mjs', import.meta.url), [file.href, row.name, contender], {
    execArgv: ['--no-warnings', ...(row.nodeFlags?.[contender] ?? [])],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  })
  const exited = new Promise((resolve) => child.once('exit', resolve))
  const sample = () =>
    new Promise((resolve, reject) => {
      exited.then(() => reject(new Error(`${contender} failed in "${row.name}"`)))
      child.once('message', resolve).send('sample', () => {})
    })
  const stop = () => {
    if (child.connected) child.disconnect()
    return exited
  }
  return { contender, sample, stop }
}

async function measure(file, row) {
  const running = Object.keys(row.contenders).map((contender) => start(file, row, contender))
  const best = {}
  try {
    for (let round = 0; round < Number(options.rounds ?? row.rounds ?? DEFAULT_ROUNDS); round++) {
      for (const { contender, sample } of running) {
        best[contender] = Math.min(await sample(), best[contender] ?? Number.POSITIVE_INFINITY)
      }
    }
  } finally {
    await Promise.all(running.map(({ stop }) => stop()))
  }
  return { name: row.name, unit: row.unit, best, goals: (row.goals ?? []).map((goal) => judge(goal, best)) }
}

function judge({ peer, faster, within, atMost }, best) {
  if (atMost !== undefined) return { met: best.capchain <= atMost, text: `at most ${atMost}` }
  const ratio = best.capchain / best[peer]
  return faster
    ? { met: 1 / ratio >= faster, text: `${(1 / ratio).toFixed(2)}x faster than ${peer} (goal ${faster}x)` }
    : { met: ratio <= within, text: `${ratio.toFixed(2)}x ${peer} (goal ${within}x or less)` }
}

function print({ name, unit, best, goals }) {
  const figures = Object.entries(best).map(([who, value]) => `${who} ${Number(value.toPrecision(4))}`)
  console.log(`${name} (${unit}): ${figures.join(', ')}`)
  for (const { met, text } of goals) console.log(`  ${met ? 'met   ' : 'MISSED'} ${text}`)
}

if (!options.json) {
  console.log(`Node ${process.version}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0]}\n`)
}
const folder = new URL('rows/', import.meta.url)
let measured = 0
for (const file of readdirSync(folder).map((name) => new URL(name, folder))) {
  for (const row of (await import(file)).rows) {
    if (words.length > 0 && !words.some((word) => row.name.toLowerCase().includes(word.toLowerCase()))) continue
    const result = await measure(file, row)
    if (options.json) console.log(JSON.stringify(result))
    else print(result)
    measured++
  }
}
if (measured === 0) {
  console.error(`No row's name holds ${words.join(' or ')}`)
  process.exitCode = 1
}
