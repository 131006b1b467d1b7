import { expect, test } from 'vitest'
import { EXECUTE, HOLD, READ } from '../../../test/support/forge.mjs'
import { thrownBy } from '../../../test/support/verifier.js'
import { packRule, unpackRule } from './link-rule.js'
import { canonicalAccess } from './target.js'

const limited = (...where) => [EXECUTE, 'tool', ['a'], [], where]
const conditions = (count) => Array(count).fill(['n', '==', 1])

test.each([
  [READ, 'tool', ['a'.repeat(1024)]],
  [READ, 'tool', ['a'], ['b']],
  [READ, 'tool', ['a'], [], [], 'edit'],
  [HOLD, 'scope', ['read']],
  limited(...conditions(32)),
  limited(['n', '!=', true], ['n', 'glob', 'a*'], ['n', '<', 'b'], ['n', 'in', [1, 'a', false]]),
])('packed rule %# reads back', (...packed) => expect(packRule(unpackRule(packed))).toEqual(packed))

test.each([
  ['abc', 'a list of 3 to 6'],
  [[READ, 'tool', ['a'], [], [], 'edit', ['x']], 'a list of 3 to 6'],
  ...['File', '*', 'a:b', 'a'.repeat(65), ['tool']].map((kind) => [[READ, kind, ['a']], 'bad kind']),
  ...[0, -1, 1.5, HOLD, true, '1'].map((scopes) => [[scopes, 'tool', ['a']], 'bad scopes']),
  [[READ, 'scope', ['read']], 'bad scopes'],
  ...['a', [], [''], [7], [['a']], ['a'.repeat(1025)]].map((patterns) => [[READ, 'tool', patterns], 'a pattern']),
  [[READ, 'tool', ['a'], 'b', conditions(1)], 'a pattern'],
  [[READ, 'tool', ['a'], [], 'n', 'edit'], 'bad condition'],
  [limited(...conditions(33)), 'bad condition'],
  ...[
    'n<1',
    ['n', '==', 1, 1],
    ['', '==', 1],
    [1, '==', 1],
    ['n', '==', []],
    ['n', '<', true],
    ['n', 'glob', 1],
    ['n', 'in', [1, []]],
  ].map((condition) => [limited(condition), 'bad condition']),
  [[READ, 'tool', ['a'], ['b'], []], 'ends in an empty'],
  [[READ, 'tool', ['a'], [], [], ''], 'ends in an empty'],
])('bad rule %# is refused', (packed, message) => {
  expect(thrownBy(() => unpackRule(packed))).toMatchObject({
    code: 'malformed',
    message: expect.stringContaining(message),
  })
})

test('one false condition lifts a deny', () => {
  const rule = unpackRule(limited(['n', '>', 1], ['to', '==', 'x']))
  const denies = (attributes) => rule.denies(canonicalAccess({ scope: 'execute', resource: 'tool:a', attributes }))
  expect([{ n: 2, to: 'x' }, { n: 2 }, { n: 2, to: 'y' }].map(denies)).toEqual([0, 0, -1])
})

test.each(['resource.owner', 'environment.hour'])('%s comes from the checking side alone', (name) => {
  const rule = unpackRule(limited([name, '==', 1]))
  const allows = (source) =>
    rule.allows(canonicalAccess({ scope: 'execute', resource: 'tool:a', [source]: { [name]: 1 } }))
  expect(['facts', 'attributes'].map(allows)).toEqual([0, -1])
})

test('one rule asked as an allow and as a deny keeps each reading apart', () => {
  const rule = unpackRule([EXECUTE, 'cmd', ['git push'], ['git push origin']])
  const answers = (command) => {
    const target = canonicalAccess({ scope: 'execute', resource: `cmd:${command}` })
    return [rule.allows(target), rule.denies(target)]
  }
  expect(answers('git push')).toEqual([0, 0])
  expect(answers('git -v push')).toEqual([-1, 0])
  expect(answers('git push origin')).toEqual([-1, -1])
  expect(answers('git push -v origin')).toEqual([-1, 0])
})
