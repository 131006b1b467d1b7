// Bash evaluates a variable in arithmetic as an expression, and runs any `$(…)` in a subscript that it finds there.
import type { ArithmeticExpression } from 'unbash'
import { mayAbort } from './aborts.js'
import { isZsh, type Shell } from './model/analysis.js'
import { fillHoles, isVague, NUMBER, TEXT } from './model/holes.js'
import { valuesOf } from './parameters.js'
import { substitute } from './script.js'
import { assign, isSetByShell } from './variables.js'
import { expandQuoted } from './words.js'

const NAMES = /(?<![\w#])[A-Za-z_]\w*/g
const ASSIGNS = /(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--/

export const isNumeric = (text: string): boolean => !isVague(text) && /^[\d\s.+-]*$/.test(fillHoles(text, ''))

function cannotEvaluate({ analysis }: Shell): void {
  analysis.found.unknownCode(
    'what arithmetic on an unknown value would run',
    'Compare with [ "$n" -gt 0 ], or calculate with expr or awk.',
  )
}

function assignInteger(shell: Shell, name: string, values: readonly string[]): void {
  const { integers } = shell.analysis
  // What arithmetic leaves in a variable is not evaluated again.
  integers.delete(name)
  assign(shell, name, values)
  integers.add(name)
}

/** Checks an expression whose expansions are done. Only a command of its own is sure to run, and in this shell. */
export function checkArithmeticText(shell: Shell, text: string, isCommand = false): void {
  // Unknown digits after a letter would name some other variable.
  if (
    isVague(text) ||
    /[$`]/.test(text) ||
    text
      .split(NUMBER)
      .slice(0, -1)
      .some((piece) => /(?<!\w)[A-Za-z_]\w*$/.test(piece))
  )
    cannotEvaluate(shell)
  const assigns = ASSIGNS.test(text)
  // The old value of `i` in `i = 0` is never looked at.
  const [start = '', target] = (isCommand && /^\s*([A-Za-z_]\w*)\s*=\s*(?:0|[1-9]\d*)\s*$/.exec(text)) || []
  for (const name of new Set(text.slice(start.length).match(NAMES))) {
    shell.analysis.spend(1)
    // What the line never set comes from the person's own environment.
    const isInherited = !shell.state.variables.has(name) && !isSetByShell(name)
    const values = isInherited ? [] : valuesOf(shell, name, '@')
    if (!values.every(isNumeric)) cannotEvaluate(shell)
    // An assignment that fails or is skipped leaves an inherited value as it was.
    const mayKeepText = isInherited && (Object.hasOwn(shell.analysis.place.env, name) || /&&|\|\||\?/.test(text))
    if (assigns)
      assignInteger(shell, name, mayKeepText ? [TEXT] : values.length > 1 ? values.map(() => NUMBER) : [NUMBER])
  }
  if (target) assignInteger(shell, target, [NUMBER])
}

/** Where Bash wants a number, zsh takes any arithmetic. */
export function checkNumbers(shell: Shell, words: readonly string[]): void {
  for (const word of words) if (!isNumeric(word) && isZsh(shell)) checkArithmeticText(shell, word)
}

function textOf(shell: Shell, node: ArithmeticExpression): string {
  switch (node.type) {
    case 'ArithmeticBinary':
      return `${textOf(shell, node.left)} ${node.operator} ${textOf(shell, node.right)}`
    case 'ArithmeticUnary':
      return `${node.operator} ${textOf(shell, node.operand)}`
    case 'ArithmeticTernary':
      return [node.test, node.consequent, node.alternate].map((each) => textOf(shell, each)).join(' , ')
    case 'ArithmeticGroup':
      return `( ${textOf(shell, node.expression)} )`
    case 'ArithmeticCommandExpansion':
      return substitute(shell, node.script)
    case 'ArithmeticWord':
      if (node.parts) return expandQuoted(shell, node.parts)
      return node.value.replace(/\$([A-Za-z_]\w*|[\d?$!#])/g, (_, name) => valuesOf(shell, name).join(' '))
  }
}

export function checkArithmeticCommand(shell: Shell, expression: ArithmeticExpression | undefined): void {
  if (expression) checkArithmeticText(shell, textOf(shell, expression), true)
}

/** Arithmetic within a word, such as `$((…))` or a subscript. */
export function expandArithmetic(shell: Shell, expression: ArithmeticExpression | string): void {
  const text = typeof expression === 'string' ? expression : textOf(shell, expression)
  if (!/^(?:0|[1-9]\d*)$/.test(text)) mayAbort(shell)
  checkArithmeticText(shell, text)
}
