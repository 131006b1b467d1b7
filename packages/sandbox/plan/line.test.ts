import { expect, test } from 'vitest'
import { shellNeeds } from '../../accesses/shell/index.js'
import { hasInlineCode, lineOf, writesToGit } from './line.js'

const seen = (line) => lineOf(shellNeeds(line, { cwd: '/nowhere', home: '/nowhere', env: {} }))

test.each([
  ...[
    'node -e "f()"',
    'node --input-type module -e x',
    'node --eval="a b"',
    'node -p 1',
    'python3 -c pass',
    'python3.12 -uc pass',
  ],
  ...['python3 <<E\npass\nE', 'python3 - a <<E\npass\nE', 'echo 1 | node', 'perl -pe 1 a', 'ruby -e 1', 'deno eval 1'],
  ...['cd a && timeout 5 /usr/bin/node -e "$(cat b)"', 'php -r "echo 1;"', 'uv run python -c pass', 'npx tsx -e 1'],
])('%s has inline code', (line) => expect(hasInlineCode(seen(line))).toBe(true))

test.each([
  'node app.js -e x',
  'node --version',
  'node --test',
  'python3 -m pytest -c a.ini',
  'npm test',
  'git push',
  'nodemon -e ts',
])('%s has none', (line) => expect(hasInlineCode(seen(line))).toBe(false))

test('a line writes to git if one of its commands does', () => {
  const lines = ['git -C a commit -m "$(date)"', 'ls && git add .', 'git log', 'echo git add']
  expect(lines.map((line) => writesToGit(seen(line)))).toEqual([true, true, false, false])
})
