import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sha256Hex } from '../bytes.js'
import { LinkTable } from './link-table.js'

const idOf = (number) => sha256Hex(String(number))

test('it answers as a Set does, through growth', () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 7000 }), fc.nat(), (size, first) => {
      const table = new LinkTable()
      for (let index = 0; index < 2 * size; index++) table.add(idOf(first + (index % size)))
      expect(table.size).toBe(size)
      const held = Array.from({ length: size + 500 }, (_, index) => table.has(idOf(first + index)))
      expect([held.indexOf(false), held.lastIndexOf(true)]).toEqual([size, size - 1])
    }),
    { numRuns: 8 },
  )
})

test('each of the first 32 digits tells ids apart', () => {
  const table = new LinkTable()
  const id = '0'.repeat(64)
  table.add(id)
  for (let at = 0; at < 32; at++) {
    for (const digit of '19af') expect(table.has(id.slice(0, at) + digit + id.slice(at + 1))).toBe(false)
  }
  expect(table.has(id)).toBe(true)
})

test('it makes room by dropping only what has expired', () => {
  const table = new LinkTable()
  table.add(idOf('for ever'))
  for (let time = 1; time <= 20_000; time++) table.add(idOf(time), time + 100, time)
  expect(table.size).toBeLessThan(1000)
  expect(table.has(idOf('for ever'))).toBe(true)
  for (let time = 19_901; time <= 20_000; time++) expect(table.has(idOf(time))).toBe(true)
})
