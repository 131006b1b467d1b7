import assert from 'node:assert/strict'
import { CapchainError } from '../../dist/lib/core/errors.js'
import { packRule, unpackRule } from '../../dist/lib/core/rules/link-rule.js'
import { SCOPES } from '../../dist/lib/core/rules/rule.js'
import { canonicalAccess } from '../../dist/lib/core/rules/target.js'

/** What `parse` gives, or nothing if it refuses with this code. Any other error is a find. */
export function unlessRefused(code, parse) {
  try {
    return parse()
  } catch (error) {
    if (error instanceof CapchainError && error.code === code) return undefined
    throw error
  }
}

/** A rule that was parsed must mean the same once it is in a link. Relative paths are anchored first. */
export function assertFitsLink(rule) {
  const anchor = (pattern) => (rule.kind === 'file' && pattern[0] !== '/' ? '/workspace' : pattern)
  const anchored = { ...rule, patterns: rule.patterns.map(anchor), except: rule.except?.map(anchor) }
  return unpackRule(packRule(anchored))
}

/** A need that the verifier would call malformed refuses ordinary work with the wrong reason. */
export function assertSoundNeeds(needs) {
  for (const need of needs) {
    if (need.scope !== undefined) assert.ok(SCOPES.includes(need.scope), 'A need has no scope')
    const access = need.need === 'resource' ? need : need.partly
    // Half of a character is the one thing that is rightly malformed.
    if (access?.resource.isWellFormed()) canonicalAccess({ scope: need.scope, ...access })
    if (need.path !== undefined) assert.equal(need.path[0], '/', 'A path is not absolute')
    if (need.options) assertSoundNeeds(need.options)
  }
}
