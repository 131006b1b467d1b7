import { Composer, type CST, type Document, Lexer, LineCounter, Parser } from 'yaml'

export interface YamlDocument {
  /** Shared, so it must not be changed. */
  readonly document: Document
  readonly lines: LineCounter
  /** The first thing that is wrong. Later errors only follow from it. */
  readonly fault: { readonly line: number; readonly message: string; readonly isSyntax: boolean } | undefined
}

const DEEPEST = 100

/** YAML ends a line at a lone CR too. The parser does not, and would read what follows a comment as part of it. */
export const yamlText = (text: string): string => text.replace(/^\uFEFF/, '').replace(/\r(?!\n)/g, '\n')

/** Editing a policy reads it, its presets and its new text several times in a row. */
const recent = new Map<string, WeakRef<YamlDocument>>()
const MOST_RECENT = 32

export function readYaml(text: string): YamlDocument {
  const known = recent.get(text)?.deref()
  if (known) return known
  const read = parse(yamlText(text))
  if (recent.size >= MOST_RECENT) recent.clear()
  recent.set(text, new WeakRef(read))
  return read
}

function parse(text: string): YamlDocument {
  const lines = new LineCounter()
  const parser = new Parser(lines.addNewLine)
  const tokens: CST.Token[] = []
  lines.addNewLine(0)
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme))
    // The library sets no limit, and builds every level before its stack runs out.
    if (parser.stack.length <= DEEPEST) continue
    const fault = { line: lines.lineStarts.length, message: `it is nested over ${DEEPEST} deep`, isSyntax: false }
    return { ...parse(''), fault }
  }
  const composer = new Composer({ merge: true, logLevel: 'error' })
  const [first, second] = composer.compose([...tokens, ...parser.end()], true, text.length)
  const document = first as Document.Parsed
  const extra = second ? [{ pos: second.range, message: 'a file holds one document, with no second "---"' }] : []
  // A warning is an unknown tag, which changes what a value means.
  const [error] = [...document.errors, ...extra, ...document.warnings]
  const fault = error && { line: lines.linePos(error.pos[0]).line, message: error.message, isSyntax: true }
  return { document, lines, fault }
}
