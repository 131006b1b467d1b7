/**
 * The sizes past which input is refused. They bound the work of a check, which has no timer.
 *
 * @example
 * ```js
 * await assert.rejects(issue(root, { agent: 'a'.repeat(LIMITS.labelCharacters + 1) }))
 * ```
 */
export const LIMITS = {
  tokenCharacters: 65_536,
  links: 32,
  /** Patterns in one link, counting allows, denies and exceptions. */
  patterns: 1024,
  patternCharacters: 1024,
  conditions: 32,
  /** Agent, role, task, audience and context text. */
  labelCharacters: 256,
  /** A path, a URL or a name in a namespace. */
  pathCharacters: 8192,
  /** Matching a path takes up to its segments times the pattern's. */
  pathSegments: 256,
} as const

export const CLOCK_SKEW_SECONDS = 30
