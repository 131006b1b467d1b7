import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'

/** What ten times the input may cost: ten times as much, and a fifth more for the processor's caches. */
export const IN_STEP = 12

/**
 * Samples work done in this process, in µs a call. `prepare()` gives one batch's inputs and is not timed.
 * `work(input)` must return, or resolve to, something truthy, so a refusal is never timed as an allow.
 * Work that waits for the disk is timed `byWallClock`.
 */
export async function timeCalls(prepare, work, { warmUpCalls = 3000, byWallClock = false } = {}) {
  async function batch() {
    const inputs = await prepare()
    const [cpuBefore, start] = [process.cpuUsage(), performance.now()]
    for (const input of inputs) {
      const result = work(input)
      assert.ok(result instanceof Promise ? await result : result)
    }
    const [wall, { user, system }] = [(performance.now() - start) * 1000, process.cpuUsage(cpuBefore)]
    // Other processes inflate the wall clock, and the engine's helper threads inflate the CPU time.
    return { calls: inputs.length, each: (byWallClock ? wall : Math.min(wall, user + system)) / inputs.length }
  }
  for (let calls = 0; calls < warmUpCalls; ) calls += (await batch()).calls
  return async () => (await batch()).each
}

/** Runs Node with only the given environment: NODE_EXTRA_CA_CERTS, for one, would add 30 ms to every start. */
export const runNode = (args, options) =>
  spawnSync(process.execPath, args, { env: {}, encoding: 'utf8', maxBuffer: 2 ** 28, ...options })

/** Samples a whole process, in ms. `run()` starts it and waits; it must exit 0. */
export const timeProcess = (run) => () => {
  const start = performance.now()
  const { status, stderr } = run()
  const elapsed = performance.now() - start
  assert.equal(status, 0, stderr)
  return elapsed
}
