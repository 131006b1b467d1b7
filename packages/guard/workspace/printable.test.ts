import { expect, test } from 'vitest'
import { printable } from './printable.js'

test.each([
  ['a\u001b[2Jb\n', 'a\\u001b[2Jb\\u000a'],
  ['txt.\u202eexe', 'txt.\\u202eexe'],
  ['src/\u200f**\u061c', 'src/\\u200f**\\u061c'],
  ['coder\u200b-1\u00ad\u3164', 'coder\\u200b-1\\u00ad\\u3164'],
  ['npm\u200d test\ufe0f', 'npm\\u200d test\\ufe0f'],
  ['ok\u{e0041}', 'ok\\udb40\\udc41'],
  ['می\u200c\u200cروم', 'می\u200c\\u200cروم'],
])('what moves, reorders or hides text is spelled out: %j', (text, shown) => {
  expect(printable(text)).toBe(shown)
  expect(printable(shown)).toBe(shown)
})

test.each(['café/résumé.md', '日本語', 'می\u200cروم', '👩🏽\u200d💻', '❤\ufe0f\u200d🔥'])(
  '%s stays as it is',
  (text) => {
    expect(printable(text)).toBe(text)
  },
)
