import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LinkRule } from '../link-rule.js'
import { parseRule } from '../rule-text.js'
import { canonicalAccess } from '../target.js'
import { ANY_WORDS, cmd, SOME_WORD, spellCommand } from './cmd.js'

test.each([
  // pattern, command, as an allow, as a deny
  ['git log', 'git log --oneline', true, true],
  ['git diff', 'git difftool', false, false],
  ['git push', 'git stash push', false, false],
  ['git push', 'git -c a=b push', false, true],
  ['git push', '/usr/bin/git push', false, true],
  ['git push', 'GIT.exe push', false, true],
  ['ls', './ls', false, true],
  ['./deploy.sh', '/srv/app/deploy.sh', false, true],
  ['cargo publish', 'cargo +nightly publish', false, true],
  ['git push -f', 'git push -uf origin', false, true],
  ['git push -f', 'git push origin login-form-fix', false, false],
  ['git push --force', 'git push origin --forc', false, true],
  ['git push --force', 'git push --follow-tags', false, false],
  ['git push --force', 'git push --force-with-lease', false, false],
  ['rm -rf', 'rm -f x -r', false, true],
  ['rm -rf', 'rm -f x', false, false],
  ['find -delete', 'find . -mindepth 1 -ls', false, false],
  ['gh api --method DELETE', 'gh api x --method=DELETE', false, true],
  ['git push -f', 'git push origin <any>', false, true],
  ['git push -f', 'git push origin <word>', false, false],
  ['git push', 'git <word>', false, true],
  ['git push', 'git log <any>', false, false],
  ['git push', 'git "<any>"', false, false],
  ['git * --help', 'git <any> --help', false, true],
  ['npm run test:*', 'npm run test:unit', true, true],
  ['./scripts/*', './scripts/../tmp/x', false, true],
  ['./scripts/*', 'ls', false, false],
  ['git *', 'git', true, true],
  ['*./a*', './ab', true, true],
  ['git * x', 'git -p x', true, true],
  ['*', '<any>', true, true],
  ["git commit -m 'a b'", 'git commit -m "a b"', true, true],
  ['git log', '"git log"', false, false],
  ['git * --help', 'git <word> --help', true, true],
  ['git * *x', 'git', false, false],
  ['git push --force', 'git push --forc=x', false, true],
  ['rm -rf', 'rm -f=x -r', false, true],
  ['git push -f', 'git -f', false, false],
  ['cat ../notes', 'cat ../notes', true, true],
  ['git push', '<any>', false, true],
  ['git push', '<word> push', false, true],
  ['git remote add', 'git <any>', false, true],
  ['git push', 'git my-branch push', false, false],
  ['git push -f', 'git push origin my-fix', false, false],
  ['gh api --method DELETE', 'gh api --method GET', false, false],
  ['gh api --method DELETE', 'gh api --method <word>', false, true],
  ['gh api --method=DELETE', 'gh api x --method DELETE', false, true],
  ['gh api --method DELETE', 'gh api --method GET x--y=DELETE', false, false],
  ['git push --force', 'git push --', false, false],
  ['git push --rm', 'git push -r -m', false, false],
  ['rm -e', 'rm -a -b', false, false],
  ['rm -rf', 'rm -r --from', false, false],
  ['ls', 'ls.exe2', false, false],
  ['l.s', 'l.exe.s', false, false],
  ['/usr/local/bin/git', 'git', false, true],
  ['./scripts/*', 'scripts/x', false, true],
  ['scripts/*', './scripts/x', false, true],
  ['a./*', 'ab', false, false],
  ['ab*', 'a./b', false, false],
])('%s against %s', (text, name, allows, denies) => {
  const pattern = cmd.patternOf(text)
  expect(cmd.isCanonical(name)).toBe(true)
  expect([cmd.matcher(pattern, 'narrow')(name), cmd.matcher(pattern, 'broad')(name)]).toEqual([allows, denies])
})

test.each(['', 'git  log', ' git', '"git"', 'a "b', 'a\nb', 'a "\\x"', 'a <b>'])('%j is not canonical', (name) => {
  expect(cmd.isCanonical(name)).toBe(false)
})

test.each([
  ['echo "a', 'a quote is not closed'],
  ["echo 'a", 'a quote is not closed'],
  ...['&', '&&', '|', '||', ';', '>', '>>', '<'].map((operator) => [`a ${operator} b`, `"${operator}" is not part of`]),
])('%s is not a pattern', (text, cause) => {
  expect(() => cmd.patternOf(text)).toThrow(cause)
})

test.each([
  ['git log * *', 'git log', 'git log'],
  ['* *', '*', '*'],
  ['git a**b', 'git a*b', 'git a*b'],
  ['echo a; |b', 'echo a; |b', 'echo "a;" "|b"'],
])('%s is stored as %s and shown as %s', (text, pattern, shown) => {
  expect([cmd.patternOf(text), cmd.textOf(pattern)]).toEqual([pattern, shown])
})

test.each(['', ' git', 'git ', 'git  log', 'git <any>', '<word> x', 'git a\\b', 'a\\b git', '"git"', 'a <', '< a'])(
  'a link cannot hold %j',
  (pattern) => expect(cmd.isPattern(pattern)).toBe(false),
)

test('a wildcard needs a word to stand for', () => {
  expect(cmd.matcher('git *', 'narrow')('git')).toBe(false)
})

test('words are composed one by one, so that a mark joins no escape', () => {
  const pieces = fc.constantFrom(...'\n\t\r\b\f\x1a\x1e\\" <=>ne\u0300\u0303\u0307\u0323\u0338')
  const word = fc.oneof(fc.string({ unit: pieces, maxLength: 5 }), fc.constantFrom(SOME_WORD, ANY_WORDS))
  fc.assert(
    fc.property(fc.array(word, { minLength: 1, maxLength: 3 }), (words) => {
      const composed = spellCommand(words.map((each) => each.normalize?.() ?? each))
      expect(canonicalAccess({ scope: 'execute', resource: `cmd:${spellCommand(words)}` }).names).toEqual([composed])
      expect(cmd.compose(composed)).toBe(composed)
    }),
    { numRuns: 1000 },
  )
})

test.each([
  ['echo', 'echo "a\\n\u0303"'],
  ['echo a\u226e', 'echo "a<\u0338"'],
  ['echo a<\u0338', 'echo a\u226e'],
  ['echo a<\u0338', 'echo a<\u0338'],
])('the rule %j covers %j', (text, name) => {
  const rule = new LinkRule(parseRule(`execute cmd:${text}`))
  const target = canonicalAccess({ scope: 'execute', resource: `cmd:${name}` })
  expect([rule.allows(target), rule.denies(target)]).toEqual([0, 0])
})

test('composing makes no second spelling canonical', () => {
  expect(() => canonicalAccess({ scope: 'execute', resource: 'cmd:"echo"  e\u0301' })).toThrow('not canonical')
})

test('any words have one spelling, and a pattern survives being shown', () => {
  fc.assert(
    fc.property(fc.array(fc.string(), { minLength: 1 }), (words) => {
      expect(cmd.isCanonical(spellCommand(words))).toBe(true)
      const pattern = cmd.patternOf(words.map((word) => `'${word.replaceAll("'", '')}'`).join(' '))
      expect(cmd.isPattern(pattern)).toBe(true)
      expect(cmd.patternOf(cmd.textOf(pattern))).toBe(pattern)
      expect(cmd.matcher(pattern, 'narrow')(cmd.sample(pattern))).toBe(true)
    }),
  )
})
