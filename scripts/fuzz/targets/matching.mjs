// A kind, a stored pattern and a name, one to a line. What an allow covers, the same pattern as a deny must too.
import assert from 'node:assert/strict'
import { kindOf } from '../../../dist/lib/core/rules/kinds/index.js'
import { naiveName, naivePath } from '../../../test/support/naive-glob.mjs'

export const seeds = [
  'file\n/a/**/b*/**\n/a/x/bc/d',
  'file\n/**/*.a\\*\n/a/b.a*',
  'file\n/a/**\n/a/b',
  'tool\na*b*a\nabxba',
  'cmd\ngit push -f --a=b\ngit push -f --a=b "x y" <word>',
  'cmd\n./a* b/*\n./ab b/c <any>',
  'url\nhttps://*.a.org/v1/**\nhttps://b.a.org/v1/x',
  'url\n*://localhost:*/a*\nhttp://localhost:1/a%2F',
  'table\nsales.o*\nsales.orders',
  'table\nA*\nab',
]
export const words = [...'*/ab. -:', '**', '/**', '\\*', '\\\\', '..', '%2E', '<any>', '<word>']

const REFERENCES = { file: naivePath, tool: naiveName }

export function check(input) {
  const [kindName, pattern = '', name = ''] = input.split('\n')
  const kind = kindOf(kindName)
  if (!kind.isPattern(pattern) || !kind.isCanonical(name)) return false
  const [narrow, broad] = ['narrow', 'broad'].map((reading) => kind.matcher(pattern, reading)(name))
  assert.ok(broad || !narrow, 'The allow covers it, and the deny does not')
  const small = input.length < 100 && pattern.split('*').length < 9
  if (small && Object.hasOwn(REFERENCES, kindName)) assert.equal(narrow, REFERENCES[kindName](pattern, name))
  return narrow
}
