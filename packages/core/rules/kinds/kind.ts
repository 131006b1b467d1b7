import type { Matcher } from '../../glob.js'

/** An allow is read narrowly and a deny broadly. An exception is read as the opposite of its rule. */
export type Reading = 'narrow' | 'broad'

/** How one kind of resource (`file:`, `cmd:`, …) is spelled and matched. Names here are without the `kind:`. */
export interface Kind {
  /** The pattern that matches every name of this kind. */
  readonly everything: string
  /** The stored pattern for what a person typed. Throws `invalid_input` with the cause. */
  patternOf(text: string): string
  /** What a person would type for a stored pattern. */
  textOf(pattern: string): string
  /** Whether a link may hold this pattern. Any delegate can sign a link, so this is not left to `patternOf`. */
  isPattern(pattern: string): boolean
  /** Whether this is the one spelling of a resource. The verifier refuses all others. */
  isCanonical(name: string): boolean
  /** Unicode NFC for a name or a pattern, where composing the whole text would spoil its spelling. */
  compose?(text: string): string
  matcher(pattern: string, reading: Reading): Matcher
  /** A canonical name as general as the pattern. A parent that is refused it plainly lacks the rule. */
  sample(pattern: string): string
}
