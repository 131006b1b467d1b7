// The wildcards of shells and search tools: `*`, `?` and `[a-z]`, with a backslash to make a character literal.
import type { Matcher } from '../../core/glob.js'

export const LONGEST_WILDCARD = 2048

const TOKEN = /\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|./gsu
const CLASSES: Record<string, string> = {
  alpha: '\\p{L}',
  alnum: '\\p{L}0-9',
  ascii: '\\0-\\x7f',
  blank: ' \\t',
  cntrl: '\\p{Cc}',
  digit: '0-9',
  graph: '\\S',
  lower: '\\p{Ll}',
  print: '\\P{Cc}',
  punct: '\\p{P}\\p{S}',
  space: '\\s',
  upper: '\\p{Lu}',
  word: '\\w',
  xdigit: '0-9a-fA-F',
}

export const escapeWildcards = (text: string): string => text.replace(/[\\*?[\]]/g, '\\$&')
export const unescapeWildcards = (pattern: string): string => pattern.replace(/\\(.)/gs, '$1')

export function hasWildcard(pattern: string): boolean {
  const bare = pattern.replace(/\\./gs, '_')
  const open = bare.indexOf('[')
  return /[*?]/.test(bare) || (open >= 0 && bare.includes(']', open + 2))
}

function assertShort(pattern: string): void {
  if (pattern.length > LONGEST_WILDCARD) throw new RangeError(`A wildcard is over ${LONGEST_WILDCARD} characters`)
}

const codeOf = (character: string): number => unescapeWildcards(character).codePointAt(0) ?? 0
const literal = (character: string): string => `\\u{${codeOf(character).toString(16)}}`

function bracket(token: string): string {
  const negated = /^\[[!^]/.test(token)
  const items = token.slice(negated ? 2 : 1, -1).matchAll(/\[:(\w+):\]|(\\?.)(?:-(\\?.))?/gsu)
  const members = [...items].map(([, name, from = '', to = from]) => {
    if (name) return Object.hasOwn(CLASSES, name) ? CLASSES[name] : ''
    return codeOf(from) <= codeOf(to) ? `${literal(from)}-${literal(to)}` : ''
  })
  return `[${negated ? '^' : ''}${members.join('')}]`
}

/** Joins the runs between wildcards. Each run but the last takes its first place for good, so nothing backtracks. */
function joinRuns([head = '', ...runs]: string[], gap: string, id: string): string {
  const tail = runs.pop()
  const middle = runs.map((run, at) => `(?=(?<${id}_${at}>${gap}*?${run}))\\k<${id}_${at}>`)
  return tail === undefined ? head : `${head}${middle.join('')}${gap}*${tail}`
}

function sourceOf(pattern: string, any: string, id: string): string {
  const runs = ['']
  for (const token of pattern.match(TOKEN) ?? []) {
    if (token === '*') runs.push('')
    else
      runs[runs.length - 1] +=
        token === '?' ? any : /^\[./s.test(token) ? `(?=${any})${bracket(token)}` : literal(token)
  }
  return joinRuns(runs, any, id)
}

/** Matches flat text, where a slash is a character like any other. */
export function wildcard(pattern: string, ignoreCase = false): Matcher {
  assertShort(pattern)
  if (/\[([.=])[^\]]+\1\]/.test(pattern.replace(/\\./gs, '_')))
    throw new RangeError('What [=a=] matches depends on the locale')
  const expression = new RegExp(`^${sourceOf(pattern, '.', 'n')}$`, ignoreCase ? 'isu' : 'su')
  return (text) => expression.test(text)
}

/** Matches a path: only a `**` segment crosses folders, and a last one needs something to match. */
export function pathWildcard(pattern: string, ignoreCase = false): Matcher {
  assertShort(pattern)
  const runs = ['']
  const segments = pattern.split('/')
  if (segments.at(-1) === '**') segments.push('*')
  for (const [at, segment] of segments.entries()) {
    if (segment === '**') runs.push('')
    else runs[runs.length - 1] += `${sourceOf(segment, '[^/]', `s${at}`)}/`
  }
  const expression = new RegExp(`^${joinRuns(runs, '(?:[^/]*/)', 'p')}$`, ignoreCase ? 'isu' : 'su')
  return (path) => expression.test(`${path}/`)
}
