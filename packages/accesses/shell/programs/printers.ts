// Programs whose output often becomes part of a later command.

import path from 'node:path'
import { type Program, takeOptions, useAs } from '../model/call.js'
import { hasHole, isVague, listingIndex, mayBeFlag, NAME, NUMBER, TEXT } from '../model/holes.js'
import { parseOptions } from '../model/options.js'
import { pathOf } from '../model/paths.js'
import { NUMBERED, someLines } from './utility.js'

const arePlain = (args: readonly string[]): boolean => args.every((arg) => /^[^-]/.test(arg) && !hasHole(arg))

/** What `printf` prints, for formats that hold nothing but `%s` and line ends. */
export function formatted([format = '', ...args]: readonly string[]): string {
  if (hasHole(format) || /^-|%(?!s)|\\(?!n)/.test(format) || args.some(isVague)) return TEXT
  const rest = [...args]
  let text = ''
  do text += format.replaceAll('\\n', '\n').replaceAll('%s', () => rest.shift() ?? '')
  while (rest.length > 0 && rest.length < args.length && text.length < 1 << 20)
  return rest.length > 0 && rest.length < args.length ? TEXT : text
}

const mktemp: Program = (call) => {
  const given = takeOptions(call, { '-p': 'text', '--tmpdir': 'attached', '-t': 'flag', '--suffix': 'text' })
  const [template] = given.operands
  const [chosen] = [...given.values('-p'), ...given.values('--tmpdir')]
  const temporary = call.state.variables.get('TMPDIR')?.[0] ?? '/tmp'
  const folder = chosen || (template === undefined || chosen === '' || given.has('-t') ? temporary : '.')
  const name = (template ?? 'tmp.XXXXXXXXXX') + given.values('--suffix').join('')
  const file = path.isAbsolute(name) ? name : `${folder.replace(/\/$/, '')}/${name}`
  useAs(call, 'write', file)
  // If it fails it prints nothing, and `$dir/x` is then `/x`.
  const isSure =
    name.includes('XXX') &&
    given.options.every((option) => /^-[dpt]$|^--(?:directory|tmpdir|suffix)$/.test(option.name))
  return isSure && given.operands.length <= 1 && call.analysis.changes.canSurelyEnter(path.dirname(pathOf(call, file)))
    ? `${file}\n`
    : undefined
}

const date: Program = (call) => {
  const { operands, has } = takeOptions(call, {
    '-d --date -v': 'text',
    '-f --file': 'read',
    '-r --reference': 'mention',
    '-I': 'attached',
    '-s --set': 'text',
  })
  // Every expiry rests on the clock.
  if (has('-s') || operands.some((word) => /^\d/.test(word) && !call.args.includes('-j'))) {
    call.analysis.found.add({ need: 'resource', scope: 'admin', resource: 'cmd:date' })
  }
  const format = /^\+((?:%[YymdHMSsNjF]|%3N|[\w:.-])+)$/.exec(operands.join(' '))?.[1]
  const cannotFail = call.args.every((arg) => arg === '-u' || arg.startsWith('+'))
  if (!format || !(cannotFail || format === '%s')) return undefined
  return `${format.replaceAll('%F', '%Y-%m-%d').replace(/(?:%3?.)+/g, NUMBER)}\n`
}

export const PRINTERS: Record<string, Program> = {
  // Some shells' echo reads backslashes.
  echo: ({ args }) =>
    args.some((arg) => arg.includes('\\')) || /^-[neE]*$/.test(args[0] ?? '') || mayBeFlag(args[0] ?? '')
      ? undefined
      : `${args.join(' ')}\n`,
  printf: ({ args }) => formatted(args),
  pwd: ({ args, state }) => (args.length === 0 && !state.cwd.includes('..') ? `${state.cwd}\n` : undefined),
  dirname: ({ args }) =>
    args.length === 1 && arePlain(args) ? `${path.posix.dirname(args[0] as string)}\n` : undefined,
  basename: ({ args }) =>
    args.length > 0 && args.length <= 2 && arePlain(args)
      ? `${path.posix.basename(args[0] as string, args[1]) || path.posix.basename(args[0] as string) || '/'}\n`
      : undefined,
  which: ({ args }) => (args.length === 1 && arePlain(args) ? `${NAME}/${args[0]}\n` : undefined),
  'seq nproc': ({ args }) =>
    args.every((arg) => /^\d*$/.test(arg.replaceAll(NUMBER, ''))) ? `${NUMBER}\n` : undefined,
  // Trimming a count, or ending each path with a NUL, changes nothing that matters.
  tr(call) {
    const { operands } = parseOptions(call.args, {})
    const isListing = listingIndex(call.input.trimEnd()) !== undefined
    return (
      isListing
        ? operands.join(' ') === '\\n \\0' && call.args.length === 2
        : call.args[0] === '-d' && call.input !== NUMBERED
    )
      ? someLines(call)
      : undefined
  },
  mktemp,
  date,
}
