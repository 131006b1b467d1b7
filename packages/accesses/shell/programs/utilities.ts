// To add a program, say what its operands are and list every option that takes a value.
import { type Call, doubtReading, type Program, takeOptions, useAs } from '../model/call.js'
import { noteText } from '../model/files.js'
import { hasHole, NUMBER, TEXT } from '../model/holes.js'
import { pathsFor } from '../model/listings.js'
import { noteMade } from '../model/made-folders.js'
import { type Arguments, type OptionTable, parseOptions } from '../model/options.js'
import { NUMBERED, rewriting, utility } from './utility.js'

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
    '-D --patch-from': 'read',
    '--files --files0 --filelist': 'names',
    '--output-dir-flat --output-dir-mirror': 'write-tree',
  },
  with: { '-c -r': ['read-tree'], '-c': ['read'], '-r': ['edit-tree'] },
  makes: compressedNames,
})

const owner = utility({
  operands: ['text', 'write'],
  options: { '-R --recursive': 'flag', '--reference': 'read', '--from': 'text' },
  with: { '-R --reference': ['write-tree'], '--reference': ['write'], '-R': ['text', 'write-tree'] },
})

export const UTILITIES: Record<string, Program> = {
  cat: utility({ operands: ['read'], prints: 'lines' }),
  // The `c` of `-5c` takes no value.
  'head tail': rewriting(
    (args) => args.map((arg, at) => (at === 0 && /^-\d+[a-z]+$/.test(arg) ? '-q' : arg)),
    utility({
      operands: ['read'],
      options: { '-n --lines -c --bytes --pid -s --sleep-interval': 'text' },
      prints: 'lines',
      plain: /^(?:-n|-?n?\+?\d+)$/,
    }),
  ),
  wc: utility({
    operands: ['read'],
    options: { '--files0-from': 'names' },
    counts: (_, { operands }) => operands.length === 0,
  }),
  sort: utility({
    operands: ['read'],
    options: {
      '-k --key -t --field-separator -S --buffer-size --parallel --batch-size --sort': 'text',
      '-o --output -T --temporary-directory': 'create',
      '-y': 'attached',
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
  tee(call) {
    const { has, operands } = parseOptions(call.args, { '-a --append': 'flag' })
    utility({ operands: ['create'] })(call)
    for (const file of operands) noteText(call, file, call.input, has('-a'))
  },
  'tac rev bzcat xzcat zless more cksum sum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum': reader(),
  'readlink realpath': utility({ operands: ['mention'] }),
  shasum: reader({ '-a --algorithm': 'text' }),
  md5: reader({ '-s': 'text' }),
  nl: reader({
    '-b -d -f -h -i -l -n -s -v -w': 'text',
    '--body-numbering --header-numbering --footer-numbering --section-delimiter --number-separator': 'text',
  }),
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
  column: reader({
    '-s --separator -c --output-width -o --output-separator -N --table-columns -l --table-columns-limit': 'text',
    '-R --table-right -T --table-truncate -E --table-noextreme -W --table-wrap -H --table-hide -O --table-order':
      'text',
    '--table-name -r --tree -i --tree-id -p --tree-parent -C --table-column': 'text',
    '--table': 'flag',
    // In some versions it takes no value.
    '-n': 'mention',
  }),
  od: reader({ '-A -j -N -t': 'text' }),
  hexdump: reader({ '-n -s -e': 'text', '-f': 'read' }),
  zcat: utility({ operands: ['read'], options: RECURSIVE, with: { '-r': ['read-tree'] } }),
  // It takes more arguments from `@file`.
  strings: rewriting((args) => args.map((arg) => (arg.startsWith('@') ? TEXT : arg)), reader({ '-n -t -e': 'text' })),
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
    const options: OptionTable = {
      '-f --files-from': 'names',
      '-m --magic-file': 'text',
      '-e --exclude --exclude-quiet -F --separator -P --parameter': 'text',
    }
    const given = takeOptions(call, options)
    for (const list of given.values('-m')) for (const magic of list.split(':')) useAs(call, 'read-linked-tree', magic)
    for (const file of given.operands) useAs(call, 'read', file)
  },
  stat: utility({ operands: ['mention'], options: { '-c --format --printf': 'text' } }),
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
    operands: ['read-linked-tree'],
    options: {
      '-U -C -W --width -I --ignore-matching-lines -x --exclude -L --label -F -S': 'text',
      '-D --ifdef --show-function-line --starting-file --palette --line-format --changed-group-format': 'text',
      '--old-line-format --new-line-format --unchanged-line-format': 'text',
      '--old-group-format --new-group-format --unchanged-group-format': 'text',
      '--no-dereference': 'flag',
      '-X --exclude-from': 'read',
      '--from-file --to-file': 'read-linked-tree',
    },
    with: { '--no-dereference': ['read-tree'] },
  }),
  'sdiff diff3': reader({ '-w --width -I -L --label': 'text', '-o --output': 'write', '--diff-program': 'script' }),
  // They refuse the `..` that `folder/.*` may match.
  'rm unlink rmdir': rewriting(
    (args) => args.filter((arg) => !arg.endsWith('/..')),
    utility({ operands: ['remove'], options: RECURSIVE, with: { '-r': ['remove-tree'] } }),
  ),
  'rimraf trash': utility({ operands: ['remove-tree'] }),
  shred: utility({ operands: ['write'], options: { '-n --iterations -s --size': 'text', '--random-source': 'read' } }),
  mkdir(call) {
    const { operands, options, has } = takeOptions(call, { '-m --mode': 'text', '-p --parents': 'flag', '-v': 'flag' })
    const isPlain = has('-p') && options.every(({ group }) => group === '-p' || group === '-v')
    for (const folder of operands) useAs(call, has('-m') ? 'write' : 'make-folder', folder)
    for (const folder of isPlain && !operands.some(hasHole) ? operands : []) noteMade(call, folder)
  },
  mkfifo: utility({ operands: ['write'], options: { '-m --mode': 'text' } }),
  touch: utility({ operands: ['write'], options: { '-d --date -t': 'text', '-r --reference': 'mention' } }),
  truncate: utility({ operands: ['write'], options: { '-s --size': 'text', '-r --reference': 'mention' } }),
  sponge: utility({ operands: ['write'] }),
  'dos2unix unix2dos ed ex vi vim nvim nano emacs': utility({ operands: ['edit'], options: { '-c --cmd': 'text' } }),
  split: utility({
    operands: ['read', 'write'],
    options: {
      '-a --suffix-length -b --bytes -C --line-bytes -l --lines -n --number -t --separator': 'text',
      '--additional-suffix': 'text',
      '--filter': 'script',
    },
    makes: (_, { operands, values }) => [`${operands[1] ?? 'x'}aa${values('--additional-suffix').at(-1) ?? ''}`],
  }),
  csplit: utility({
    operands: ['read', 'text'],
    options: { '-f --prefix': 'text', '-b --suffix-format': 'text', '-n --digits': 'text' },
    makes: (_, { values, doubtful }) => [
      doubtful
        ? TEXT
        : (values('-f').at(-1) ?? 'xx') + (values('-b').at(-1) ?? '%d').replace(/%[^a-z]{0,9}[a-z]/i, NUMBER),
    ],
  }),
  // `-x` is a mode here, not an option.
  chmod: rewriting((args) => args.map((arg) => arg.replace(/^-(?=[rwxXstugoa0-7][rwxXstugoa0-7,+=-]*$)/, 'a-')), owner),
  'chown chgrp chattr chflags': owner,
  'gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd': compressor,
  // BSD's `e` shows the variables of other processes.
  ps: (call) =>
    void (
      call.args.some(
        (arg, at) => /^(?=[A-Za-z]+$).*e|^-\w*E/.test(arg) && !/^-\w*[oOpuUC]$|^--/.test(call.args[at - 1] ?? ''),
      ) && doubtReading(call, 'e')
    ),
  lsof: (call) => void takeOptions(call, { '-i -s -p -c -u -d -F': 'attached' }),
  hostname: (call) => void (call.args.some((arg) => !/^-[sfiI]$/.test(arg)) && doubtReading(call, 'a name')),
  dd(call) {
    for (const arg of call.args) {
      const [, key, value = arg] = /^(\w+)=(.*)$/s.exec(arg) ?? []
      useAs(call, key === 'if' ? 'read' : key === 'of' ? 'write' : key ? 'text' : 'edit', value)
    }
  },
  'sleep kill pkill pgrep uname whoami id printenv type whereis expr yes df uptime': () => undefined,
}
