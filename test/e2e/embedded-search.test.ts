// Compares what a search is taken to reach with what the ugrep and the bfs inside Claude Code print.
import { spawnSync } from 'node:child_process'
import { createRequire } from 'node:module'
import path from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { walk } from '../../packages/accesses/search/walk.js'
import { shellNeeds } from '../../packages/accesses/shell/index.js'
import { project } from '../support/project.js'

const platformPackage = `@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/package.json`
const CLAUDE = path.join(path.dirname(createRequire(import.meta.url).resolve(platformPackage)), 'claude')
const FILES = ['.env', 'a.ts', 'api/.env', 'api/b.ts', 'api/sub/c.md', 'api/sub/.env']
const pick = fc.constantFrom

/** `fixed` are the options that the host puts first. Each file holds its own path, so that any output names it. */
function compare(program, argv0, fixed, args) {
  const { root, env, write } = project()
  for (const file of FILES) write(file, `x <${file}>\n`)
  let printedFiles = 0
  const property = fc.property(args, (words) => {
    const line = [program, ...words.map((word) => `'${word}'`)].join(' ')
    const needs = shellNeeds(line, { cwd: root, home: root, env })
    if (needs.some(({ need, partly, onlyForReaders }) => need === 'unknown' && !partly && !onlyForReaders)) return
    const reached = needs.filter(({ path }) => path).map((need) => path.resolve(need.path))
    for (const { path: top, selection } of needs.filter(({ need }) => need === 'tree'))
      walk(top, selection, (entry, real) => void (selection.includes(entry) && reached.push(real)))
    const { stdout } = spawnSync(CLAUDE, [...fixed, ...words], { argv0, cwd: root, env, input: '', encoding: 'utf8' })
    const printed = FILES.filter((file) => stdout.includes(`<${file}>`))
    printedFiles += printed.length
    expect(reached, line).toEqual(expect.arrayContaining(printed.map((file) => `${root}/${file}`)))
  })
  fc.assert(property, { numRuns: Number(process.env.RUNS ?? 200) })
  expect(printedFiles).toBeGreaterThan(50)
}

test('ugrep reads no file that was not foreseen', () => {
  const glob = pick(
    '*.ts',
    '.env',
    '*',
    '!.env',
    '^.env',
    'api',
    'sub/',
    'api/*',
    '**/*.md',
    '/a.ts',
    '*.{ts,md}',
    '.[[:alpha:]]nv',
    '*.ts,.env',
  )
  const option = fc.oneof(
    pick(
      ...'-r -R -2 -n -S -X -@ --all --index --depth=2 --match -v -A1 -Oenv -tts -Mx -K1 --and --not -e -drecurse -dskip --no-ignore-files --glob-ignore-case --label --color --sort'.split(
        ' ',
      ),
    ),
    fc
      .tuple(pick('--include=', '--exclude=', '--exclude-dir=', '--include-dir=', '-g', '--iglob='), glob)
      .map((parts) => parts.join('')),
  )
  const operands = pick([], ['.'], ['api'], ['a.ts', 'api/sub'], ['.env'])
  const args = fc
    .tuple(fc.array(option, { maxLength: 3 }), operands)
    .map(([options, files]) => [...options, 'x', ...files])
  compare('grep', 'ugrep', ['-G', '--ignore-files', '--hidden', '-I'], args)
})

test('bfs hands on no file that was not foreseen', () => {
  const term = pick(
    ...'-name *.ts|! -name .env|-path */sub/*|-hidden|-nohidden|-type f|-name sub -prune -o|-maxdepth 1|-mindepth 2|-depth|-depth 2|-exclude -name sub|-unique|api|-f api|-o|,|-not|-L'.split(
      '|',
    ),
  )
  const args = fc
    .tuple(pick('.', 'api/sub', '-s', '-f api'), fc.array(term, { maxLength: 3 }))
    .map(([start, terms]) => [start, ...terms, '-exec cat {} +'].join(' ').split(' '))
  compare('find', 'bfs', ['-S', 'dfs'], args)
})
