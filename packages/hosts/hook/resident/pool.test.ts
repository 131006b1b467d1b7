import { expect, onTestFinished, test, vi } from 'vitest'
import { Pool } from './pool.js'

// Here a task is the number of milliseconds that it takes, and its reply is the thread's role.
vi.mock('./hook-thread.js', () => ({
  HookThread: class {
    constructor(role) {
      this.run = (task) => new Promise((resolve) => setTimeout(resolve, task, { reply: role, roots: [] }))
    }
  },
}))

test('a spare thread gets calls only while the first is held up', async () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const pool = new Pool(() => {})
  async function threadsFor(tasks) {
    const results = Promise.all(tasks.map((task) => pool.run(task)))
    await vi.advanceTimersByTimeAsync(5000)
    return (await results).map(({ reply }) => reply)
  }
  expect(await threadsFor([2, 2, 2])).toEqual(['first', 'first', 'first'])
  expect(await threadsFor([3000, 2, 2])).toEqual(['first', 'spare', 'spare'])
  expect(await threadsFor([2, 2, 2])).toEqual(['first', 'first', 'first'])
})
