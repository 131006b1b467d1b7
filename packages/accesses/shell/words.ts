// Expands words as Bash does: braces, `~`, variables and substitutions, then splitting and globs.
import type { Word, WordPart } from 'unbash'
import { escapeWildcards, hasWildcard } from '../search/wildcard.js'
import { expandArithmetic } from './arithmetic.js'
import { isZsh, type Shell } from './model/analysis.js'
import { listingIndex, NUMBER, TEXT, untrusted, WORDS } from './model/holes.js'
import { listingOf } from './model/listings.js'
import { bareValues, expandParameter, valuesOf } from './parameters.js'
import { expandGlob } from './pathnames.js'
import { substitute } from './script.js'
import { continuesParameter, refuseInZsh } from './zsh.js'

/** `typed` is unquoted text of the line, `loose` the result of an unquoted expansion, `split` one that is split but is no glob, and `break` ends a word. */
interface Piece {
  readonly kind: 'typed' | 'quoted' | 'loose' | 'split' | 'break'
  readonly text: string
}

const quoted = (text: string): Piece => ({ kind: 'quoted', text })
const partsOf = (word: Word): readonly WordPart[] =>
  word.parts ?? [{ type: 'Literal', text: word.text, value: word.value, pos: word.pos, end: word.end }]

/** The parser takes a few odd spellings for plain text in which Bash finds a command. */
function checkLiteral(shell: Shell, raw: string, inQuotes: boolean): void {
  const bare = raw.replaceAll('\\\n', '').replace(/\\./gs, '_')
  if (/\$[=~^+]+[\w{@*#]/.test(bare)) refuseInZsh(shell, 'a sign after $')
  const opener = inQuotes ? /`|\$\(/ : /`|[$<>]\(/
  if (opener.test(bare)) {
    shell.analysis.found.unknownCode('whether this word holds a command', 'Quote it, or write it more simply.')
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

/** Zsh neither splits a variable nor expands a glob in it. What is unknown may be a list. */
function variablePieces(shell: Shell, values: readonly string[], inQuotes: boolean): Piece[] {
  const differs = !inQuotes && values.some((text) => /[\s*?[\\]/.test(text) && !text.includes(TEXT))
  return listPieces(values, inQuotes).map((piece) =>
    differs && piece.kind === 'loose' && piece.text && !piece.text.includes(TEXT) && isZsh(shell)
      ? quoted(piece.text)
      : piece,
  )
}

const piecesOfAll = (shell: Shell, parts: readonly WordPart[]): Piece[] =>
  parts.flatMap((part, at) => piecesOf(shell, part, true, parts[at + 1]?.text))

function piecesOf(shell: Shell, part: WordPart, inQuotes: boolean, following = ''): Piece[] {
  switch (part.type) {
    case 'Literal':
      checkLiteral(shell, part.text, inQuotes)
      return [quoted(part.value)]
    case 'SingleQuoted':
      return [quoted(part.value)]
    case 'AnsiCQuoted':
      return [quoted(untrusted(part.value.split('\0')[0] as string))]
    case 'DoubleQuoted':
      return part.parts.length > 0 ? piecesOfAll(shell, part.parts) : [quoted('')]
    case 'LocaleString':
      return [quoted(isZsh(shell) ? '$' : ''), ...piecesOfAll(shell, part.parts)]
    case 'SimpleExpansion':
      if (continuesParameter(shell, part.text, following))
        return listPieces([(part.text + following).includes('@') ? WORDS : TEXT], inQuotes)
      return variablePieces(shell, bareValues(shell, part.text.slice(1).replaceAll('\\\n', ''), inQuotes), inQuotes)
    case 'ParameterExpansion':
      return variablePieces(shell, expandParameter(shell, part, inQuotes), inQuotes)
    case 'CommandExpansion': {
      if (part.text.startsWith('${'))
        shell.analysis.found.unknownCode('what a substitution in the same shell changes', 'Use $(…).')
      const text = substitute(shell, part.script).replace(/(?<!\n)\n+$/, '')
      return [{ kind: inQuotes ? 'quoted' : /[*?[]/.test(text) && isZsh(shell) ? 'split' : 'loose', text }]
    }
    case 'ProcessSubstitution':
      substitute(shell, part.script)
      return [quoted('/dev/fd/63')]
    case 'ArithmeticExpansion':
      expandArithmetic(shell, part.expression ?? '')
      return [quoted(NUMBER)]
    case 'ExtendedGlob':
      if (/[^\w.*?|/-]/.test(part.pattern)) shell.analysis.found.unknownCode('what this extended glob does')
      // In zsh the same spelling holds qualifiers, of which `e` runs code.
      if (part.pattern.includes('e')) refuseInZsh(shell, 'a glob with brackets')
      return [{ kind: 'loose', text: TEXT }]
    case 'Glob':
    case 'BraceExpansion':
      for (const child of part.parts ?? []) piecesOf(shell, child, inQuotes)
      return [quoted(part.text.search(/[$`'"\\]/) < 0 ? part.text : TEXT)]
  }
}

/** The word's unquoted text, in which braces and `~` can be found, with a numbered slot for each other part. */
function templateOf(shell: Shell, parts: readonly WordPart[], slots: Piece[][]): string {
  const texts = parts.map((part, at) => {
    if (part.type === 'Literal' || (part.type === 'BraceExpansion' && !part.parts))
      checkLiteral(shell, part.text, false)
    if (part.type === 'Literal') return part.text.replace(/\\(.)/gs, (pair, next) => (next === '\n' ? '' : pair))
    if (part.type === 'BraceExpansion') return part.parts ? `{${templateOf(shell, part.parts, slots)}}` : part.text
    if (part.type === 'Glob') return part.parts ? `[${templateOf(shell, part.parts, slots)}]` : part.text
    const slot = slots.push(piecesOf(shell, part, false, parts[at + 1]?.text)) - 1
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
  const assigns = /^[A-Za-z_]\w*=.*~/s.test(template) && !isZsh(shell)
  // In zsh, `=git` is the path of git.
  if ((isAssignment ? /(?:^|:)=[^=]/ : /^=[^=]/).test(template) && isZsh(shell)) return [quoted(TEXT)]
  const tildes = assigns
    ? /(^|^\w+=|:)~([\w.+-]*)(?=[/:]|$)/g
    : isAssignment
      ? /(^|:)~([\w.+-]*)(?=[/:]|$)/g
      : /^()~([\w.+-]*)(?=[/:]|$)/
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
    const splits = kind === 'loose' || kind === 'split'
    if (splits) shell.analysis.split.add(listingOf(shell, text))
    if (kind === 'break') finish()
    else if (!splits) append(text, kind === 'typed' ? text : escapeWildcards(text))
    else if (separators !== undefined && (listingIndex(text) === undefined || /\S/.test(separators)))
      append(WORDS, WORDS)
    else {
      for (const [at, part] of text
        .replaceAll(TEXT, WORDS)
        .split(/[ \t\n]+/)
        .entries()) {
        if (at > 0) finish()
        if (part) append(part, kind === 'split' ? escapeWildcards(part) : part)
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
  // Zsh makes a range of any two characters or variables, and keeps the empty words of a list.
  if (!templates || (templates.some((text) => /\{[^{}]*\.\.[^{}]*\}/.test(text)) && isZsh(shell))) return [WORDS]
  return templates.flatMap((template) => {
    const fields = fieldsOf(shell, fill(shell, template, slots, false))
    return fields.length === 0 && templates.length > 1 && isZsh(shell) ? [''] : fields
  })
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
  joined(shell, piecesOfAll(shell, parts))
