import { expect, test } from 'vitest'
import { foldFileName, foldJsonKey } from './case-folding.js'

test.each([foldFileName, foldJsonKey])('every letter folds as its other cases do, wherever it stands', (fold) => {
  const letters = Array.from({ length: 0x2200 }, (_, code) => String.fromCodePoint(code))
  const isApart = (letter) =>
    [letter.toLowerCase(), letter.toUpperCase()].some((other) => fold(`a${other}`) !== `a${fold(letter)}`)
  expect(letters.filter(isApart)).toEqual([])
})

test('a key with a dotted capital I is the key with i', () => expect(foldJsonKey('urİ')).toBe('uri'))
