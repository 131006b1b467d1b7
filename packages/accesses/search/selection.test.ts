// Compares what a search is taken to reach with what the real programs print.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import fc from 'fast-check'
import { afterAll, describe, expect, test } from 'vitest'
import { shellNeeds } from '../shell/index.js'
import { expandBraces } from './braces.js'
import { globNeeds, grepNeeds } from './tools.js'
import { walk } from './walk.js'
import { pathWildcard, wildcard } from './wildcard.js'

const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-search-')))
const place = { cwd: root, home: root, env: process.env }
afterAll(() => fs.rmSync(root, { recursive: true }))

const FILES = {
  '.env': '',
  '.gitignore': '\uFEFF# secrets\r\n.env\r\nout/\r\n*.log\r\n',
  'a.ts': '',
  'a.log': '',
  'out/b.ts': '',
  'src/.gitignore': '!keep.log\n',
  'src/.secret.ts': '',
  'src/c.md': '',
  'src/keep.log': '',
  'src/lib/d.ts': '',
}
for (const [file, text] of Object.entries(FILES)) {
  fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true })
  fs.writeFileSync(path.join(root, file), `${text}x\n`)
}
fs.mkdirSync(path.join(root, '.git'))

function filesReached(needs) {
  const files = new Set()
  for (const { path: top, selection } of needs.filter(({ need }) => need === 'tree')) {
    walk(top, selection, (entry, real) => {
      if (entry.type === 'file' && selection.includes(entry)) files.add(path.relative(root, real))
    })
  }
  return [...files].sort()
}

function filesPrinted(line) {
  const { stdout } = spawnSync('bash', ['-c', line], {
    cwd: root,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  return [...new Set(stdout.split('\n').map((file) => path.normalize(file)))].filter((file) => file in FILES).sort()
}

const pick = fc.constantFrom
const glob = pick('*.ts', '.*', '*.l?g', '[a-c].*', '.env', 'src', 'lib', '*')
const words = (arbitrary) => fc.array(arbitrary, { maxLength: 3 }).map((each) => each.join(' '))

test('find reaches exactly the files that it prints', () => {
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 3 },
      glob.map((each) => `-name '${each}'`),
      pick('-type f', '-type d', "-path './src/*'", "-ipath '*LIB*'", '-prune', '-print'),
      tie('expression').map((each) => `! \\( ${each} \\)`),
      fc.tuple(tie('expression'), pick('-o', '-a', ''), tie('expression')).map((parts) => parts.join(' ')),
    ),
  }))
  fc.assert(
    fc.property(pick('.', 'src', '. -maxdepth 2', './ -mindepth 2'), expression, (start, tests) => {
      const line = `find ${start} ${tests}`
      const printed = filesPrinted(line)
      // A starting point that is pruned is still looked into.
      if (tests.includes('-prune'))
        expect(filesReached(shellNeeds(line, place)), line).toEqual(expect.arrayContaining(printed))
      else expect(filesReached(shellNeeds(line, place)), line).toEqual(printed)
    }),
  )
})

test('grep -r reaches every file that it prints', () => {
  const option = fc
    .tuple(pick('--include', '--exclude', '--exclude-dir'), glob)
    .map(([name, each]) => `${name}='${each}'`)
  fc.assert(
    fc.property(words(option), pick('', 'src', '.'), (options, start) => {
      const line = `grep -rl ${options} x ${start}`
      expect(filesReached(shellNeeds(line, place)), line).toEqual(expect.arrayContaining(filesPrinted(line)))
    }),
  )
})

test.each([
  ['grep -r --include=*.ts --exclude-dir=src x', 'a.ts out/b.ts'],
  ['rg x', 'a.ts src/c.md src/keep.log src/lib/d.ts'],
  ['rg x out', 'out/b.ts'],
  ['rg -u x -g "!src"', 'a.log a.ts out/b.ts'],
  ['rg --hidden x -g "!src/**"', '.gitignore a.ts'],
  ['rg x -g .env', '.env'],
  ['rg -t ts x', 'a.ts src/.secret.ts src/lib/d.ts'],
  ['rg x -g "src/*.{md,log}"', 'src/c.md src/keep.log'],
  ['rg --max-depth 1 x', 'a.ts'],
  ['ls | rg x', ''],
  ['git grep x -- "*.ts" ":!src/lib"', 'a.ts src/.secret.ts'],
  ['tree -L 1', 'a.log a.ts'],
])('%s', (line, files) => {
  expect(filesReached(shellNeeds(line, place)).join(' ')).toBe(files)
})

test('ignore files do not count in a line that edits them', () => {
  expect(filesReached(shellNeeds("echo '!.env' > .ignore; rg x", place))).toContain('.env')
})

describe("the host's tools", () => {
  test.each([
    [grepNeeds, { path: 'src', glob: '*.md,*.log' }, 'src/c.md src/keep.log'],
    [grepNeeds, { glob: '!src' }, '.gitignore a.ts'],
    [grepNeeds, { glob: '.env*' }, '.env'],
    [globNeeds, { pattern: '*.log' }, 'a.log src/keep.log'],
    [globNeeds, { pattern: '{src,out}/*.ts' }, 'out/b.ts src/.secret.ts'],
    [globNeeds, { pattern: `${root}/src/**/d.ts`, path: 'out' }, 'src/lib/d.ts'],
  ])('%o %j', (needsOf, input, files) => {
    expect(filesReached(needsOf(input, place)).join(' ')).toBe(files)
  })
})

test('braces and wildcards agree with Bash', () => {
  const text = (...units) => fc.string({ unit: pick(...units), minLength: 1, maxLength: 8 })
  const braced = fc.sample(text('{', '}', ',', 'a', 'b', '{1..3}'), 300).map((each) => `x${each}`)
  const pairs = fc.sample(
    fc.tuple(text('*', '?', 'a', 'b', '[ab]', '[!a]', '[[:alpha:]]', '\\*', '/'), text('a', 'b', '*', '/')),
    600,
  )
  const script = [
    ...braced.map((each) => `echo ${each}`),
    ...pairs.map(([pattern, name]) => `[[ '${name}' == ${pattern} ]] && echo true || echo false`),
  ]
  const ours = [
    ...braced.map((each) => expandBraces(each).join(' ')),
    ...pairs.map(([pattern, name]) => `${wildcard(pattern)(name)}`),
  ]
  const theirs = execFileSync('bash', { input: script.join('\n'), encoding: 'utf8' })
    .trimEnd()
    .split('\n')
  expect(script.filter((_, at) => ours[at] !== theirs[at])).toEqual([])
})

test('wildcards do not backtrack', () => {
  expect(wildcard(`${'*a'.repeat(100)}b`)('a'.repeat(255))).toBe(false)
  expect(pathWildcard(`${'**/a/'.repeat(50)}b`)('a/'.repeat(200))).toBe(false)
})
