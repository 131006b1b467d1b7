import { invalidInput } from '../errors.js'
import { nameRule, parseClaim, scopeBitOf } from './claim.js'
import { EVERY_SCOPE, type Rule } from './rule.js'
import { parseRule } from './rule-text.js'

/** What revoking one claim does at its link. */
interface ClaimRevocation {
  /** The access that it takes away. A `kind` of `*` is every kind. */
  readonly deny: readonly Rule[]
  /** The rules marked with this capability leave with it. */
  readonly capability?: string | undefined
  /** A role or a context cannot be taken out of a link without widening it, so the link goes. */
  readonly wholeLink?: boolean | undefined
}

/** Takes a claim, such as `scope:write`, or one rule, such as `write memory:*`. */
export function effectOfRevoking(text: string): ClaimRevocation {
  if (/^[^:]+\s/.test(text.trim())) return { deny: [parseRule(text)] }
  const claim = parseClaim(text)
  switch (claim.kind) {
    case 'scope':
      return { deny: [nameRule('scope', claim.name), { scopes: scopeBitOf(claim), kind: '*', patterns: ['*'] }] }
    case 'capability':
      return { deny: [nameRule('capability', claim.name)], capability: claim.name }
    case 'resource':
      return { deny: [{ scopes: EVERY_SCOPE, kind: claim.resourceKind, patterns: [claim.pattern] }] }
    default:
      return { deny: [], wholeLink: true }
  }
}

/** Throws unless a verifier could act on this claim's revocation. */
export function assertRevocable(claim: string): void {
  const relative = effectOfRevoking(claim).deny.some((rule) => rule.kind === 'file' && rule.patterns[0]?.[0] !== '/')
  if (relative) throw invalidInput(`"${claim}" has a relative path, which would match nothing`)
}
