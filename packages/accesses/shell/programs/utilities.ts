// To add a program, say what its operands are and list every option that takes a value.
import { type Call, type Program, useAs } from '../call.js'
import { mayBeSeveral, TEXT } from '../holes.js'
import { pathsFor } from '../listings.js'
import type { Arguments, OptionTable } from '../options.js'
import { NUMBERED, utility } from './utility.js'

const reader = (options: OptionTable = {}): Program => utility({ operands: ['read'], options })
const RECURSIVE: OptionTable = { '-r -R --recursive': 'flag' }

const SUFFIXES: Record<string, string> = { g: '.gz', b: '.bz2', x: '.xz', z: '.zst' }

/** `a` becomes `a.gz`, and `a.gz` becomes `a`. */
function compressedNames(call: Call, { has, values, operands }: Arguments): string[] {
  const suffix = values('-S').at(-1) ?? SUFFIXES[call.name.replace(/^un/, '').charAt(0)] ?? ''
  const unpacks = call.name.includes('un') || has('-d')
  const files = has('-c') || has('-o') ? [] : operands.filter((word) => word !== '-')
  return files
    .flatMap((word) => pathsFor(call, word))
    .map((file) => {
      if (!unpacks) return file + suffix
      return file.endsWith(suffix)
        ? file.slice(0, -suffix.length)
        : file.replace(/\.t\w+$/, '.tar').replace(/[-_.]g?z$/i, '')
    })
}

const compressor = utility({
  operands: ['edit'],
  options: {
    '-c --stdout --to-stdout -l --list -t --test': 'flag',
    ...RECURSIVE,
    '-d --decompress --uncompress': 'flag',
    '-S --suffix': 'text',
    '-T --threads': 'text',
    '-o': 'write',
  },
  with: { '-c -r': ['read-tree'], '-c': ['read'], '-r': ['edit-tree'] },
  makes: compressedNames,
})

const owner = utility({
  operands: ['text', 'write'],
  options: { '-R --recursive': 'flag', '--reference': 'read', '--from': 'text' },
  with: { '-R --reference': ['write-tree'], '--reference': ['write'], '-R': ['text', 'write-tree'] },
})

/** Lets a program's own syntax be rewritten into what the table can describe. */
const rewriting =
  (rewrite: (args: readonly string[]) => readonly string[], program: Program): Program =>
  (call) =>
    program({ ...call, args: rewrite(call.args) })

/** `--arg name value` takes two words, of which only the second matters. */
const withoutNames = (args: readonly string[]): string[] =>
  args.filter(
    (arg, at) => mayBeSeveral(arg) || !/^--(?:arg|argjson|slurpfile|rawfile|argfile)$/.test(args[at - 1] ?? ''),
  )

export const UTILITIES: Record<string, Program> = {
  cat: utility({ operands: ['read'], prints: 'lines' }),
  'head tail': utility({
    operands: ['read'],
    options: { '-n --lines -c --bytes --pid -s --sleep-interval': 'text' },
    prints: 'lines',
    plain: /^(?:-n|-?n?\+?\d+)$/,
  }),
  wc: utility({
    operands: ['read'],
    options: { '--files0-from': 'names' },
    counts: (_, { operands }) => operands.length === 0,
  }),
  sort: utility({
    operands: ['read'],
    options: {
      '-k --key -t --field-separator -S --buffer-size --parallel --batch-size --sort': 'text',
      '-o --output -T --temporary-directory': 'write',
      '--compress-program': 'script',
      '--files0-from': 'names',
      '--random-source': 'read',
    },
    prints: 'lines',
    plain: /^-[unrVfzhR]+$|^-[tk]./,
  }),
  uniq: utility({
    operands: ['read', 'write'],
    options: { '-f --skip-fields -s --skip-chars -w --check-chars': 'text' },
    prints: 'lines',
  }),
  tee: utility({ operands: ['write'] }),
  'tac rev zcat bzcat xzcat zless more cksum sum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum':
    reader(),
  'readlink realpath': utility({ operands: ['mention'] }),
  shasum: reader({ '-a --algorithm': 'text' }),
  md5: reader({ '-s': 'text' }),
  nl: reader({ '-b -d -f -h -i -l -n -s -v -w': 'text' }),
  cut: utility({
    operands: ['read'],
    options: { '-b --bytes -c --characters -d --delimiter -f --fields --output-delimiter': 'text' },
    counts: ({ args, input }) => input === NUMBERED && /^(?:-d:-f1|-f1-d:)$/.test(args.join('')),
  }),
  paste: reader({ '-d --delimiters': 'text' }),
  join: reader({ '-a -e -j -o -t -v -1 -2': 'text' }),
  'comm cmp pr tsort look': reader(),
  'fold fmt': reader({ '-w --width': 'text' }),
  'expand unexpand': reader({ '-t --tabs': 'text' }),
  column: reader({ '-s --separator -c -o -N': 'text' }),
  od: reader({ '-A -j -N -t': 'text' }),
  hexdump: reader({ '-n -s -e': 'text', '-f': 'read' }),
  strings: reader({ '-n -t -e': 'text' }),
  // It has no clusters: `-ps` is `-p`, and `-cols` is `-c`.
  xxd: rewriting(
    (args) => args.map((arg) => arg.replace(/^--?([a-zA-Z])[a-z]*$/, '-$1')),
    utility({ operands: ['read', 'write'], options: { '-l -s -c -g -o -n -R': 'text' } }),
  ),
  'base64 base32': reader({ '-w --wrap -b': 'text', '--input': 'read', '-o --output': 'write' }),
  less: reader({ '-o -O --log-file': 'write', '-p -x -P': 'text' }),
  'bat batcat': reader({
    '-l --language -r --line-range -H --style --theme --color --paging': 'text',
    '--pager': 'script',
  }),
  file: (call) => {
    // It compiles a magic file into the working folder.
    if (call.args.some((arg) => /^-[A-Za-z]*C|^--co/.test(arg))) useAs(call, 'write', TEXT)
    return reader({ '-f --files-from': 'names', '-m --magic-file': 'read', '-e -F': 'text' })(call)
  },
  stat: utility({ operands: ['mention'], options: { '-c --format --printf': 'text' } }),
  du: utility({ operands: ['mention'], options: { '-d --max-depth --exclude': 'text', '--files0-from': 'names' } }),
  iconv: reader({ '-f --from-code -t --to-code': 'text', '-o --output': 'write' }),
  shuf: utility({
    operands: ['read'],
    options: {
      '-n --head-count -i --input-range': 'text',
      '-e --echo': 'flag',
      '-o --output': 'write',
      '--random-source': 'read',
    },
    with: { '-e': ['text'] },
  }),
  // Given two folders, diff shows the files directly in them even without -r.
  'diff colordiff': utility({
    operands: ['read-tree'],
    options: {
      '-U -C -W --width -I --ignore-matching-lines -x --exclude -L --label -F -S': 'text',
      '-X --exclude-from': 'read',
      '--from-file --to-file': 'read-tree',
    },
  }),
  'sdiff diff3': reader({ '-w --width -I -L --label': 'text', '-o --output': 'write', '--diff-program': 'script' }),
  'jq gojq': rewriting(
    withoutNames,
    utility({
      operands: ['text', 'read'],
      options: {
        '--arg --argjson --indent -L': 'text',
        '--slurpfile --rawfile --argfile': 'read',
        '-f --from-file': 'flag',
        '--args --jsonargs --slurp': 'flag',
      },
      with: { '-f': ['read'] },
      counts: (_, { operands, options }) =>
        /^(?:[\w.[\]| ]*\| *)?length$/.test(operands[0] ?? '') && options.every(({ name }) => /^-[rs]$/.test(name)),
    }),
  ),
  yq: rewriting(
    (args) => (/^(?:e|ea|eval|eval-all)$/.test(args[0] ?? '') ? args.slice(1) : args),
    utility({
      operands: ['operand', 'read'],
      options: {
        '-i --inplace --in-place': 'flag',
        '-o --output-format -p --input-format -I --indent': 'text',
        '--from-file': 'read',
      },
      with: { '-i --from-file': ['edit'], '-i': ['operand', 'edit'] },
    }),
  ),
  // They refuse the `..` that `folder/.*` may match.
  'rm unlink rmdir': rewriting(
    (args) => args.filter((arg) => !arg.endsWith('/..')),
    utility({ operands: ['remove'], options: RECURSIVE, with: { '-r': ['remove-tree'] } }),
  ),
  'rimraf trash': utility({ operands: ['remove-tree'] }),
  shred: utility({ operands: ['write'], options: { '-n --iterations -s --size': 'text', '--random-source': 'read' } }),
  'mkdir mkfifo': utility({ operands: ['write'], options: { '-m --mode': 'text' } }),
  touch: utility({ operands: ['write'], options: { '-d --date -t': 'text', '-r --reference': 'mention' } }),
  truncate: utility({ operands: ['write'], options: { '-s --size': 'text', '-r --reference': 'mention' } }),
  sponge: utility({ operands: ['write'] }),
  'dos2unix unix2dos ed ex vi vim nvim nano emacs': utility({ operands: ['edit'], options: { '-c --cmd': 'text' } }),
  split: utility({
    operands: ['read', 'write'],
    options: { '-a -b --bytes -C -l --lines -n --number -t --additional-suffix': 'text', '--filter': 'script' },
    makes: (_, { operands }) => [`${operands[1] ?? 'x'}aa`],
  }),
  // `-x` is a mode here, not an option.
  chmod: rewriting((args) => args.map((arg) => arg.replace(/^-(?=[rwxXstugoa0-7][rwxXstugoa0-7,+=-]*$)/, 'a-')), owner),
  'chown chgrp chattr chflags': owner,
  'gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd': compressor,
  dd(call) {
    for (const arg of call.args) {
      const [, key, value = arg] = /^(\w+)=(.*)$/s.exec(arg) ?? []
      useAs(call, key === 'if' ? 'read' : key === 'of' ? 'write' : key ? 'text' : 'edit', value)
    }
    return undefined
  },
  'sleep kill pkill pgrep ps lsof uname whoami id hostname printenv type whereis expr yes df uptime': () => undefined,
}
