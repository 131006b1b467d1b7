/**
 * Splits text as MySQL's own lexer does. The parser never sees a comment or the inside of a quote,
 * so it cannot disagree with the server about where one ends.
 */
interface Lexed {
  /** Words and signs. A string is `'n'` and a quoted name is `` `n` ``, where n is its place in `texts`. */
  readonly statements: string[][]
  readonly texts: string[]
  /** Why the rest was not read. The server too stops at `invalid` text, but may run `unclear` text. */
  readonly stopped?: 'invalid' | 'unclear'
}

/** The quotes inside which a backslash escapes: by default, under ANSI_QUOTES, and under NO_BACKSLASH_ESCAPES. */
export const ESCAPE_MODES = [`'"`, `'`, ''] as const

const SPACE_OR_COMMENT = /[ \t-\r]+|(?:#|--(?![!-~\x80-\uffff]))[^\n]*|\/\*.*?\*\//sy
/** The server runs what is in `/*! … *\/`, and reads quotes and settings in a hint. */
const ACTIVE_COMMENT = /^\/\*(?:M?!|\+.*(?:['"`]|SET_VAR|RESOURCE_GROUP))/is
const STRING_PREFIX = /(?:[nxb]|_(?:utf|latin|ascii|binary)\w*[ \t-\r]*(?:\b[xb])?)(?=')/iy
const NUMBER = /0x[\da-f]+|0b[01]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy
const WORD = /[\w$\x80-\uffff]+/y
const VARIABLE = /@@?[\w$.]*/y
const SIGN = /<=>|->>?|<<|>>|[<>!:]=|<>|&&|\|\||[-+*/%=<>!~^&|(),.?]/y
const ESCAPES: Readonly<Record<string, string>> = {
  0: '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  '%': '\\%',
  _: '\\_',
}

export function lex(sql: string, escapingQuotes: string): Lexed {
  const statements: string[][] = []
  const texts: string[] = []
  let tokens: string[] = []
  let at = 0

  const peek = (pattern: RegExp, from = at): string => {
    pattern.lastIndex = from
    return pattern.exec(sql)?.[0] ?? ''
  }
  const hide = (quote: string, text: string): void => void tokens.push(quote + (texts.push(text) - 1) + quote)

  function quoted(quote: string): Lexed['stopped'] {
    let text = ''
    for (at++; sql[at] !== quote || sql[++at] === quote; at++) {
      if (at >= sql.length) return 'invalid'
      const escaped = sql[at] === '\\' && escapingQuotes.includes(quote) ? sql[++at] : undefined
      text += escaped === undefined ? sql[at] : (ESCAPES[escaped] ?? escaped)
    }
    hide(quote === '`' ? quote : "'", text)
    return undefined
  }

  function numberOrWord(): Lexed['stopped'] {
    const word = peek(WORD)
    // Directly after a dot, even digits or a reserved word are a name.
    const qualified = sql[at - 1] === '.' && tokens.at(-1) === '.'
    const number = qualified ? '' : peek(NUMBER)
    if (number && !peek(WORD, at + number.length)) {
      tokens.push('1')
      at += number.length
      return undefined
    }
    // `1e0from` is two tokens and `2fa` is one. Newer servers read `$a$` as a quote.
    if (/\.|^\d+e/i.test(number) || /^\$.*\$/.test(word)) return 'unclear'
    if (qualified || !/^[a-z]\w*$/i.test(word)) hide('`', word)
    else tokens.push(word)
    at += word.length
    return undefined
  }

  function next(): Lexed['stopped'] {
    const blank = peek(SPACE_OR_COMMENT)
    if (ACTIVE_COMMENT.test(blank) || (!blank && sql.startsWith('/*', at))) return 'unclear'
    at += blank.length || peek(STRING_PREFIX).length
    if (blank) return undefined
    const character = sql[at] as string
    if (`'"\``.includes(character)) return quoted(character)
    const qualifies = character === '.' && /[\w$`\x80-\uffff]/.test(sql[at - 1] ?? '')
    if (peek(WORD) || (!qualifies && peek(NUMBER))) return numberOrWord()
    const sign = character === ';' ? character : peek(VARIABLE) || peek(SIGN)
    // Older servers read `\N` as NULL, and braces are ODBC's escapes.
    if (!sign) return /^(?:\\N|[{}:])/.test(sql.slice(at, at + 2)) ? 'unclear' : 'invalid'
    at += sign.length
    if (character === '@') {
      tokens.push(sign.startsWith('@@') ? '@@v' : '@v')
      return peek(WORD) ? 'unclear' : undefined
    }
    if (sign !== ';') tokens.push(sign)
    else if (tokens.length > 0) {
      statements.push(tokens)
      tokens = []
    }
    return undefined
  }

  while (at < sql.length) {
    const stopped = next()
    if (stopped) return { statements, texts, stopped }
  }
  return { statements: tokens.length > 0 ? [...statements, tokens] : statements, texts }
}
