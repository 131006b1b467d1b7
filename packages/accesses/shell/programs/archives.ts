// An archive is not opened, so unpacking one counts as writing all that is in the folder.
import { before } from '../../../core/lists.js'
import { adding, EVERYTHING, quoted } from '../../search/selection.js'
import { escapeWildcards, hasWildcard, wildcard } from '../../search/wildcard.js'
import { doubtReading, type Program, takeOptions, useAs } from '../model/call.js'
import { useFile } from '../model/files.js'
import { TEXT } from '../model/holes.js'
import type { OptionTable } from '../model/options.js'
import { excluding } from './copiers.js'

const TAR: OptionTable = {
  '-c --create -r --append -u --update -A --concatenate --catenate --delete': 'flag',
  '-x --extract --get': 'flag',
  '-O --to-stdout': 'flag',
  '-P --absolute-names': 'flag',
  '-h --dereference': 'flag',
  '--remove-files': 'flag',
  '--checkpoint --list': 'attached',
  '-f --file': 'text',
  '-C --directory --cd': 'text',
  '--exclude': 'text',
  '--checkpoint-action': 'text',
  '--strip-components --transform --owner --group --mode --mtime --format -b -H': 'text',
  '-K --starting-file -L --tape-length -N --newer -V --label': 'text',
  '--one-top-level': 'attached',
  '-T --files-from': 'names',
  '-X --exclude-from': 'read',
  '--add-file': 'read-tree',
  '-g --listed-incremental --index-file --volno-file': 'write',
  '-I --use-compress-program --to-command -F --info-script --new-volume-script --rsh-command --rmt-command': 'script',
}

/** `tar czf a.tgz` is `tar -c -z -f a.tgz`. */
function withDashes([first = '-', ...rest]: readonly string[]): string[] {
  if (!/^[A-Za-z]+$/.test(first)) return first === '-' ? rest : [first, ...rest]
  return [
    ...[...first].flatMap((letter) => [`-${letter}`, ...(/[fCbHTXgIFKLNV]/.test(letter) ? rest.splice(0, 1) : [])]),
    ...rest,
  ]
}

export const tar: Program = (call) => {
  const args = withDashes(call.args)
  const given = takeOptions(call, TAR, {}, [], args)
  if (given.has('--checkpoint-action')) call.script(TEXT)
  if (given.values('-f').some((archive) => /^[^/]*:/.test(archive))) doubtReading(call, 'another host')
  for (const archive of given.values('-f')) useAs(call, given.has('-c') ? 'write' : 'read', archive)
  const operands = new Set(given.operands)
  // Both -C and --exclude hold only for the operands after them.
  const firstOperand = args.findIndex((arg) => operands.has(arg))
  const standsFirst = (pattern: RegExp) => args.findLastIndex((arg) => pattern.test(arg)) < firstOperand
  const filtered = excluding(given, given.has('-h'))
  const isFiltered =
    standsFirst(/^--exclude/) &&
    !args.some((arg) => /^--(?:anchored|no-wildcards)/.test(arg)) &&
    !given.values('--exclude').some((glob) => glob.endsWith('/'))
  const pack = () => {
    for (const file of given.has('-c') ? given.operands : []) {
      useFile(
        call,
        given.has('--remove-files') ? 'edit-tree' : 'read-tree',
        file,
        isFiltered ? filtered : { ...filtered, ...EVERYTHING },
      )
    }
  }
  for (const folder of given.values('-C')) {
    if (given.values('-C').length > 1 || !standsFirst(/^-\w*C|^--(?:directory|cd)/)) pack()
    useAs(call, 'folder', folder)
  }
  pack()
  const target = given.values('--one-top-level').at(-1) || '.'
  if (given.has('-x') && !given.has('-O')) useFile(call, 'write-tree', given.has('-P') ? TEXT : target)
}

export const zip: Program = (call) => {
  const excludesAt = before(call.args, (arg) => /^-[xi]$/.test(arg)).length
  const table: OptionTable = {
    '-m --move': 'flag',
    '-@ --names-stdin -R --recurse-patterns': 'flag',
    '-P -n -t -b': 'text',
    '-O --out': 'write',
    '--unzip-command': 'script',
  }
  const given = takeOptions(call, table, {}, ['read'], call.args.slice(0, excludesAt))
  const [archive = '-', ...files] = given.operands
  if (given.has('-@') || call.args.some((arg) => arg.startsWith('-TT'))) call.script(TEXT)
  const globs = call.args[excludesAt] === '-x' ? call.args.slice(excludesAt + 1) : []
  const skipped = globs.map((glob) => wildcard(glob.replace(/^\.\//, '')))
  useAs(call, 'write', archive)
  // Another option ends the list of patterns, and what follows it may be files.
  const later = globs.slice(before(globs, (glob) => /^[-@]/.test(glob)).length).filter((word) => !word.startsWith('-'))
  for (const file of [...files, ...later]) {
    const prefix = `${file.replace(/\/$/, '')}/`.replace(/^\.\//, '')
    // zip expands wildcards itself.
    useFile(call, given.has('-m') ? 'edit-tree' : 'read-tree', hasWildcard(file) ? TEXT : file, {
      enters: ({ path }) =>
        later.length > 0 || !globs.some((glob, at) => glob.endsWith('*') && skipped[at]?.(`${prefix}${path}/`)),
      includes: ({ path, type }) =>
        type !== 'folder' && (later.length > 0 || !skipped.some((matches) => matches(prefix + path))),
      follows: 'tree',
      advice: adding(
        ({ path, type }) => `-x ${quoted(escapeWildcards(prefix + path) + (type === 'folder' ? '/*' : ''))}`,
        ' at the end',
      ),
    })
  }
}

export const unzip: Program = (call) => {
  const given = takeOptions(call, { '-d': 'text', '-l -p -t -c -v -Z -z': 'flag', '-P': 'text' }, {}, ['write'])
  useAs(call, 'read', given.operands[0] ?? '')
  if (!given.has('-l')) useFile(call, 'write-tree', given.has('-:') ? TEXT : (given.values('-d').at(-1) ?? '.'))
}
