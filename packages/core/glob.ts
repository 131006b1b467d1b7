// In a stored pattern `*` is the only wildcard, and a backslash makes the next character literal.

export type Matcher = (name: string) => boolean

/** A pattern that matches exactly this text. */
export const escapeGlob = (text: string): string => text.replace(/[\\*]/g, '\\$&')

/** People type no escapes: their `*` is a wildcard and their backslash is a backslash. */
export const globFromText = (text: string): string => (text.includes('\\') ? text.replaceAll('\\', '\\\\') : text)
export const globToText = (pattern: string): string =>
  pattern.includes('\\') ? pattern.replace(/\\(.)/gs, '$1') : pattern

/** A backslash escapes only a star or a backslash, so a stored pattern has one spelling. */
export const isGlob = (pattern: string): boolean =>
  !pattern.includes('\\') || !pattern.replace(/\\[\\*]/g, '').includes('\\')

/** Unicode NFC, so that names which look the same are the same. */
export const compose = (text: string): string => (/[^ -~]/.test(text) ? text.normalize() : text)

/** The literal text before, between and after the wildcards. */
export function literalsOf(pattern: string): string[] {
  if (!pattern.includes('\\')) return pattern.includes('*') ? pattern.split('*') : [pattern]
  const literals: string[] = []
  let literal = ''
  for (let at = 0; at < pattern.length; at++) {
    if (pattern[at] === '*') {
      literals.push(literal)
      literal = ''
    } else literal += pattern[at] === '\\' ? (pattern[++at] ?? '') : pattern[at]
  }
  return [...literals, literal]
}

/** Matches a flat name, where `*` is any run of characters. */
export function nameMatcher(pattern: string): Matcher {
  const middle = literalsOf(pattern)
  const head = middle.shift() as string
  const tail = middle.pop()
  if (tail === undefined) return (name) => name === head
  return (name) => {
    if (!name.startsWith(head) || !name.endsWith(tail)) return false
    // The leftmost place for each literal is always the best one, so nothing is tried twice.
    let at = head.length
    for (const literal of middle) {
      const found = name.indexOf(literal, at)
      if (found < 0) return false
      at = found + literal.length
    }
    return at <= name.length - tail.length
  }
}

/** Matches a path: `*` stays in a segment, and a `**` segment is any number of segments, even none. */
export function pathMatcher(pattern: string): Matcher {
  const literals = literalsOf(pattern)
  const head = literals[0] as string
  if (literals.length === 1) return (path) => path === head
  if (literals.length === 3 && pattern.endsWith('/**')) {
    const folder = head.slice(0, -1)
    return (path) => path.startsWith(head) || path === folder
  }
  const steps = pattern.split('/').map((segment) => (segment === '**' ? undefined : nameMatcher(segment)))
  // A slash next to `**` may match nothing; the rest of the longest literal must be in the path.
  const required = literals.reduce((a, b) => (b.length > a.length ? b : a)).replace(/^\/|\/$/g, '')
  return (path) => path.includes(required) && matchSegments(steps, path === '/' ? [''] : path.split('/'))
}

/** Returns only ever to the latest `**`, so the work is at most steps × segments. */
function matchSegments(steps: readonly (Matcher | undefined)[], segments: readonly string[]): boolean {
  let step = 0
  let retryStep = -1
  let retryAt = 0
  for (let at = 0; at < segments.length; ) {
    if (step < steps.length && !steps[step]) {
      retryStep = ++step
      retryAt = at
    } else if (steps[step]?.(segments[at] as string)) {
      step++
      at++
    } else if (retryStep < 0) {
      return false
    } else {
      step = retryStep
      at = ++retryAt
    }
  }
  return steps.every((matcher, index) => index < step || !matcher)
}

/** A private-use character: it stands for "some name that no rule spells out". */
export const UNNAMED = '\uE000'

/** One name that the pattern matches and that only a wildcard in another pattern could match. */
export const sampleOfGlob = (pattern: string): string => literalsOf(pattern).join(UNNAMED)
