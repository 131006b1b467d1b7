// Spells out what a chain leaves its holder. The inspector runs this in a browser, so it does no I/O.
import { isNameKind, type Rule, SCOPES } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { sampleAccess } from '../../core/rules/target.js'
import type { UnverifiedRights } from '../../core/verify/effective-rights.js'
import { intersection, type Part } from '../../policy/rule-sets/intersection.js'

export interface Right {
  readonly rule: string
  /** Where patterns overlap and neither covers the other, an access must also match one rule of each of these lists. */
  readonly within: readonly (readonly string[])[]
}

/** A deny that takes a part of some right. */
export interface Limit {
  readonly rule: string
  /** The agent whose link holds it. Absent for a revoked claim, and for a deny that only this workspace applies. */
  readonly by: string | undefined
  readonly isRevoked: boolean
}

/** An access is allowed if it matches one of `allow` and none of `deny`. */
export interface UsableRights {
  readonly allow: readonly Right[]
  readonly deny: readonly Limit[]
}

/** `localDenies` bind the holder though its chain does not carry them. */
export function usableRights(rights: UnverifiedRights, localDenies: readonly Rule[] = []): UsableRights {
  const { links } = rights.chain
  const isRevoked = (kind: string, name: string): boolean =>
    rights.forbid(sampleAccess('hold', kind, name), (rule) => !holders.has(rule)) !== undefined
  const holders = new Map(
    links.toReversed().flatMap(({ deny, agent }) => deny.map((rule): [Rule, string] => [rule, agent])),
  )
  const allows = links.map(({ allow }) =>
    allow.filter(({ capability }) => capability === undefined || !isRevoked('capability', capability)),
  )
  const kinds = new Set(allows.flat().map(({ kind }) => kind))
  const carried = [...kinds].flatMap((kind) => SCOPES.flatMap((scope) => rights.denies(scope, kind)))
  const { parts, denies } = intersection(allows, [...new Set([...holders.keys(), ...localDenies, ...carried])])
  const isLeft = ({ rule: { kind, patterns } }: Part): boolean => !isNameKind(kind) || !isRevoked(kind, patterns.join())
  const limits = denies.flatMap(({ rule, source }) => {
    const by = holders.get(source)
    return { rule: textOf(rule), by, isRevoked: by === undefined && !localDenies.includes(source) }
  })
  return {
    allow: parts.filter(isLeft).map(({ rule, within }) => ({
      rule: textOf(rule),
      within: within.map((options) => options.map(textOf)),
    })),
    deny: [...new Map(limits.toReversed().map((limit) => [limit.rule, limit])).values()].reverse(),
  }
}

const textOf = (single: Rule): string => formatRule(single).join()
