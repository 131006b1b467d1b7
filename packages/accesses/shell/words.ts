// Expands words as Bash does: braces, `~`, variables and substitutions, then splitting and globs.
import type { Word, WordPart } from 'unbash'
import { escapeWildcards, hasWildcard } from '../search/wildcard.js'
import { expandArithmetic } from './arithmetic.js'
import type { Shell } from './model/analysis.js'
import { listingIndex, NUMBER, TEXT, untrusted, WORDS } from './model/holes.js'
import { listingOf } from './model/listings.js'
import { expandParameter, valuesOf } from './parameters.js'
import { expandGlob } from './pathnames.js'
import { substitute } from './script.js'

/** `typed` is unquoted text of the line, `loose` the result of an unquoted expansion, and `break` ends a word. */
interface Piece {
  readonly kind: 'typed' | 'quoted' | 'loose' | 'break'
  readonly text: string
}

const quoted = (text: string): Piece => ({ kind: 'quoted', text })
const partsOf = (word: Word): readonly WordPart[] =>
  word.parts ?? [{ type: 'Literal', text: word.text, value: word.value, pos: word.pos, end: word.end }]

/** The parser takes a few odd spellings for plain text in which Bash finds a command. */
function checkLiteral({ analysis }: Shell, raw: string, inQuotes: boolean): void {
  const opener = inQuotes ? /`|\$\(/ : /`|[$<>]\(/
  if (opener.test(raw.replaceAll('\\\n', '').replace(/\\./gs, '_'))) {
    analysis.found.unknownCode('whether this word holds a command', 'Quote it, or write it more simply.')
  }
}

function listPieces(values: readonly string[], inQuotes: boolean): Piece[] {
  const kind = inQuotes ? 'quoted' : 'loose'
  return values.flatMap((text, at): Piece[] =>
    at > 0
      ? [
          { kind: 'break', text: ' ' },
          { kind, text },
        ]
      : [{ kind, text }],
  )
}

function piecesOf(shell: Shell, part: WordPart, inQuotes: boolean): Piece[] {
  switch (part.type) {
    case 'Literal':
      checkLiteral(shell, part.text, inQuotes)
      return [quoted(part.value)]
    case 'SingleQuoted':
      return [quoted(part.value)]
    case 'AnsiCQuoted':
      return [quoted(untrusted(part.value.split('\0')[0] as string))]
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.length > 0 ? part.parts.flatMap((child) => piecesOf(shell, child, true)) : [quoted('')]
    case 'SimpleExpansion':
      return listPieces(valuesOf(shell, part.text.slice(1).replaceAll('\\\n', '')), inQuotes)
    case 'ParameterExpansion':
      return listPieces(expandParameter(shell, part), inQuotes)
    case 'CommandExpansion':
      if (part.text.startsWith('${'))
        shell.analysis.found.unknownCode('what a substitution in the same shell changes', 'Use $(…).')
      return listPieces([substitute(shell, part.script).replace(/(?<!\n)\n+$/, '')], inQuotes)
    case 'ProcessSubstitution':
      substitute(shell, part.script)
      return [quoted('/dev/fd/63')]
    case 'ArithmeticExpansion':
      expandArithmetic(shell, part.expression ?? '')
      return [quoted(NUMBER)]
    case 'ExtendedGlob':
      // In zsh the same spelling holds qualifiers, which can run code.
      if (/[^\w.*?|/-]/.test(part.pattern)) shell.analysis.found.unknownCode('what this extended glob does')
      return [{ kind: 'loose', text: TEXT }]
    case 'Glob':
    case 'BraceExpansion':
      for (const child of part.parts ?? []) piecesOf(shell, child, inQuotes)
      return [quoted(part.text.search(/[$`'"\\]/) < 0 ? part.text : TEXT)]
  }
}

/** The word's unquoted text, in which braces and `~` can be found, with a numbered slot for each other part. */
function templateOf(shell: Shell, parts: readonly WordPart[], slots: Piece[][]): string {
  const texts = parts.map((part) => {
    if (part.type === 'Literal' || (part.type === 'BraceExpansion' && !part.parts))
      checkLiteral(shell, part.text, false)
    if (part.type === 'Literal') return part.text.replace(/\\(.)/gs, (pair, next) => (next === '\n' ? '' : pair))
    if (part.type === 'BraceExpansion') return part.parts ? `{${templateOf(shell, part.parts, slots)}}` : part.text
    if (part.type === 'Glob') return part.parts ? `[${templateOf(shell, part.parts, slots)}]` : part.text
    const slot = slots.push(piecesOf(shell, part, false)) - 1
    return `\0${slot}${part.type === 'SimpleExpansion' && /^\$[A-Za-z_]/.test(part.text) ? '$' : ''}\0`
  })
  return texts.join('')
}

function tilde(shell: Shell, user: string): string {
  const name = { '': 'HOME', '+': 'PWD', '-': 'OLDPWD' }[user]
  return (typeof name === 'string' && valuesOf(shell, name)[0]) || TEXT
}

function fill(shell: Shell, template: string, slots: Piece[][], isAssignment: boolean): Piece[] {
  const home = (_: string, before: string, user: string) =>
    `${before}\0${slots.push([quoted(tilde(shell, user))]) - 1}\0`
  const assigns = isAssignment || /^[A-Za-z_]\w*=/.test(template)
  const tildes = assigns ? /(^|^\w+=|:)~([\w.+-]*)(?=[/:]|$)/g : /^()~([\w.+-]*)(?=[/:]|$)/
  const tokens = template.replace(tildes, home).matchAll(/\0(\d+)(\$?)\0(?=(\w?))|\\(.)|[^\0\\]+|\\/gs)
  return [...tokens].flatMap(([text, slot, named, glued, escaped]): Piece[] => {
    // Braces expand first, so `$a{b,c}` reads the variables `ab` and `ac`.
    if (named && glued) return [{ kind: 'loose', text: TEXT }]
    if (slot) return slots[Number(slot)] ?? []
    return [escaped ? quoted(escaped) : { kind: 'typed', text }]
  })
}

function fieldsOf(shell: Shell, pieces: readonly Piece[]): string[] {
  const fields: string[] = []
  let field: { text: string; pattern: string } | undefined
  const append = (text: string, pattern: string) => {
    field = { text: (field?.text ?? '') + text, pattern: (field?.pattern ?? '') + pattern }
  }
  const finish = () => {
    if (field)
      fields.push(...(hasWildcard(field.pattern) ? expandGlob(shell, field.pattern, field.text) : [field.text]))
    field = undefined
  }
  const separators = shell.state.variables.get('IFS')?.join('')
  for (const { kind, text } of pieces) {
    if (kind === 'loose') shell.analysis.split.add(listingOf(shell, text))
    if (kind === 'break') finish()
    else if (kind !== 'loose') append(text, kind === 'typed' ? text : escapeWildcards(text))
    else if (separators !== undefined && (listingIndex(text) === undefined || /\S/.test(separators)))
      append(WORDS, WORDS)
    else {
      for (const [at, part] of text
        .replaceAll(TEXT, WORDS)
        .split(/[ \t\n]+/)
        .entries()) {
        if (at > 0) finish()
        if (part) append(part, part)
      }
    }
  }
  finish()
  shell.analysis.spend(fields.reduce((sum, text) => sum + text.length + 10, 0) / 200)
  return fields
}

export function expandWord(shell: Shell, word: Word): string[] {
  const slots: Piece[][] = []
  const templates = shell.analysis.braces(templateOf(shell, partsOf(word), slots))
  // A range of letters can hold a backtick or a backslash, and braces can glue a `$` to what follows.
  if (templates && templates.length > 1 && templates.some((text) => /(?<!\\)(?:`|\$[\w{[(@*])/.test(text))) {
    shell.analysis.found.unknownCode('what these braces expand to', 'Write the words out.')
  }
  return templates?.flatMap((template) => fieldsOf(shell, fill(shell, template, slots, false))) ?? [WORDS]
}

const joined = (shell: Shell, pieces: readonly Piece[]): string => {
  const text = pieces
    .map((piece) => (piece.kind === 'break' && shell.state.variables.has('IFS') ? TEXT : piece.text))
    .join('')
  shell.analysis.spend(text.length / 200)
  return text.replaceAll(WORDS, TEXT)
}

/** Without splitting or globs, as in an assignment. */
export function expandText(shell: Shell, word: Word): string {
  const slots: Piece[][] = []
  return joined(shell, fill(shell, templateOf(shell, partsOf(word), slots), slots, true))
}

/** As between double quotes: the body of a heredoc. */
export const expandQuoted = (shell: Shell, parts: readonly WordPart[]): string =>
  joined(
    shell,
    parts.flatMap((part) => piecesOf(shell, part, true)),
  )
