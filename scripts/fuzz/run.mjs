// Usage: node scripts/fuzz/run.mjs [--inputs N] [--seed N] [TARGET...]    (after npm run build)
//
// Each file in targets/ is one parser, and exports:
//   seeds          good inputs, as strings (bytes as latin1)
//   words          fragments worth splicing in
//   check(input)   may be async. Returns whether the parser took the input; throws on a crash or a wrong answer
// The same seed gives the same inputs. The exit code is 1 if anything was found.
import { readdirSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { Worker } from 'node:worker_threads'
import { Progress } from './progress.mjs'

const HANG_CPU_SECONDS = 20
const { values, positionals } = parseArgs({
  options: { inputs: { type: 'string', default: '1000000' }, seed: { type: 'string', default: '1' } },
  allowPositionals: true,
})

function cpuSeconds() {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1e6
}

/** In a worker, so that an input which hangs or eats memory can be named. */
function fuzz(target) {
  const progress = new Progress()
  const worker = new Worker(new URL('worker.mjs', import.meta.url), {
    workerData: { target, inputs: Number(values.inputs), seed: Number(values.seed), shared: progress.shared },
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  })
  let last = { count: 0, at: cpuSeconds() }
  let watchdog
  return new Promise((resolve) => {
    const fail = (fault) => resolve({ tried: progress.count, taken: 0, finds: [{ fault, input: progress.input }] })
    watchdog = setInterval(() => {
      if (progress.count !== last.count) last = { count: progress.count, at: cpuSeconds() }
      else if (cpuSeconds() - last.at > HANG_CPU_SECONDS) fail(`No answer in ${HANG_CPU_SECONDS} s of CPU time`)
    }, 1000)
    worker
      .once('message', (result) => worker.once('exit', () => resolve(result)))
      .once('error', (error) => fail(error.stack))
  }).finally(() => {
    clearInterval(watchdog)
    return worker.terminate()
  })
}

const all = readdirSync(new URL('targets', import.meta.url)).map((name) => name.replace(/\.mjs$/, ''))
for (const target of positionals.length > 0 ? positionals : all) {
  const start = cpuSeconds()
  const { tried, taken, finds } = await fuzz(target)
  console.log(
    `${target}: ${tried} inputs, ${taken} taken, ${finds.length} finds, ${Math.round(cpuSeconds() - start)} s`,
  )
  for (const { input, fault } of finds) console.log(`  ${JSON.stringify(input)}\n${fault.replace(/^/gm, '    ')}`)
  if (finds.length > 0) process.exitCode = 1
}
