// Cuts an agent's rights down to those that a higher layer's policy gives it.

import type { Rule } from '../core/rules/rule.js'
import { compactAllows } from './compact.js'
import type { Ceiling, Policy, Rights, Subject } from './policy.js'
import { roleNamed, roleOfType } from './roles.js'
import { joinScopes, singleRules, within } from './rule-sets/algebra.js'
import { covers, isEverything, isSame } from './rule-sets/relative.js'

const GENERAL_TYPE = 'general-purpose'

type RightsOf = (policy: Policy, subject: Subject) => Rights

/** A policy that gives its main agent nothing is a list of denies, and sets no limit on what others allow. */
export function givesRights(policy: Policy): boolean {
  const main = roleNamed(policy, policy.main)
  return main.allow.length + main.extends.length + (main.allowLike?.length ?? 0) + main.delegates.length > 0
}

/** `rights` are what `lower` gives the subject. What they hand on stays, as each agent is cut when it is minted. */
export function underCeiling(
  rights: Rights,
  lower: Policy,
  subject: Subject,
  ceiling: Ceiling,
  rightsOf: RightsOf,
): Rights {
  const upper = ceiling.policy
  const isMain = subject.role === lower.main
  const type = subject.type ?? subject.role
  const named = upper.roles.find(({ name }) => name === subject.role && name !== upper.main)?.name
  const matched = isMain ? upper.main : (named ?? (type === undefined ? undefined : roleOfType(upper, type)))
  // A project's own type of agent is of no use as a mere reader. It may have what the project could get anyway.
  const isProjectsOwn = ceiling.layer === 'user' && isFallback(upper, matched) && !isFallback(lower, rights.role)
  const above = rightsOf(upper, { ...subject, role: isProjectsOwn ? roleOfType(upper, GENERAL_TYPE) : matched })
  const deny = [...rights.deny, ...above.deny]
  const limited = { ...rights, deny, context: { ...rights.context, ...above.context } }
  if (!givesRights(upper)) return limited
  const { allow, boundaries } = common(rights.allow, above.allow)
  return { ...limited, allow, deny: [...deny, ...boundaries], ttl: Math.min(rights.ttl, above.ttl) }
}

const isFallback = (policy: Policy, role: string | undefined): boolean =>
  role === undefined || roleNamed(policy, role).match.includes('*')

/** What both surely allow. The boundaries hold if a folder of `wanted` is a symlink that leads out of `most`. */
function common(wanted: readonly Rule[], most: readonly Rule[]): { allow: Rule[]; boundaries: Rule[] } {
  const offered = singleRules(most)
  const boundaries: Rule[] = []
  const allow = singleRules(wanted).flatMap((single) => {
    const alike = offered.filter(({ kind, scopes }) => kind === single.kind && scopes === single.scopes)
    const covering = alike.filter((other) => covers(other, single))
    const mayStray = single.kind === 'file' && !covering.some((other) => isSame(other, single) || isEverything(other))
    if (covering.length > 0 && mayStray) {
      const except = covering.flatMap(({ patterns }) => patterns)
      boundaries.push({ scopes: single.scopes, kind: 'file', patterns: single.patterns, except })
    }
    const whole = covering.find((other) => !other.except && !other.where)
    if (whole) return [single]
    const parts = alike.filter((other) => !covering.includes(other) && covers(single, other))
    return [
      ...covering.map((other) => within(single, other)),
      ...parts.map((other) => ({ ...within(other, single), capability: single.capability })),
    ]
  })
  return { allow: compactAllows(joinScopes(allow)), boundaries }
}
