import { type PublicKey, publicKeyBytes } from '../crypto/keys.js'
import { invalidInput } from '../errors.js'
import { nameRule, parseClaim, scopeBitOf } from '../rules/claim.js'
import { EVERY_SCOPE, type Rule } from '../rules/rule.js'
import { parseRule } from '../rules/rule-text.js'

/** What the verifier asks on every call. The answers are local: a decision never waits on the network. */
export interface Revocations {
  hasLink(id: string): boolean
  hasKey(key: PublicKey): boolean
  /** The claims, or rules, that were revoked at this link. */
  claimsAt(id: string): readonly string[] | undefined
  /** Throws `stale_revocations` if the answers are too old to rely on at `now` (seconds). */
  assertFresh?(now: number): void
}

export const isLinkId = (text: string): boolean => /^[0-9a-f]{64}$/.test(text)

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

/** Revocations in memory. Nothing can be taken out again. */
export class RevocationSet implements Revocations {
  readonly #links = new Set<string>()
  readonly #keys = new Set<PublicKey>()
  readonly #claims = new Map<string, readonly string[]>()

  /** Revokes a link, and so everything below it. */
  add(id: string): this {
    this.#links.add(checkedId(id))
    return this
  }

  /** Takes one claim from a link and from everything below it, and leaves the others. */
  addClaim(id: string, claim: string): this {
    const relative = effectOfRevoking(claim).deny.some((rule) => rule.kind === 'file' && rule.patterns[0]?.[0] !== '/')
    if (relative) throw invalidInput(`"${claim}" has a relative path, which would match nothing`)
    const claims = this.#claims.get(checkedId(id)) ?? []
    if (!claims.includes(claim)) this.#claims.set(id, [...claims, claim])
    return this
  }

  /** Revokes every link that this key signed or holds. */
  addKey(key: PublicKey): this {
    publicKeyBytes(key)
    this.#keys.add(key)
    return this
  }

  hasLink(id: string): boolean {
    return this.#links.has(id)
  }

  hasKey(key: PublicKey): boolean {
    return this.#keys.has(key)
  }

  claimsAt(id: string): readonly string[] | undefined {
    return this.#claims.get(id)
  }
}

/** A mistyped id would revoke nothing, silently. */
function checkedId(id: string): string {
  if (typeof id === 'string' && isLinkId(id)) return id
  throw invalidInput('A link id is 64 lower-case hex digits', 'Pass holder.id, or inspect(token).leaf.id.')
}
