// The builtins that change the shell itself. Those that only steer it need no grant, but can be denied.
import type { Frame, Shell } from './analysis.js'
import { checkArithmeticText } from './arithmetic.js'
import { dispatch } from './command.js'
import { mentionFiles, useFile } from './files.js'
import { changeFolder, clearFolders, popFolder, pushFolder } from './folders.js'
import { hasHole, isVague, listingIndex, NAME, NUMBER, TEXT, WORDS } from './holes.js'
import { launch } from './launch.js'
import { parseOptions } from './options.js'
import { isStream } from './programs/interpreters.js'
import { formatted } from './programs/printers.js'
import { runText } from './script.js'
import { either, type Flow, forgetting, UNKNOWN_LIST, withVariable } from './state.js'
import { assign, exportVariable, isVariableName } from './variables.js'

type Run = (shell: Shell, args: readonly string[], frame: Frame, environment: Map<string, string>) => Flow | undefined

const HARMLESS_SETTINGS =
  /^(?:[-+][euxvnECTmbh]*o?|errexit|nounset|pipefail|xtrace|verbose|errtrace|noclobber|monitor)$/
const GLOB_SETTINGS = /^(?:dotglob|nullglob|nocaseglob)$/
const HARMLESS_OPTIONS = /^(?:-[supq]+|globstar|extglob|failglob|nocasematch|inherit_errexit)$/

const nothing: Run = () => undefined
const opaque: Run = ({ analysis }, args) => {
  if (args.length > 0) analysis.found.unknownCode('what later commands mean once the shell is reconfigured')
}
const jump: Run = ({ state }, _, frame) => {
  frame.jumps.push(state)
}

/** Takes the settings of `set`, or of a shell's own command line, and gives the words after them. */
export function applySettings({ analysis }: Shell, args: readonly string[]): readonly string[] {
  const end = args.findIndex(
    (arg, at) => arg === '--' || !(/^[-+]./.test(arg) || /^[-+]\w*o$/.test(args[at - 1] ?? '')),
  )
  for (const setting of end < 0 ? args : args.slice(0, end)) {
    if (/^-\w*a|^allexport$/.test(setting)) analysis.modes.add('exports-all')
    const rest = setting.replace(/^([-+]\w*)a|^allexport$/, (_, start = '-') => start)
    if (!HARMLESS_SETTINGS.test(rest)) analysis.found.unknownCode('what later commands mean under this shell option')
  }
  return end < 0 ? [] : args.slice(end)
}

const declare =
  (keyword: string): Run =>
  (shell, args, frame) => {
    const { found, unreliable } = shell.analysis
    const flags = args.filter((arg) => /^[-+]/.test(arg)).join('')
    const exports = keyword === 'export' || flags.includes('x')
    if (/[^-+aAgprxluF]/.test(flags))
      found.unknownCode(`what \`${keyword}\` makes of later commands`, 'Use plain variables.')
    for (const arg of args.filter((each) => !/^[-+]/.test(each))) {
      const [, name = '', append, value] = /^(.*?)(?:(\+?)=(.*))?$/s.exec(arg) ?? []
      const isList = /[aA]/.test(flags) || (shell.state.variables.get(name)?.length ?? 1) !== 1
      if (value && (value.startsWith('(') || (isList && isVague(value))))
        found.unknownCode('what a quoted list would run')
      const scoped = keyword !== 'export' && keyword !== 'readonly'
      // `local` outside a function fails, and `-g` reaches past a local variable.
      const isDoubtful = /[Alug]/.test(flags) || (keyword === 'local' && !shell.state.variables.has('FUNCNAME'))
      if (isDoubtful) unreliable.add(name)
      if (value !== undefined) assign(shell, name, [append ? TEXT : value])
      else if (scoped || !isVariableName(name)) assign(shell, name, UNKNOWN_LIST)
      if (exports && isVariableName(name)) exportVariable(shell, name, shell.state.variables.get(name)?.[0])
      if (keyword === 'readonly' || flags.includes('r')) unreliable.add(name)
      if (scoped) frame.locals.add(name)
    }
  }

const read: Run = (shell, args, { input }) => {
  const given = parseOptions(args, { '-a -d -i -n -N -p -t -u': 'text' }, { stopsAtOperand: true })
  const names = [...given.operands, ...given.options.filter(({ name }) => name === '-a').map(({ value }) => value)]
  const line = input.trimEnd()
  const isWhole =
    names.length === 1 &&
    args.every((arg) => /^(?:-[rd]+|\w*)$/.test(arg)) &&
    given.options.every(({ value }) => !value)
  const isKnown =
    isWhole && !shell.analysis.modes.has('rewired-input') && (line === NUMBER || listingIndex(line) !== undefined)
  for (const name of names.length > 0 ? names : ['REPLY']) assign(shell, name, isKnown ? [line] : UNKNOWN_LIST)
}

const readLines: Run = (shell, args) => {
  const given = parseOptions(args, { '-d -n -O -s -u -c': 'text', '-C': 'text' })
  if (given.has('-C') || given.doubtful) shell.analysis.found.unknownCode('what the callback of mapfile runs')
  assign(shell, given.operands[0] ?? 'MAPFILE', UNKNOWN_LIST)
}

const source: Run = (shell, args, frame) => {
  const [file = ''] = args[0] === '--' ? args.slice(1) : args
  if (isStream(file) || isVague(file)) return runText(file === '/dev/stdin' ? frame.input : TEXT, [shell.state], frame)
  useFile(shell, 'read', file)
  mentionFiles(shell, args.slice(1))
  const changeable = [...shell.state.variables.keys()].filter((name) => !['HOME', 'PWD', 'TMPDIR'].includes(name))
  return either([forgetting(shell.state, changeable)])
}

const trap: Run = (shell, args) => {
  const [script = '-', ...signals] = args[0] === '--' ? args.slice(1) : args
  if (/^-[lp]?$|^$/.test(script)) return
  if (!signals.every((signal) => /^(?:(?:SIG)?(?:EXIT|ERR|INT|TERM|HUP|QUIT)|[0-3]|15)$/.test(signal))) {
    shell.analysis.found.unknownCode('what a trap that runs between commands changes', 'Trap only EXIT.')
  }
  shell.analysis.traps.push({
    script,
    states: [shell.state],
    resumes: signals.some((signal) => !/^(?:EXIT|0)$/.test(signal)),
  })
}

const unset: Run = (shell, args) => {
  for (const name of args.filter((arg) => !/^-[fvn]$/.test(arg))) {
    if (shell.state.functions.has(name))
      shell.analysis.found.unknownCode('what a name means once its function is unset')
    if (!isVariableName(name) || name === 'PATH') assign(shell, name, UNKNOWN_LIST)
    else shell.state = forgetting(shell.state, [name])
  }
}

/** `test -v 'a[…]'` evaluates the subscript. */
const test: Run = (shell, args) => {
  for (const [at, arg] of args.entries()) {
    if (args[at - 1] === '-v' && !isVariableName(arg)) checkArithmeticText(shell, arg)
    else if (isVague(args[at - 1] ?? '') && /\[.*[$`]/s.test(arg)) checkArithmeticText(shell, arg)
  }
}

const command: Run = (shell, args, frame, environment) => {
  const { has, operands } = parseOptions(args, { '-v -V': 'flag' }, { stopsAtOperand: true })
  if (operands.length === 0) return undefined
  frame.output.pop()
  if (!has('-v')) return dispatch(shell, operands, frame, environment)
  frame.output.push(operands.length === 1 ? `${NAME}/${operands[0]}\n` : TEXT)
  return undefined
}

const steering: Record<string, Run> = {
  ':': nothing,
  true: nothing,
  false: nothing,
  jobs: (shell, args, frame, environment) =>
    args.some((arg) => !/^-[lprs]+$|^%/.test(arg)) ? opaque(shell, args, frame, environment) : undefined,
  disown: nothing,
  umask: nothing,
  ulimit: nothing,
  dirs: (shell, args) => (args.length > 0 ? clearFolders(shell) : undefined),
  break: jump,
  continue: jump,
  return: jump,
  exit: (_, args) => (/^\d*$/.test(args.join(' ').replace(NUMBER, '')) ? either([]) : undefined),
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
  command,
  builtin: command,
  eval: (shell, args, frame) => runText((args[0] === '--' ? args.slice(1) : args).join(' '), [shell.state], frame),
  let: (shell, args) => void args.forEach((arg) => void checkArithmeticText(shell, arg)),
  getopts: (shell, [, name = '']) => void assign(shell, name, [TEXT]),
  wait: (shell, args) => void (args.some((arg) => /^-\w*p/.test(arg)) && assign(shell, TEXT, [])),
  hash: (shell, args, frame, environment) =>
    args.some((arg) => /^-\w*p/.test(arg) || hasHole(arg)) ? opaque(shell, args, frame, environment) : undefined,
  set(shell, args) {
    const rest = applySettings(shell, args)
    if (rest[0] !== undefined && hasHole(rest[0]))
      shell.analysis.found.unknownCode('which options `set` is given', 'Put -- first.')
    if (rest.length > 0)
      shell.state = withVariable(shell.state, '@', /^--?$/.test(rest[0] ?? '') ? rest.slice(1) : rest)
  },
  shift(shell, [count = '1']) {
    const args = shell.state.variables.get('@') ?? UNKNOWN_LIST
    const isExact = /^\d+$/.test(count) && Number(count) <= args.length && !args.join().includes(WORDS)
    shell.state = withVariable(shell.state, '@', isExact ? args.slice(Number(count)) : UNKNOWN_LIST)
  },
  shopt(shell, args, frame, environment) {
    if (args.some((arg) => GLOB_SETTINGS.test(arg))) shell.analysis.modes.add('loose-globs')
    return opaque(
      shell,
      args.filter((arg) => !GLOB_SETTINGS.test(arg) && !HARMLESS_OPTIONS.test(arg)),
      frame,
      environment,
    )
  },
  exec(shell, args, frame, environment) {
    const { operands } = parseOptions(args, { '-a': 'text' }, { stopsAtOperand: true })
    if (operands.length > 0) launch(shell, operands, { input: frame.input, environment })
  },
  ...Object.fromEntries(
    'alias enable fc bind complete compgen history setopt unsetopt emulate autoload zmodload'
      .split(' ')
      .map((name) => [name, opaque]),
  ),
}

const granted: Record<string, Run> = {
  cd: changeFolder,
  pushd: pushFolder,
  popd: popFolder,
  source,
  '.': source,
  printf(shell, args, frame) {
    const [first = '', second = ''] = args
    if (first.startsWith('-v')) assign(shell, first.slice(2) || second, [TEXT])
    else if (first.includes(WORDS) || (first.startsWith(TEXT) && args.length > 1) || /%[^a-zA-Z%]*l*n/.test(first))
      assign(shell, TEXT, [])
    else frame.output.splice(-1, 1, formatted(args))
  },
}

export const BUILTINS: Record<string, { readonly run: Run; readonly needsGrant: boolean }> = Object.fromEntries([
  ...Object.entries(steering).map(([name, run]) => [name, { run, needsGrant: false }]),
  ...Object.entries(granted).map(([name, run]) => [name, { run, needsGrant: true }]),
])
