import { expect, test } from 'vitest'
import { decodeUtf8 } from './utf8.js'

test.each(['', 'résumé 方针\r\n', '\uFFFD'])('UTF-8 is read the same with a byte order mark: %j', (text) => {
  for (const mark of ['', '\uFEFF']) expect(decodeUtf8(Buffer.from(mark + text), 'a')).toBe(text)
})

test.each([
  ['Latin-1', Buffer.from('a\nb\nrésumé', 'latin1'), 3],
  ['UTF-16', Buffer.from('\uFEFFa\nb', 'utf16le'), 1],
  ['UTF-16 with no mark', Buffer.from('a\nb', 'utf16le'), 1],
  ['big-endian UTF-16', Buffer.from('\uFEFFa\nb', 'utf16le').swap16(), 1],
])('%s is refused, with the line', (_, bytes, line) => {
  expect(() => decodeUtf8(bytes, 'a.yaml')).toThrow(`a.yaml:${line}: it is not UTF-8 text`)
})
