// The subcommands of git that take the options of `git log` and `git diff`.
import path from 'node:path'
import { exists } from '../../files/disk.js'
import { type Call, doubtOptions, takeOptions, useAs } from '../model/call.js'
import { hasHole, mayBeFlag, NAME } from '../model/holes.js'
import type { Arguments, OptionTable } from '../model/options.js'
import { pathOf } from '../model/paths.js'
import { mention, pathspecs, topLevel } from './git-paths.js'
import { isHarmless } from './harmless-options.js'

type Args = readonly string[]

const FILE_OPTION = /^--(?:output|no-index|contents|ignore-revs-file|signature-file)(?:=|$)/

function takeHistory(call: Call, args: Args, own: OptionTable = {}): Arguments {
  const table: OptionTable = {
    '--output': 'create',
    '-S -G -I --grep --author --since --until -n': 'text',
    '--committer --grep-reflog --decorate-refs --decorate-refs-exclude': 'text',
    '--after --before --max-count --skip --date --encoding --glob --exclude --src-prefix --dst-prefix --line-prefix':
      'text',
    '--diff-filter --diff-algorithm --word-diff-regex --ignore-matching-lines --anchored --find-object': 'text',
    '--word-diff --decorate --color --stat --format --pretty -U -M -C -B': 'attached',
    '-L': 'attached',
    '-O': 'mention',
    ...own,
  }
  const given = takeOptions(call, table, {}, ['read'], args)
  // Too many options take a value to list. One of them may take the `--` or the `-S` that seems to hide this word.
  const mayShift = given.options.some((option) => !option.isListed && !isHarmless('git log', option.name))
  const words = [...given.operands, ...given.options.map(({ value }) => value)]
  if (words.some((word) => FILE_OPTION.test(word) || (mayShift && mayBeFlag(word)))) doubtOptions(call, ['edit'])
  mention(call, [...given.operands, ...given.values('-L').map((range) => range.replace(/^.*:/, ''))])
  return given
}

/** Given a path outside the repository, or no repository, diff compares any two files. */
function comparesFiles(call: Call, { has, operands }: Arguments): boolean {
  if (has('--no-index')) return true
  if (!call.args.includes('diff')) return false
  const isOutside = (word: string) => path.isAbsolute(word) || /^\.\.(?:\/|$)/.test(path.posix.normalize(word))
  return (
    operands.some(isOutside) || (operands.filter((word) => exists(pathOf(call, word))).length > 1 && !topLevel(call))
  )
}

export function history(call: Call, args: Args): string | undefined {
  const given = takeHistory(call, args)
  if (comparesFiles(call, given)) for (const file of given.operands) useAs(call, 'read-tree', file)
  const flags = args.filter((arg) => arg.startsWith('-') && !/^(?:--|-n?\d*|--reverse|--all|--no-merges)$/.test(arg))
  if (/^--(?:format|pretty)=(?:t?format:)?%[hH]$/.test(flags.join(' ')) && call.args.includes('log')) return `${NAME}\n`
  const listsNames =
    call.args.includes('diff') &&
    flags.includes('--name-only') &&
    flags.every((flag) => /^--(?:name-only|cached|staged|diff-filter=\w+)$|^-z$/.test(flag))
  if (!listsNames || hasHole(call.state.cwd)) return undefined
  return `${call.analysis.list([{ root: call.state.cwd, selection: pathspecs(call, [], {}) }], call.state.cwd)}\n`
}

export const shortlog = (call: Call, args: Args): undefined =>
  void takeHistory(call, args, { '-n --committer': 'flag' })

/** It prints the lines of these files that it cannot make sense of. */
export const blame = (call: Call, args: Args): undefined =>
  void takeHistory(call, args, { '-n': 'flag', '--ignore-rev': 'text', '-S --contents --ignore-revs-file': 'read' })

export function formatPatch(call: Call, args: Args): undefined {
  const { has, values } = takeHistory(call, args, {
    '-n': 'flag',
    '-o --output-directory': 'write',
    '--suffix': 'text',
    '-v --signature --subject-prefix --to --cc --add-header --in-reply-to': 'text',
    '--signature-file --description-file': 'read',
  })
  if (has('--stdout') || has('--output')) return
  useAs(call, 'write', `${values('-o').at(-1) || '.'}/0001${values('--suffix').at(-1) ?? '.patch'}`)
}

export const fastExport = (call: Call, args: Args): undefined =>
  void takeHistory(call, args, {
    '--export-marks --export-pack-edges': 'write',
    '--import-marks --import-marks-if-exists': 'read',
  })
