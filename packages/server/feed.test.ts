import { expect, test } from 'vitest'
import { generateKey } from '../core/index.js'
import { Feed } from './feed.js'

/** A feed on a store that answers each reading when the test says so. */
function setUp() {
  const clock = { seconds: 1_900_000_000 }
  const answers = []
  const log = { head: () => new Promise((resolve) => answers.push(resolve)) }
  const feed = new Feed(log, generateKey(), 3600, () => clock.seconds * 1000)
  function startReading() {
    const [refreshed, answer] = [feed.refresh(), answers.at(-1)]
    return (head) => {
      answer(head)
      return refreshed
    }
  }
  return { clock, feed, startReading }
}

test.each([
  ['the same entries', { log: 'new', latest: 1 }],
  ['one more entry', { log: 'new', latest: 2 }],
  ['a former log', { log: 'old', latest: 1 }],
])('a slow reading of %s does not replace the list of a later one', async (_, slowHead) => {
  const { clock, feed, startReading } = setUp()
  const finishSlow = startReading()
  clock.seconds += 7200
  await startReading()({ log: 'new', latest: 1 })
  await finishSlow(slowHead)
  expect(feed.current.header).toMatchObject({ log: 'new', issued: clock.seconds })
})

test('readings that overlap, and end in order, each count', async () => {
  const { feed, startReading } = setUp()
  const [finishFirst, finishSecond] = [startReading(), startReading()]
  await finishFirst({ log: 'a', latest: 1 })
  expect(feed.current.header.latest).toBe(1)
  await finishSecond({ log: 'a', latest: 2 })
  expect(feed.current.header.latest).toBe(2)
})
