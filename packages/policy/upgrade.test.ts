import { expect, test } from 'vitest'
import { loadOrThrow } from './compile.js'
import { DEFAULT_TEXT } from './default-text.js'
import { dataOf } from './edit.js'
import { FULL_TEXT_DEFAULT } from './presets/full-text-default.js'
import { statementsOf, statementsOnlyIn } from './statements.js'
import { upgradedText } from './upgrade.js'

const fileOf = (text) => ({ name: 'policy.yaml', text })
const says = (text) => statementsOf(loadOrThrow([fileOf(text)]))
const onlyIn = (one, other) =>
  statementsOnlyIn(says(one), says(other)).map(({ section, text }) => `${section}: ${text}`)
const replacing = (old, text) => {
  expect(FULL_TEXT_DEFAULT).toMatch(old)
  return FULL_TEXT_DEFAULT.replace(old, text)
}
const editing = (edit) => {
  const data = JSON.parse(JSON.stringify(dataOf(FULL_TEXT_DEFAULT)))
  edit(data)
  return JSON.stringify(data)
}

test('the former default becomes the present one, which stays', () => {
  for (const text of [FULL_TEXT_DEFAULT, FULL_TEXT_DEFAULT.replaceAll('\n', '\r\n'), DEFAULT_TEXT]) {
    expect(upgradedText(fileOf(text))).toBe(DEFAULT_TEXT)
  }
})

test('added rules and their comments stay, in a short file', () => {
  const old = replacing('  - read,write file:~/.netrc\n', '$&  - read file:payroll/** # ask Ada\n')
  const text = upgradedText(fileOf(old.replace('mode: enforce', 'mode: observe')))
  expect(text).toContain('  # ask Ada\n  - read file:payroll/**\n')
  expect(dataOf(text)).toEqual({ ...dataOf(DEFAULT_TEXT), mode: 'observe', deny: ['read file:payroll/**'] })
})

test.each([
  ['an added allow', (data) => data.roles.tester.allow.push('execute cmd:just test')],
  ['a removed allow', (data) => data.roles.coder.allow.shift()],
  ['a removed command', (data) => data.roles.readonly.allow.splice(10, 1)],
  ['a removed deny', (data) => data.deny.splice(7, 1)],
  ['an exception', (data) => data.deny[1].except.push('file:.env.test')],
  ['a narrower capability', (data) => data.capabilities.bash_execute.splice(1, 4)],
  ['a removed type', (data) => data.roles.general.match.pop()],
  ['a removed role', (data) => delete data.roles.worker],
  ['a removed grant and tool', (data) => delete data.grants && delete data.tools.neural_train],
  ['a new role', (data) => Object.assign(data.roles, { scribe: { extends: 'readonly', ttl: '5m' } })],
  ['a narrow main role', (data) => Object.assign(data.roles, { main: { match: [], allow: ['read file:**'] } })],
])('after %s, it changes nothing that the new defaults do not', (_, edit) => {
  const old = editing(edit)
  const text = upgradedText(fileOf(old))
  // A removed role or tool is left as an empty one.
  const isEmpty = (line) => /: (ttl: 3600s|delegates: .*|\w+: \{\})$/.test(line)
  const fresh = onlyIn(DEFAULT_TEXT, FULL_TEXT_DEFAULT)
  expect(onlyIn(text, old).filter((line) => !fresh.includes(line) && !isEmpty(line))).toEqual([])
  const dropped = onlyIn(FULL_TEXT_DEFAULT, DEFAULT_TEXT)
  expect(onlyIn(old, text).filter((line) => !dropped.includes(line) && !isEmpty(line))).toEqual([])
  expect(onlyIn(text, old)).toEqual(expect.arrayContaining(['role readonly: deny execute cmd:npm publish']))
  expect(upgradedText(fileOf(text))).toBe(text)
})

test('a policy that was written by hand stays as it is', () => {
  const text = 'version: 1\nmain: lead\nroles:\n  lead: { delegates: [coder] }\n  coder: { allow: [read file:/**] }\n'
  expect(upgradedText(fileOf(text))).toBe(text)
})
