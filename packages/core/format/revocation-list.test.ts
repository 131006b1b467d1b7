import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sha256Hex } from '../bytes.js'
import { CapchainError } from '../errors.js'
import { generateKey, issue } from '../index.js'
import { assertCurrent } from './list-cursor.js'
import { advance, signPage, verifyPage } from './revocation-list.js'

const key = generateKey()
const NOW = 1_800_000_000
const log = 'ab'.repeat(16)
const entries = [
  { kind: 'link', target: sha256Hex('a'), expires: NOW + 5 },
  { kind: 'link', target: sha256Hex('b') },
  { kind: 'key', target: generateKey().publicKey },
  { kind: 'claim', target: sha256Hex('c'), claim: 'write file:/src/größe/**', expires: NOW + 9 },
]
const page = { log, after: 0, through: 4, latest: 4, issued: NOW, expires: NOW + 60, entries }
const read = (line) => verifyPage(line, (publisher) => publisher === key.publicKey)
const code = (code) => expect.objectContaining({ code })

test('a page is read as it was written', () => {
  expect(read(signPage(key, page))).toEqual({ ...page, publisher: key.publicKey })
  expect(read(signPage(key, { ...page, entries: [] })).entries).toEqual([])
})

test('no changed page is taken', () => {
  const bytes = Buffer.from(signPage(key, page).split('.')[1], 'base64url')
  fc.assert(
    fc.property(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), (at, mask) => {
      const changed = Buffer.from(bytes)
      changed[at] ^= mask
      expect(() => read(`caplist1.${changed.toString('base64url')}`)).toThrow(CapchainError)
    }),
    { numRuns: 500 },
  )
})

test("nor a stranger's page, nor a link that the publisher signed", async () => {
  expect(() => read(signPage(generateKey(), page))).toThrow(code('untrusted_publisher'))
  const { chain } = await issue(key, { agent: 'a' })
  expect(() => read(`caplist1.${chain.texts[0]}`)).toThrow(code('malformed'))
})

const seen = { log, sequence: 4, issued: NOW, expires: NOW + 60 }
const later = { ...page, after: 4, through: 9, latest: 9, issued: NOW + 10, expires: NOW + 70 }

test.each([
  ['a delta', later, { log, sequence: 9, issued: NOW + 10, expires: NOW + 70 }],
  ['a whole list', { ...later, after: 0 }, { log, sequence: 9, issued: NOW + 10, expires: NOW + 70 }],
  ['part of a delta, which renews nothing', { ...later, through: 6 }, { ...seen, sequence: 6 }],
  ['a page that was read before', { ...later, after: 0, through: 2 }, seen],
  ['the same list from a replica whose clock is behind', { ...page, issued: NOW - 5, expires: NOW + 55 }, seen],
  [
    'a new log from its start',
    { ...later, log: 'cd', after: 0, through: 1, latest: 1 },
    { log: 'cd', sequence: 1, issued: NOW + 10, expires: NOW + 70 },
  ],
])('it advances by %s', (_, next, mark) => {
  expect(advance(seen, next, NOW + 10)).toEqual(mark)
})

test.each([
  ['a lower number', { ...later, after: 0, through: 3, latest: 3 }, 'older_list'],
  ['an earlier edition', { ...page, issued: NOW - 40 }, 'older_list'],
  ['an earlier log', { ...page, log: 'cd', issued: NOW - 1 }, 'older_list'],
  ['a delta after one that was withheld', { ...later, after: 5 }, 'list_gap'],
  ['a delta of another log', { ...later, log: 'cd' }, 'list_gap'],
  ['a list from the future', { ...later, issued: NOW + 41 }, 'not_yet_valid'],
])('it refuses %s', (_, next, refusal) => {
  expect(() => advance(seen, next, NOW + 10)).toThrow(code(refusal))
})

test('a list is good from its issue, less the skew, until it expires', () => {
  for (const now of [NOW - 30, NOW + 59]) assertCurrent(seen, 'here', now, '')
  for (const now of [NOW - 31, NOW + 60, Number.NaN]) {
    expect(() => assertCurrent(seen, 'here', now, '')).toThrow(code('stale_revocations'))
  }
  expect(() => assertCurrent(undefined, 'here', NOW, '')).toThrow(/not arrived/)
})
