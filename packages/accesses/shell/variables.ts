import type { Assignment } from 'unbash'
import { mayAbort } from './aborts.js'
import { checkArithmeticText, expandArithmetic, isNumeric } from './arithmetic.js'
import { isZsh, type Shell } from './model/analysis.js'
import { TEXT } from './model/holes.js'
import { isVariableName, UNKNOWN_LIST, withVariable } from './model/state.js'
import { valuesOf } from './parameters.js'
import { runInChild } from './script.js'
import { expandText, expandWord } from './words.js'
import { checkVariableName, SET_BY_ZSH, TIED, ZSH_INTEGERS } from './zsh.js'

/** Usually exported already, or obeyed by the shell itself, so that setting one without `export` is enough. */
const OBEYED =
  /^(?:PATH|HOME|ENV|SHELL|CDPATH|GLOBIGNORE|EXECIGNORE|FUNCNEST|ZDOTDIR|PS4|PROMPT_COMMAND|POSIXLY_CORRECT|HISTFILE|TMPDIR|NODE_OPTIONS|(?:BASH|LD|DYLD|GIT|CAPCHAIN)_\w+)$/
/** Their values are commands, which other programs run. */
const COMMANDS =
  /^(?:(?:GIT_|GH_|MAN)?PAGER|(?:GIT_|GH_|GIT_SEQUENCE_)?EDITOR|VISUAL|BROWSER|GIT_(?:SSH|SSH_COMMAND|EXTERNAL_DIFF|PROXY_COMMAND)|(?:GIT|SSH|SUDO)_ASKPASS)$/
/** Bash evaluates what is assigned to these as arithmetic. */
const INTEGERS = /^(?:OPTIND|S?RANDOM|SECONDS|HISTCMD|LINENO)$/
const READ_ONLY = /^(?:E?UID|PPID|GROUPS|FUNCNAME|SHELLOPTS|BASHOPTS)$/

export const isSetByShell = (name: string): boolean => /^(?:_|-|OPTARG|FUNCNAME|DIRSTACK|COPROC|BASH_\w+)$/.test(name)

export function exportVariable(shell: Shell, name: string, value: string | undefined): void {
  shell.analysis.spend(shell.state.variables.size / 100)
  shell.analysis.found.variable(name)
  if (value && value !== 'cat' && COMMANDS.test(name)) runInChild(shell, `${value} "$@"`, { args: [] })
}

/** What setting a variable means to the shell itself, even for one command. */
export function noteSetting(shell: Shell, name: string, values: readonly string[]): void {
  const isZshInteger =
    (ZSH_INTEGERS.test(name) || shell.analysis.integers.has(name)) && !isNumeric(values.join(' ')) && isZsh(shell)
  if (isZshInteger) shell.analysis.unreliable.add(name)
  if (INTEGERS.test(name) || isZshInteger) checkArithmeticText(shell, values.join(' '))
  if (TIED.test(name) && isZsh(shell)) assign(shell, name.toUpperCase(), [values.join(':')])
  checkVariableName(shell, name)
}

/** Gives a variable a value. `name` may be any word, as it is for `read` or `printf -v`. */
export function assign(shell: Shell, name: string, values: readonly string[]): void {
  const { found, modes, unreliable } = shell.analysis
  if (!isVariableName(name)) {
    found.unknownCode('which variable is set', 'Use a plain variable name.')
    return
  }
  shell.analysis.spend(shell.state.variables.size / 100)
  noteSetting(shell, name, values)
  const mayBeRefused = unreliable.has(name) || READ_ONLY.test(name) || (SET_BY_ZSH.test(name) && isZsh(shell))
  if (mayBeRefused) mayAbort(shell)
  const isExported =
    OBEYED.test(name) ||
    COMMANDS.test(name) ||
    modes.has('exports-all') ||
    Object.hasOwn(shell.analysis.place.env, name)
  if (isExported) exportVariable(shell, name, values[0])
  else found.variable(name, true)
  // Assigning to an array by its bare name changes only its first element.
  const wasList = values.length === 1 && (shell.state.variables.get(name)?.length ?? 0) > 1
  shell.state = withVariable(shell.state, name, mayBeRefused || wasList ? UNKNOWN_LIST : values)
}

/** The values that `name=…`, `name+=…` or `name=(…)` leaves in the variable. */
export function assignedValues(shell: Shell, { name, value, append, index }: Assignment): readonly string[] {
  if (index) expandArithmetic(shell, expandText(shell, index))
  if (value.type === 'Word') {
    if (value.text.startsWith('(')) shell.analysis.found.unknownCode('what a list with text after it is')
    const text = expandText(shell, value)
    const addsElement = append && shell.analysis.lists.has(name) && isZsh(shell)
    return index || addsElement ? UNKNOWN_LIST : [append ? (valuesOf(shell, name)[0] ?? TEXT) + text : text]
  }
  shell.analysis.lists.add(name)
  const keyed = value.elements.filter(({ text }) => /^\[.*\]\+?=/s.test(text))
  for (const word of keyed) expandArithmetic(shell, expandText(shell, word).replace(/\]\+?=[^\]]*$/, ']'))
  const values = value.elements.flatMap((word) => expandWord(shell, word))
  return keyed.length > 0 ? UNKNOWN_LIST : append ? [...valuesOf(shell, name, '@'), ...values] : values
}
