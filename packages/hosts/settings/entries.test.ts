import fc from 'fast-check'
import { parse as parseJsonc } from 'jsonc-parser'
import { expect, test } from 'vitest'
import { handlersIn, isOurLine, withOurs, withoutOurs } from './entries.js'

const ours = (place = '/new') => ({ type: 'command', command: `node ${place}/dist/capchain.cjs hook || exit 2` })
const theirs = { type: 'command', command: 'lint' }
const entries = { PreToolUse: { hooks: [ours()] }, SessionEnd: { hooks: [ours()] } }

function file(text) {
  const errors = []
  const value = parseJsonc(text, errors)
  expect(errors).toEqual([])
  return { file: 'settings.json', bom: '', text, value }
}

const groups = fc.array(fc.record({ matcher: fc.string(), hooks: fc.array(fc.constant(theirs)) }), { minLength: 1 })
const hooks = fc.dictionary(fc.constantFrom('PreToolUse', 'Stop', 'SessionEnd'), groups, { minKeys: 1 })
const settings = fc.record({ before: fc.jsonValue(), hooks, after: fc.jsonValue() }, { requiredKeys: [] })
const layout = fc.tuple(fc.constantFrom('', '  ', '    ', '\t'), fc.constantFrom('\n', '\r\n'), fc.boolean())

test('installing only adds, twice is once, and uninstalling gives back every byte', () => {
  fc.assert(
    fc.property(settings, layout, (value, [indent, newline, ended]) => {
      const text = `${JSON.stringify(value, null, indent)}${ended ? '\n' : ''}`.replaceAll('\n', newline)
      const installed = withOurs(file(text), entries)
      const expected = { hooks: {}, ...JSON.parse(text) }
      for (const [event, entry] of Object.entries(entries))
        expected.hooks[event] = [...(expected.hooks[event] ?? []), entry]
      expect(JSON.parse(installed)).toEqual(expected)
      if (text.includes('\r\n')) expect(installed).not.toMatch(/[^\r]\n/)
      expect(withOurs(file(installed), entries)).toBe(installed)
      expect(withoutOurs(file(installed))).toBe(text)
    }),
  )
})

test.each(['  ', '    ', '\t'])('new entries take the indentation %j', (indent) => {
  const installed = withOurs(
    file(JSON.stringify({ hooks: { PreToolUse: [{ hooks: [theirs] }] } }, null, indent)),
    entries,
  )
  expect(installed).toBe(JSON.stringify(JSON.parse(installed), null, indent))
})

test('stale entries go from wherever they are, and their neighbours stay', () => {
  fc.assert(
    fc.property(fc.array(fc.array(fc.constantFrom(theirs, ours('/old')), { minLength: 1 })), (lists) => {
      const text = JSON.stringify({ hooks: { Stop: lists.map((list) => ({ hooks: list })) }, last: 1 })
      const lines = handlersIn(JSON.parse(withOurs(file(text), entries))).map(({ line }) => line)
      const kept = lists.flat().filter((handler) => handler === theirs)
      expect(lines).toEqual([...kept, ours(), ours()].map(({ command }) => command))
    }),
  )
})

test.each([
  '{ // first, \n}',
  '{\n  "a": 1 // why, though\n}',
  '{ /* a, */ "hooks": { "PreToolUse": [ // none yet\n] } }',
  `{"hooks":{"Stop":[ // one\n OURS /* two, */ , // three\n {} , // four\n OURS]}}`,
])('comments stay in %j', (template) => {
  const text = template.replaceAll('OURS', JSON.stringify({ hooks: [ours('/old')] }))
  const installed = withOurs(file(text), entries)
  for (const result of [installed, withoutOurs(file(installed))]) {
    for (const comment of text.match(/\/\/ .*|\/\*.*?\*\//g)) expect(file(result).text).toContain(comment)
  }
})

test('of two "hooks" keys, the one that the host reads is used', () => {
  expect(JSON.parse(withOurs(file('{"hooks":{},"hooks":{"Stop":[]}}'), entries)).hooks).toHaveProperty('PreToolUse')
})

test.each([
  ['capchain hook', true],
  ['npx -y capchain hook --auto-deny || exit 2', true],
  ['node "C:\\a b\\dist\\capchain.cjs" hook', true],
  ['sh .capchain/local/hook --host gemini || exit 2', true],
  ['capchain tree', false],
  ['capchain hook && notify', false],
  ['echo capchain hook ran', false],
  ['node not-capchain.cjs hook', false],
])('%s is ours: %s', (line, verdict) => expect(isOurLine(line)).toBe(verdict))
