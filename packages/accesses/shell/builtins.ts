// The builtins that change the shell itself. Those that only steer it need no grant, but can be denied.

import { checkArithmeticText, checkNumbers, isNumeric } from './arithmetic.js'
import { dispatch } from './command.js'
import { declare, read, readLines, unset } from './declarations.js'
import { changeFolder, clearFolders, popFolder, pushFolder } from './folders.js'
import { launch } from './launch.js'
import { isZsh, type Run } from './model/analysis.js'
import { mentionFiles, useFile } from './model/files.js'
import { hasHole, isVague, mayBeFlag, mayBeSeveral, NAME, NUMBER, TEXT, WORDS } from './model/holes.js'
import { parseOptions } from './model/options.js'
import { pathOf } from './model/paths.js'
import { applySettings, leadingSettings } from './model/settings.js'
import { after, either, type Flow, forgetting, joinFlows, UNKNOWN_LIST, union, withVariable } from './model/state.js'
import { entryFor } from './model/table.js'
import { isStream } from './programs/interpreters.js'
import { formatted } from './programs/printers.js'
import { runText } from './script.js'
import { assign } from './variables.js'
import { checkCommandName, refuseInZsh } from './zsh.js'

const GLOB_SETTINGS = /^(?:dotglob|nullglob|nocaseglob|nocasematch)$/
const HARMLESS_OPTIONS = /^(?:-[supq]+|globstar|extglob|inherit_errexit)$/

const nothing: Run = () => undefined
/** Refuses a builtin that changes what later commands mean, if any of its arguments matches. */
const opaque =
  (isRisky: (arg: string) => boolean): Run =>
  ({ analysis }, args) => {
    if (args.some(isRisky)) analysis.found.unknownCode('what later commands mean once the shell is reconfigured')
  }
const withFlag = (letter: string) => (arg: string) => mayBeFlag(arg) || (arg.startsWith('-') && arg.includes(letter))

const jump: Run = (shell, args, frame) => {
  checkNumbers(shell, args)
  frame.jumps.push(shell.state)
}

const source: Run = (shell, args, frame) => {
  const [file = '', ...rest] = args[0] === '--' ? args.slice(1) : args
  if (isStream(file) || isVague(file)) return runText(file === '/dev/stdin' ? frame.input : TEXT, [shell.state], frame)
  useFile(shell, 'read', file)
  mentionFiles(shell, rest)
  const start = rest.length > 0 ? forgetting(shell.state, ['@']) : shell.state
  const ends = shell.analysis.changes.scriptsIn(pathOf(shell, file)).map((text) => after(runText(text, [start], frame)))
  return either(union([shell.state], ...ends, ends.length > 0 ? frame.jumps : []))
}

const trap: Run = (shell, args, frame) => {
  const [script = '-', ...signals] = args[0] === '--' ? args.slice(1) : args
  if (/^-[lp]?$|^$/.test(script)) return
  if (!signals.every((signal) => /^(?:(?:SIG)?(?:EXIT|ERR|INT|TERM|HUP|QUIT)|[0-3]|15)$/.test(signal))) {
    shell.analysis.found.unknownCode('what a trap that runs between commands changes', 'Trap only EXIT.')
  }
  shell.analysis.traps.push({
    script,
    states: [shell.state],
    // In zsh a function has an EXIT of its own.
    resumes: (frame.locals !== undefined && isZsh(shell)) || signals.some((signal) => !/^(?:EXIT|0)$/.test(signal)),
  })
}

/** `test -v 'a[…]'` evaluates the subscript, and an unknown word may be that `-v`. */
const test: Run = (shell, args) => {
  const isRisky = (arg: string, at: number) =>
    arg.includes(WORDS) ||
    ((args[at - 1] === '-v' || mayBeFlag(args[at - 1] ?? '')) && (isVague(arg) || arg.includes('[')))
  checkNumbers(
    shell,
    args.filter((_, at) => args[at - 1] === '-t'),
  )
  if (args.some(isRisky))
    shell.analysis.found.unknownCode('what this test evaluates', 'Put double quotes around each variable.')
}

const command =
  (keyword: 'command' | 'builtin'): Run =>
  (shell, args, frame, environment) => {
    const { has, operands, options } = parseOptions(args, { '-v -V': 'flag' }, { stopsAtOperand: true })
    if (operands.length === 0) return undefined
    frame.output.pop()
    // With an option that it does not know, it runs nothing.
    const skipped: Flow = { passed: [], failed: options.length > 0 ? [shell.state] : [] }
    // In zsh it runs only programs, and never a builtin.
    if (!has('-v') && keyword === 'command' && builtinNamed(operands[0] ?? '') && isZsh(shell))
      return void frame.output.push(launch(shell, operands, { input: frame.input, environment }))
    if (!has('-v')) return joinFlows([skipped, dispatch(shell, operands, frame, environment)])
    frame.output.push(operands.length === 1 ? `${NAME}/${operands[0]}\n` : TEXT)
    return undefined
  }

const steering: Record<string, Run> = {
  ': true false disown umask ulimit': nothing,
  jobs: opaque(withFlag('x')),

  dirs: (shell, args) => (args.length > 0 ? clearFolders(shell) : undefined),
  'break continue return': jump,
  exit(shell, args) {
    checkNumbers(shell, args)
    return /^\d*$/.test(args.join(' ').replace(NUMBER, '')) ? either([]) : undefined
  },
  test,
  '[': test,
  export: declare('export'),
  declare: declare('declare'),
  typeset: declare('typeset'),
  local: declare('local'),
  readonly: declare('readonly'),
  unset,
  read,
  mapfile: readLines,
  readarray: readLines,
  trap,
  command: command('command'),
  builtin: command('builtin'),
  eval: (shell, args, frame) => runText((args[0] === '--' ? args.slice(1) : args).join(' '), [shell.state], frame),
  let(shell, args) {
    for (const arg of args) checkArithmeticText(shell, arg, args.length === 1)
  },
  getopts: (shell, [, name = '']) => void assign(shell, name, [TEXT]),
  wait: opaque(withFlag('p')),
  hash: opaque((arg) => withFlag('p')(arg) || arg.includes('=') || hasHole(arg)),
  set(shell, args) {
    const settings = leadingSettings(args)
    const rest = args.slice(settings.length)
    applySettings(shell, settings)
    if (rest[0] !== undefined && hasHole(rest[0]))
      shell.analysis.found.unknownCode('which options `set` is given', 'Put -- first.')
    if (settings.some((setting) => /^-\w*T/.test(setting))) refuseInZsh(shell, 'set -T')
    if (rest.length > 0 && (rest.join() !== '-' || isZsh(shell)))
      shell.state = withVariable(shell.state, '@', /^--?$/.test(rest[0] ?? '') ? rest.slice(1) : rest)
  },
  shift(shell, [count = '1', ...names]) {
    if (names.length > 0 || !isNumeric(count)) refuseInZsh(shell, 'this shift')
    const args = shell.state.variables.get('@') ?? UNKNOWN_LIST
    const isExact = /^\d+$/.test(count) && Number(count) <= args.length && !args.some(mayBeSeveral)
    shell.state = withVariable(shell.state, '@', isExact ? args.slice(Number(count)) : UNKNOWN_LIST)
  },
  shopt(shell, args, frame, environment) {
    if (args.some((arg) => GLOB_SETTINGS.test(arg))) shell.analysis.modes.add('loose-globs')
    return opaque((arg) => !GLOB_SETTINGS.test(arg) && !HARMLESS_OPTIONS.test(arg))(shell, args, frame, environment)
  },
  exec(shell, args, frame, environment) {
    const { operands } = parseOptions(args, { '-a': 'text' }, { stopsAtOperand: true })
    const [name = ''] = operands
    if (builtinNamed(name) || shell.state.functions.has(name)) refuseInZsh(shell, 'exec before a builtin or a function')
    checkCommandName(shell, operands)
    if (operands.length > 0) launch(shell, operands, { input: frame.input, environment })
  },
  'alias enable fc bind complete compgen history setopt unsetopt emulate autoload zmodload': opaque(() => true),
}

/** The arguments that a format may take for numbers. */
function numbersPrinted([format = '', ...args]: readonly string[]): readonly string[] {
  const conversions = format.replaceAll('%%', '').match(/%[^a-zA-Z]*[a-zA-Z]?/g) ?? []
  const isText = (conversion = '') => /^%[^*$]*[sbqc]$/.test(conversion)
  if (conversions.every(isText) && !isVague(format)) return []
  const isInOrder = !isVague(format) && !/[*$]/.test(conversions.join()) && !args.some(mayBeSeveral)
  return args.filter((_, at) => !isInOrder || !isText(conversions[at % conversions.length]))
}

const granted: Record<string, Run> = {
  cd: changeFolder,
  pushd: pushFolder,
  popd: popFolder,
  source,
  '.': source,
  printf(shell, args, frame) {
    const [first = '', second = ''] = args
    const storesCount = /%[^a-zA-Z%]*[hjlLtz]*n/.test(first === '--' ? second : first)
    checkNumbers(shell, numbersPrinted(first === '--' ? args.slice(1) : first === '-v' ? args.slice(2) : args))
    if (first.startsWith('-v')) assign(shell, first.slice(2) || second, [TEXT])
    else if (first.includes(WORDS) || (first.startsWith(TEXT) && args.length > 1) || storesCount)
      assign(shell, TEXT, [])
    else frame.output.splice(-1, 1, formatted(args))
  },
}

export function builtinNamed(name: string): { readonly run: Run; readonly needsGrant: boolean } | undefined {
  const free = entryFor(steering, name)
  const run = free ?? entryFor(granted, name)
  return run && { run, needsGrant: !free }
}
