import fc from 'fast-check'
import { expect, test } from 'vitest'
import { cmd, spellCommand } from './cmd.js'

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
])('%s against %s', (text, name, allows, denies) => {
  const pattern = cmd.patternOf(text)
  expect(cmd.isCanonical(name)).toBe(true)
  expect([cmd.matcher(pattern, 'narrow')(name), cmd.matcher(pattern, 'broad')(name)]).toEqual([allows, denies])
})

test.each(['', 'git  log', ' git', '"git"', 'a "b', 'a\nb', 'a "\\x"', 'a <b>'])('%j is not canonical', (name) => {
  expect(cmd.isCanonical(name)).toBe(false)
})

test.each(['echo "a', 'npm test && ls'])('%s is not a pattern', (text) => {
  expect(() => cmd.patternOf(text)).toThrow()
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
