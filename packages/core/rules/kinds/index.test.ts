import { expect, test } from 'vitest'
import { composeAs, kindOf } from './index.js'

// A task block's `only` is a deny of this pattern.
test.each([
  ['file', '/srv/a'],
  ['cmd', 'git push'],
  ['url', 'https://example.com/'],
  ['table', 'sales.orders'],
  ['memory', 'patterns'],
])('the pattern for every %s is one that a link may hold, and covers %s', (name, resource) => {
  const kind = kindOf(name)
  expect(kind.isPattern(kind.everything)).toBe(true)
  for (const reading of ['narrow', 'broad']) expect(kind.matcher(kind.everything, reading)(resource)).toBe(true)
})

test.each(['table', 'memory'])('a run of stars in a %s rule is one star', (name) => {
  expect(kindOf(name).patternOf('a***b')).toBe('a*b')
})

test('a name in a namespace has 1 to 8,192 characters', () => {
  const verdicts = [0, 1, 8192, 8193].map((length) => kindOf('memory').isCanonical('a'.repeat(length)))
  expect(verdicts).toEqual([false, true, true, false])
})

test.each(['memory', 'cmd'])('a %s name with no ASCII in it is composed too', (kind) => {
  expect(composeAs(kind, '\u0438\u0306')).toBe('\u0439')
})
