import assert from 'node:assert/strict'
import { setImmediate } from 'node:timers/promises'
import { parentPort, workerData } from 'node:worker_threads'
import { mutate, seeded } from './mutate.mjs'
import { Progress } from './progress.mjs'

const SLOW_MILLISECONDS = 1000
const KEPT_INPUTS = 200

const { target, inputs, seed, shared } = workerData
const { seeds, words, check } = await import(`./targets/${target}.mjs`)
const [progress, below] = [new Progress(shared), seeded(seed)]

for (const input of seeds) assert.ok(await check(input), `The seed ${JSON.stringify(input)} was not taken`)

/** The clock may have run while other processes did, so a slow input is tried again by CPU time. */
async function timedCheck(input) {
  const start = performance.now()
  const taken = await check(input)
  if (performance.now() - start < SLOW_MILLISECONDS) return taken
  const before = process.cpuUsage()
  await check(input)
  assert.ok(process.cpuUsage(before).user < 1000 * SLOW_MILLISECONDS, 'It takes over a second')
  return taken
}

// Inputs that were taken are mutated further, which reaches deeper than the seeds alone.
const kept = [...seeds]
const finds = new Map()
let taken = 0
for (let count = 0; count < inputs; count++) {
  const input = mutate(below(2) ? seeds : kept, words, below)
  progress.begin(input)
  // Native handles are released only between turns of the event loop.
  if (count % 100 === 0) await setImmediate()
  try {
    if (!(await timedCheck(input))) continue
    taken++
    if (input.length < 1000) kept[kept.length < KEPT_INPUTS ? kept.length : below(KEPT_INPUTS)] = input
  } catch (error) {
    // The shortest input for each place that fails.
    const place = /^ +at .*/m.exec(error.stack)?.[0]
    if (!(finds.get(place)?.input.length <= input.length)) finds.set(place, { input, fault: error.stack.slice(0, 900) })
  }
}
parentPort.postMessage({ tried: inputs, taken, finds: [...finds.values()] })
// Ends only this thread, and lets a target clean up in an 'exit' listener.
process.exit()
