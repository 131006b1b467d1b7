import type { ParameterExpansionPart, ParameterOperation, Word } from 'unbash'
import { hasWildcard, wildcard } from '../search/wildcard.js'
import { mayAbort } from './aborts.js'
import { expandArithmetic } from './arithmetic.js'
import { isZsh, type Shell } from './model/analysis.js'
import { hasHole, listingIndex, mayBeSeveral, NUMBER, TEXT, WORDS } from './model/holes.js'
import { assign, isSetByShell } from './variables.js'
import { expandText } from './words.js'
import { refuseInZsh } from './zsh.js'

const NUMERIC = /^(?:[?$!#]|RANDOM|SECONDS|LINENO|PPID|E?UID|BASHPID|EPOCHSECONDS|PIPESTATUS)$/
const LONGEST_TRIMMED = 1024

/** The words of `$name`, or of `${name[index]}`. */
export function valuesOf(shell: Shell, name: string, index = '0'): readonly string[] {
  if (name === 'CAPCHAIN_HOME') {
    const reason = 'CAPCHAIN_HOME holds the keys and the store, which no agent may reach'
    shell.analysis.found.add({ need: 'protected', reason, advice: 'Use `capchain tree` to see what agents hold.' })
  }
  if (name === '@' || name === '*') return name === index || index === '0' ? listOf(shell, '@', name) : [TEXT]
  if (/^\d+$/.test(name)) return name === '0' ? listOf(shell, name, '0') : listOf(shell, '@', String(Number(name) - 1))
  if (NUMERIC.test(name) && !shell.state.variables.has(name)) return [NUMBER]
  return isSetByShell(name) ? [index === '@' ? WORDS : TEXT] : listOf(shell, name, index)
}

/** In Bash the bare name of a list is its first word. In zsh it is the whole list. */
export function bareValues(shell: Shell, name: string, inQuotes: boolean): readonly string[] {
  const values = valuesOf(shell, name)
  const whole = name === '*' ? valuesOf(shell, '@') : shell.state.variables.get(name)
  if (name === '@' || !whole || whole.length === 1 || !isZsh(shell)) return values
  return inQuotes ? listOf(shell, name === '*' ? '@' : name, '*') : whole
}

/** Zsh counts from 1, takes ranges, and picks characters out of a plain variable. */
function zshElement(shell: Shell, name: string, index: string): readonly string[] {
  const isList = (shell.state.variables.get(name)?.length ?? 0) > 1
  if (isList && /^[1-9]\d*$/.test(index)) return valuesOf(shell, name, String(Number(index) - 1))
  return NUMERIC.test(name) ? [NUMBER] : [TEXT]
}

function listOf({ state }: Shell, name: string, index: string): readonly string[] {
  const values = state.variables.get(name) ?? [WORDS]
  if (index === '@') return values
  if (index === '*') return [values.join(state.variables.has('IFS') ? TEXT : ' ').replaceAll(WORDS, TEXT)]
  if (values.length === 1 && listingIndex(values[0] as string) !== undefined) return values
  const isExact = /^(?:0|[1-9]\d*)$/.test(index) && !values.slice(0, Number(index) + 1).some(mayBeSeveral)
  return [isExact ? (values[Number(index)] ?? '') : TEXT]
}

/** An operand's quotes mean different things inside and outside double quotes, so only a plain one counts as known. */
function operandOf(shell: Shell, word: Word | undefined, isPattern = false): string {
  if (!word) return ''
  const text = expandText(shell, word)
  if (word.parts?.some((part) => part.type === 'SingleQuoted' && /\$[([{]|`/.test(part.value))) {
    shell.analysis.found.unknownCode('whether the quotes inside an expansion hold', 'Put the text in a variable first.')
  }
  // Zsh expands a glob that is typed here, has more wildcards, and takes those in a variable for plain text.
  const differs = /[(<|{]|^=/.test(text) || (hasWildcard(text) && (!isPattern || /[$`]/.test(word.text)))
  if (differs && isZsh(shell)) return TEXT
  return /['\\~]/.test(word.text) || (word.text.includes('"') && /[\s*?[]|^$/.test(text)) ? TEXT : text
}

function trim({ analysis }: Shell, value: string, operator: string, pattern: string): string {
  if (hasHole(value + pattern) || value.length + pattern.length > LONGEST_TRIMMED || pattern.includes('(')) return TEXT
  analysis.spend((value.length * (value.length + pattern.length)) / 10_000)
  const matches = wildcard(pattern)
  const lengths = Array.from({ length: value.length + 1 }, (_, length) => length)
  for (const length of operator.length === 2 ? lengths.reverse() : lengths) {
    const cut = operator[0] === '#' ? length : value.length - length
    const [start, end] = [value.slice(0, cut), value.slice(cut)]
    if (matches(operator[0] === '#' ? start : end)) return operator[0] === '#' ? end : start
  }
  return value
}

function applyDefault(shell: Shell, name: string, value: string, operator: string, operand: string): string {
  // TMPDIR is known whenever it is set.
  const isEmpty = value === '' || (name === 'TMPDIR' && !shell.state.variables.has(name))
  if (operator.endsWith('?')) return value
  const isUnsure = isEmpty ? !operator.startsWith(':') : hasHole(value)
  const fallback = isEmpty ? operand : value
  const result = operator.endsWith('+') ? (isEmpty ? '' : operand) : fallback
  const known = isUnsure ? (value === NUMBER && /^\d+$/.test(operand) ? NUMBER : TEXT) : result
  // The expansion may itself lie in a branch that is not taken.
  if (operator.endsWith('=') && (known !== value || value === TEXT)) assign(shell, name, [TEXT])
  return known
}

function apply(shell: Shell, name: string, value: string, operation: ParameterOperation): string {
  switch (operation.type) {
    case 'Default':
      return applyDefault(shell, name, value, operation.operator, operandOf(shell, operation.operand))
    case 'Remove':
      return trim(shell, value, operation.operator, operandOf(shell, operation.operand, true))
    case 'Replace': {
      const [from, to] = [operandOf(shell, operation.pattern), operandOf(shell, operation.replacement)]
      const isPlain = from !== '' && !hasHole(value + from) && !hasWildcard(from) && !/[&(\\]|^[#%]/.test(from + to)
      const mayIgnoreCase = shell.analysis.modes.has('loose-globs')
      if (
        !isPlain ||
        mayIgnoreCase ||
        !/^\/+$/.test(operation.operator) ||
        value.length * to.length > LONGEST_TRIMMED ** 2
      )
        return TEXT
      return operation.operator === '/' ? value.replace(from, () => to) : value.replaceAll(from, () => to)
    }
    case 'Slice':
      if (operation.length?.text.startsWith('=')) refuseInZsh(shell, '::=')
      for (const word of [operation.offset, operation.length])
        if (word) expandArithmetic(shell, expandText(shell, word))
      return TEXT
    case 'CaseModification':
      operandOf(shell, operation.operand)
      return TEXT
    case 'Names':
      return TEXT
    default:
      if (operation.type === 'Unknown' || !/^[QEUuLaAKk]$/.test(operation.operand.text)) {
        shell.analysis.found.unknownCode('what this kind of expansion runs')
      }
      return TEXT
  }
}

export function expandParameter(shell: Shell, part: ParameterExpansionPart, inQuotes: boolean): readonly string[] {
  const { parameter, prefix, operation } = part
  const index = part.index && expandText(shell, part.index)
  const isList = [parameter, index].some((text) => text === '@' || text === '*')
  if (index !== undefined && !isList) expandArithmetic(shell, index)
  if (prefix === '!' && operation?.type !== 'Names' && !(isList && index && !operation)) {
    shell.analysis.found.unknownCode('which variable an indirect expansion names', 'Name the variable itself.')
  }
  if (parameter === '') mayAbort(shell)
  if (/^\$\{(?:[(=~^+"]|\$[^}])/.test(part.text)) refuseInZsh(shell, 'this expansion')
  const values =
    index === undefined
      ? bareValues(shell, parameter, inQuotes && !operation)
      : !isList && isZsh(shell)
        ? zshElement(shell, parameter, index)
        : valuesOf(shell, parameter, index)
  const result = operation && apply(shell, parameter, isList || values.length > 1 ? TEXT : (values[0] ?? ''), operation)
  if (prefix === '#') return [NUMBER]
  const defaultsToList = operation?.type === 'Default' && /^[^$]*\$.*@/s.test(operation.operand?.text ?? '')
  if (prefix === '!' || (isList && operation) || defaultsToList) return [WORDS]
  return result === undefined ? values : [result]
}
