// The builtins that set and unset variables.
import { checkNumbers } from './arithmetic.js'
import { type Frame, isZsh, type Run } from './model/analysis.js'
import { isVague, listingIndex, mayBeSeveral, NUMBER, TEXT } from './model/holes.js'
import { parseOptions } from './model/options.js'
import { forgetting, isVariableName, UNKNOWN_LIST } from './model/state.js'
import { assign, exportVariable } from './variables.js'
import { refuseInZsh } from './zsh.js'

export const declare =
  (keyword: string): Run =>
  (shell, args, frame) => {
    const { found, unreliable } = shell.analysis
    const flags = args.filter((arg) => /^[-+]/.test(arg)).join('')
    const exports = keyword === 'export' || flags.includes('x')
    if (flags.includes('F') && args.length > 1) refuseInZsh(shell, `${keyword} -F`)
    // These only print.
    if (
      /^(?:declare|typeset)$/.test(keyword) &&
      /^-[fFp]+$/.test(args[0] ?? '') &&
      flags === args[0] &&
      args.slice(1).every(isVariableName)
    )
      return
    if (/[^-+aAgprxluF]/.test(flags))
      found.unknownCode(`what \`${keyword}\` makes of later commands`, 'Use plain variables.')
    for (const arg of args.filter((each) => !/^[-+]/.test(each))) {
      const [, name = '', append, value] = /^(.*?)(?:(\+?)=(.*))?$/s.exec(arg) ?? []
      if (/[aA]/.test(flags)) shell.analysis.lists.add(name)
      const isList = /[aA]/.test(flags) || (shell.state.variables.get(name)?.length ?? 1) !== 1
      if (value && (value.startsWith('(') || (isList && isVague(value))))
        found.unknownCode('what a quoted list would run')
      const scoped = keyword !== 'export' && keyword !== 'readonly'
      // `local` outside a function fails, as does a flag that the keyword lacks. `-g` reaches past a local variable.
      const isDoubtful = (scoped ? /[AlugpF+]/ : /[^-a]/).test(flags) || (keyword === 'local' && !frame.locals)
      if (isDoubtful) unreliable.add(name)
      if (value !== undefined) assign(shell, name, [append ? TEXT : value])
      else if (scoped || !isVariableName(name)) assign(shell, name, UNKNOWN_LIST)
      if (exports && isVariableName(name)) exportVariable(shell, name, shell.state.variables.get(name)?.[0])
      if (keyword === 'readonly' || flags.includes('r')) unreliable.add(name)
      if (scoped) frame.locals?.add(name)
    }
  }

/** What each line of the input is, if they are all alike. */
function lineOf({ analysis, input }: Frame): string[] {
  const line = input.trimEnd()
  const isKnown = !analysis.modes.has('rewired-input') && (line === NUMBER || listingIndex(line) !== undefined)
  return isKnown ? [line] : UNKNOWN_LIST
}

export const read: Run = (shell, args, frame) => {
  const given = parseOptions(args, { '-a': 'text', '-d -i -n -N -p -t -u': 'text' }, { stopsAtOperand: true })
  const names = [...given.operands, ...given.values('-a')]
  const takesWholeLines = names.length === 1 && given.options.every(({ name, value }) => /^-[rd]$/.test(name) && !value)
  checkNumbers(
    shell,
    given.options.filter(({ name }) => name === '-t').map(({ value }) => value),
  )
  // To zsh, the word after most of these options is one more name.
  const extra = given.options.filter(
    ({ name, value }) => name !== '-d' && isVariableName(value.split('?')[0] as string),
  )
  for (const { value } of extra) if (isZsh(shell)) assign(shell, value.split('?')[0] as string, UNKNOWN_LIST)
  for (const name of names.length > 0 ? names : ['REPLY'])
    assign(shell, name, takesWholeLines ? lineOf(frame) : UNKNOWN_LIST)
}

export const readLines: Run = (shell, args, frame) => {
  const given = parseOptions(args, { '-d -n -O -s -u -c': 'text', '-C': 'text' })
  if (given.has('-C') || given.doubtful) shell.analysis.found.unknownCode('what the callback of mapfile runs')
  const lines = lineOf(frame).filter(mayBeSeveral)
  const isPlain = lines.length > 0 && given.options.every(({ name }) => name === '-t')
  const [name = 'MAPFILE'] = given.operands
  // Zsh has no such builtin, so the variable stays as it was.
  if (!isZsh(shell)) assign(shell, name, isPlain ? lines : UNKNOWN_LIST)
  else if (!shell.state.variables.has(name) && !Object.hasOwn(shell.analysis.place.env, name)) assign(shell, name, [])
}

export const unset: Run = (shell, args) => {
  for (const name of args.filter((arg) => !/^-[fvn]$/.test(arg))) {
    shell.analysis.spend(shell.state.variables.size / 100)
    if (shell.state.functions.has(name))
      shell.analysis.found.unknownCode('what a name means once its function is unset')
    if (!isVariableName(name) || name === 'PATH' || name === 'path') assign(shell, name, UNKNOWN_LIST)
    else shell.state = forgetting(shell.state, [name])
  }
}
