import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DAY, HORIZON_LAG, moveHorizon } from './horizon.js'

const NOW = 1_900_000_000
const after = (readings, earliest = NOW) =>
  readings.reduce((last, now) => moveHorizon(last, now, earliest), undefined).time
const daily = (days) => Array.from({ length: days }, (_, day) => NOW + day * DAY)

test('no three wrong readings in a row take it past the true time, however often that happens', () => {
  const wrong = fc.array(fc.integer({ min: 0, max: 2 ** 32 }), { maxLength: 3 })
  fc.assert(
    fc.property(fc.array(wrong), wrong, (earlier, latest) => {
      expect(after([...earlier.flatMap((readings) => [...readings, NOW]), NOW, ...latest])).toBeLessThan(NOW)
    }),
  )
})

test('it keeps up with a clock that is read on working days', () => {
  const readings = daily(362).filter((_, day) => day % 7 < 5)
  expect(after(readings)).toBe(readings.at(-1) - HORIZON_LAG)
})

test('it catches up again after a reading in 1970', () => {
  expect(after([NOW, 0, ...daily(400)])).toBe(NOW + 399 * DAY - HORIZON_LAG)
})
