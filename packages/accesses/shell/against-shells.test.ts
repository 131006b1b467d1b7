// Runs generated lines in real Bash and zsh, in a temporary folder, and compares what happened with what was foreseen.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import fc from 'fast-check'
import { afterAll, expect, test } from 'vitest'
import { spellCommand } from '../../core/rules/kinds/cmd.js'
import { walk } from '../search/walk.js'
import { shellNeeds } from './index.js'

const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-bash-')))
const [bin, world, log] = ['bin', 'world', 'log'].map((name) => path.join(base, name))
const place = { cwd: path.join(world, 'work'), home: path.join(world, 'home') }
const located = (name) => execFileSync('bash', ['-c', `type -P ${name}`], { encoding: 'utf8' }).trim()
const [bash, zsh] = ['bash', 'zsh'].map(located)
afterAll(() => fs.rmSync(base, { recursive: true }))

// Each stand-in records its words. Those named after a utility then do its work.
fs.mkdirSync(bin)
const standIn = (name, then) => {
  const record = `printf -v words '%s\\037' ${name} "$@"; printf '%s\\036' "$words" >> '${log}'`
  fs.writeFileSync(path.join(bin, name), `#!${bash}\n${record}\n${then}\n`, { mode: 0o755 })
}
standIn('pass', 'exit 0')
standIn('fail', 'exit 1')
standIn('speak', 'echo b.txt')
for (const name of 'cat cp mv rm ln tee touch mkdir sed awk sort find env nice xargs bash sh dirname'.split(' ')) {
  standIn(name, `exec '${located(name)}' "$@"`)
}

// No word can start with a slash or climb more than once, so nothing leaves the temporary folder.
const pick = fc.constantFrom
const join = (strings, ...parts) => fc.tuple(...parts).map((values) => String.raw({ raw: strings }, ...values))
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`
const name = pick('a.txt', 'b.txt', 'new', 'sub', 'sub/c.txt', 'sub/new', 'link', 'link/new', 'other')
const folder = pick('sub', 'other', 'missing', 'link', 'new', '-', '~', '"$v"', 'sub/deep')
const word = fc.oneof(
  { weight: 3, arbitrary: name },
  pick(
    '"x y"',
    'x\\ y',
    "n'e'w",
    "$'n\\x65w'",
    '~/h',
    '../up',
    '{p,q}.txt',
    'n{1..2}',
    '{sub,other}/{p,q}',
    'a\\\n.txt',
  ),
  pick('*.txt', 'sub/*', '[ab].tx?', '*/c.txt', '"*.txt"', 'z*', '.h*', 's*/new', '[!a].txt'),
  pick(
    '$v',
    '"$v"',
    './$v',
    '${v}x',
    '"${v:-new}"',
    '${v%.txt}.md',
    '"${v##*/}"',
    '$w',
    '"$1"',
    '"$@"',
    '"${list[@]}"',
  ),
  pick('${v/a/b}', '${w:=new}', '${v:+other}', '${list[1]}', '$v{p,q}', '"$PWD"/n'),
  pick('$(echo new)', '`echo a.txt`', '"$(speak)"', '$(dirname sub/c.txt)/n', '"$(pwd)/n"', '$(printf %s new)'),
)
const simple = fc.oneof(
  join`${pick('pass', 'fail', 'p"as"s', '\\fail', '{pass,x}')} ${word} ${word}`,
  join`${pick('echo x', 'pass', ':', '')} ${pick('>', '>>', '2>', '&>', '>|', '<>', '>&', '3>')} ${word}`,
  join`${pick('touch', 'rm -f', 'rm -rf', 'mkdir -p', 'tee', 'sed -i s/a/b/', 'sort a.txt -o', 'cat')} ${word}`,
  join`${pick('cp', 'cp -r', 'mv', 'cp -t sub')} ${word} ${word}`,
  join`ln -s ${name} ${name}`,
  join`${pick('cd', 'pushd')} ${folder}`,
  join`${pick('v=', 'w=', 'v+=', 'export v=', 'local v=', 'declare w=', 'readonly v=', 'set -- ', 'f ')}${word}`,
  join`list=(${word} ${word})`,
  join`${pick('env', 'nice -n 1', 'command', 'v=new', 'env -C sub', 'time', '!')} touch ${word}`,
  join`${pick('echo', 'printf "%s\\n"')} ${word} ${word} | xargs ${pick('touch', '-n1 cp a.txt', '-I{} touch {}.x')}`,
  join`find ${pick('.', 'sub')} ${pick('-name "*.txt"', '-type f ! -name a.txt', '-name sub -prune -o -type f', '-name deep')} ${pick('-delete', '-exec rm -r {} +', '-print | xargs rm -f', '-exec sed -i s/a/b/ {} \\;')}`,
  join`sed -n 'w ${name}' a.txt`,
  join`awk '{ print > "${name}"; system("pass") }' a.txt`,
  pick(
    'popd',
    'shift',
    'unset v',
    'break',
    'continue',
    'return',
    'exit',
    'read v < a.txt',
    'set -e',
    'shopt -s dotglob',
  ),
  pick(
    ': "${x:-\'$(pass)\'}"',
    "n='x[$(pass)]'",
    'n=1',
    ': $((n))',
    '[[ $n -eq 1 ]]',
    ': "${list[n]}"',
    'pass # ; fail',
  ),
  pick(
    ': $((1/0))',
    'pass <<< $((v=1))',
    'declare -p v=new',
    'set -',
    'command -x cd sub',
    'mv link new',
    'cp -P link new',
  ),
  join`cp $(find sub -name ${pick('absent', 'c.txt')}) a.txt ${name}`,
)
const { line } = fc.letrec((tie) => ({
  line: fc
    .array(tie('command'), { minLength: 1, maxLength: 3 })
    .chain((commands) =>
      fc
        .array(pick('; ', '; ', ' && ', ' || ', '\n'), { minLength: 3, maxLength: 3 })
        .map((marks) => commands.map((command, at) => (at > 0 ? marks[at] : '') + command).join('')),
    ),
  command: fc.oneof(
    { maxDepth: 2, depthIdentifier: 'line' },
    { weight: 24, arbitrary: simple },
    join`( ${tie('line')}\n)`,
    join`{ ${tie('line')}\n} ${pick('', '> new', '< missing', '| cat')}`,
    join`if ${tie('line')}\nthen ${tie('line')}\nelse ${tie('line')}\nfi`,
    join`for v in ${word} ${word}; do ${tie('line')}\ndone`,
    join`while read -r w; do ${tie('line')}\ndone <<< "a.txt"`,
    join`case ${word} in a*) ${tie('line')}\n${pick(';;', ';&')} *) ${tie('line')}\n;; esac`,
    join`f() { ${simple.filter((text) => !text.startsWith('f '))}\n}`,
    join`pass "$( ${tie('line')}\n)"`,
    join`{ cat <<${pick('E', "'E'")}\n$( ${simple}\n)\nE\n}`,
    join`${pick('bash -c', 'sh -ec', 'eval')} ${tie('line').map(quote)}`,
    join`trap ${simple.map(quote)} EXIT`,
  ),
}))

function resetWorld() {
  fs.rmSync(world, { recursive: true, force: true })
  for (const each of ['home', 'work/sub/deep', 'work/other']) fs.mkdirSync(path.join(world, each), { recursive: true })
  for (const each of ['a.txt', 'b.txt', '.hidden', 'sub/c.txt', 'sub/deep/d.txt']) {
    fs.writeFileSync(path.join(place.cwd, each), 'a\n')
    fs.utimesSync(path.join(place.cwd, each), 1, 1)
  }
  fs.symlinkSync('sub/deep', path.join(place.cwd, 'link'))
  fs.writeFileSync(log, '')
}

function snapshot(folder = world, files = new Map()) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name)
    files.set(file, entry.isDirectory() ? 'folder' : fs.lstatSync(file).mtimeMs)
    if (entry.isDirectory()) snapshot(file, files)
  }
  return files
}

/** A path by its own name and by its target's, as far as it exists. */
function namesOf(file) {
  const real = (each) =>
    fs.existsSync(each) ? fs.realpathSync.native(each) : path.join(real(path.dirname(each)), path.basename(each))
  return [path.join(real(path.dirname(file)), path.basename(file)), real(file)]
}

/** Tells whether the needs cover a write. Must be made before the line runs. */
function foreseenWrites(needs) {
  const files = new Set()
  const trees = []
  for (const need of needs.filter(({ scope, path, denyOnly }) => scope === 'write' && path && !denyOnly)) {
    for (const each of namesOf(need.path)) files.add(each)
    if (need.need === 'tree' && !need.selection) trees.push(...namesOf(need.path))
    if (need.need !== 'tree' || !need.selection) continue
    walk(need.path, need.selection, (entry, real) => {
      if (need.selection.includes(entry)) for (const each of namesOf(real)) files.add(each)
    })
  }
  const isFolderOfOne = (file) => [...files].some((each) => each.startsWith(`${file}/`))
  return (file, kind) =>
    files.has(file) || trees.some((tree) => file.startsWith(`${tree}/`)) || (kind === 'folder' && isFolderOfOne(file))
}

const foreseesRun = (needs, words) =>
  needs.some(
    ({ resource, partly }) =>
      resource === `cmd:${spellCommand(words)}` || partly?.resource.startsWith(`cmd:${words[0]} `),
  )

/** Checks lines that are not "cannot tell", and counts what they did. */
function compareWith(shell, lines, numRuns) {
  const counts = { judged: 0, unknown: 0, programs: 0, writes: 0 }
  const env = { PATH: bin, HOME: place.home, SHELL: shell, READNULLCMD: 'cat' }
  const property = fc.property(lines, (text) => {
    resetWorld()
    const needs = shellNeeds(text, { ...place, env })
    const isUnknown = needs.some(({ need, scope, partly }) => need === 'unknown' && !partly && scope !== 'read')
    counts[isUnknown ? 'unknown' : 'judged']++
    if (isUnknown) return
    const foreseesWrite = foreseenWrites(needs)
    const before = snapshot()
    // Reading its output to the end waits for whatever it left running.
    spawnSync(shell, [shell === bash ? '--norc' : '-f', '-c', text], {
      cwd: place.cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe'],
      timeout: 10_000,
    })
    const after = snapshot()
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (file) => before.get(file) !== after.get(file),
    )
    const records = fs.readFileSync(log, 'utf8').split('\x1e').slice(0, -1)
    const runs = records.map((record) => record.split('\x1f').slice(0, -1))
    counts.programs += runs.length
    counts.writes += changed.length
    const missed = [
      ...runs.filter((words) => !foreseesRun(needs, words)),
      ...changed.filter((file) => !foreseesWrite(file, after.get(file))),
    ]
    expect(missed, JSON.stringify(text)).toEqual([])
  })
  fc.assert(property, { numRuns: Number(process.env.RUNS ?? numRuns) })
  return counts
}

const SHELLS = [
  ['Bash', bash],
  ['zsh', zsh],
]

test.each(SHELLS)('%s runs no program and writes no file that was not foreseen', (_, shell) => {
  const lines = join`v=a.txt w=sub list=(a.txt new); set -- b.txt\n${line}\n${simple}`
  const { judged, unknown, programs, writes } = compareWith(shell, lines, 300)
  // Saying "cannot tell" to everything would pass too.
  expect(judged).toBeGreaterThan(unknown * 2)
  expect(Math.min(programs, writes)).toBeGreaterThan(judged / 2)
})

test.each(SHELLS)('nor does %s when quotes, comments and heredocs are nested at random', (_, shell) => {
  const scrap = pick(
    'pass',
    ' pass ',
    ';pass',
    '\npass\n',
    '$(pass)',
    '`pass`',
    '<(pass)',
    ' >n ',
    ...' \n\\\'"#`$(){};!E'.split(''),
    '\\\n',
    '\t',
    '\r',
    '\nE\n',
  )
  const pairs = [
    ['"', '"'],
    ["'", "'"],
    ["$'", "'"],
    ['`', '`'],
    ['$(', ')'],
    ['${v:-', '}'],
    ['${v#', '}'],
    ['${v/', '}'],
    ['${v/a/', '}'],
    ['${w:+', '}'],
    ['$((', '))'],
    ['${list[', ']}'],
    ['{a,', '}'],
    ['[', ']'],
    [' <<E\n', '\nE\n'],
    [" <<'E'\n", '\nE\n'],
    [' <<-E\n', '\n\tE\n'],
    [' #', '\n'],
    ['; [[ a =~ ', ' ]]'],
    ['; case a in ', ') ;; esac'],
    ['; list=(', ')'],
  ]
  const { nested } = fc.letrec((tie) => ({
    nested: fc
      .array(
        fc.oneof(
          { maxDepth: 3, depthIdentifier: 'nest' },
          scrap,
          fc.tuple(pick(...pairs), tie('nested')).map(([[open, close], text]) => open + text + close),
        ),
        { maxLength: 3 },
      )
      .map((parts) => parts.join('')),
  }))
  expect(compareWith(shell, join`v=a; : ${nested}${nested}`, 600).programs).toBeGreaterThan(20)
})

test('nor does zsh, given what it reads otherwise than Bash', () => {
  const zshWord = pick(
    ...String.raw`$list "$list" $\{list} $list[2] $\{list[2]} "$\{list[1,2]}" $\{list%.txt} $\{list:-x} $v[1] $\{v[1]} $* "$*" $10
      $v:r "$v:e" $w:h/n $v:s/a/n/ $\{v:r} $=s $\{=s} $~g $\{~g} $^list $#v $+v $\{(U)v} $\{$\{v}} $s $g $\{s} $(echo $g) $\{x:-*.txt}
      $\{v#$g} $\{v::=n} $\{x:-a b} {,n} {1..$k} {+..-}n n{a..c} *(.) *(e.pass.) ***/c.txt z* a<-> =pass k=~/h $"n" n} $argv $path`
      .replaceAll('$\\{', '${')
      .split(/\s+(?![$]g\)|b\})/),
  )
  const zshCommand = fc.oneof(
    {
      weight: 3,
      arbitrary: join`${pick('touch', 'pass', 'v=', 'echo x > ', 'set --', 'cd')} ${zshWord}`.map((text) =>
        text.replace('v= ', 'v='),
      ),
    },
    join`echo x ${pick('>!', '>>!', '&>!', '>&!', '10>', '> new >', '>|', '>>|')}${pick('', ' ')}${name}`,
    join`${pick('noglob', 'nocorrect', '-', 'exec', 'command', 'builtin', 'repeat 1', 'time')} ${pick('cd sub', 'eval pass', 'touch n', 'v=n')}`,
    join`echo new | ${pick('read v', 'v=n', 'cd sub', 'set -- n', 'read -A list', 'read -n v', 'mapfile v', 'sh <<< pass')}`,
    join`${pick('printf %d', 'return', 'shift', 'test -t', 'COLUMNS=', '((i = 1)); i=')} ${pick("'list[$(pass)]'", 'v=1')}`.map(
      (text) => text.replace('= ', '='),
    ),
    pick(
      'list=(n); list+=x',
      'list=()',
      '{touch n}',
      'chdir sub',
      'cd sub && pass &',
      'print -v v n',
      'argv=(n)',
      'v=n > $v',
      '> n',
      'NULLCMD=pass; > n',
      'functions[touch]=pass',
      'hash touch=$commands[pass]',
      'chpwd() { v=n; }; cd sub',
      "eval ': z*\nv=n'",
      "g() { trap 'v=n' EXIT; }; g",
      'status=n; touch $status',
      'match=n; [[ ab =~ (a) ]]; touch $match',
      'set -A list n',
      'set -',
    ),
  )
  const start = `v=a.txt w=sub/c list=(a.txt new) s='x y' g='*.txt' k=2; set -- b.txt 'p q'`
  const lines = join`${pick(start)}
${zshCommand}${pick('; ', '\n')}${fc.oneof(zshCommand, simple)}
touch $v ${pick('$list', '$1')}`
  const { judged, writes } = compareWith(zsh, lines, 300)
  expect(Math.min(judged, writes)).toBeGreaterThan(50)
})
