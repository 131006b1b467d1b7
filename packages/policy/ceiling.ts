// Cuts an agent's rights down to those that a higher layer's policy gives it.

import { isOutright, type Rule } from '../core/rules/rule.js'
import { formatRule } from '../core/rules/rule-text.js'
import { compactAllows } from './compact.js'
import type { Ceiling, Policy, Rights, Subject } from './policy.js'
import { roleNamed, roleNameOf, roleOfType } from './roles.js'
import { joinScopes, type Narrowed, singleRules, within } from './rule-sets/algebra.js'
import { covers, isEverything, isSame } from './rule-sets/relative.js'

const GENERAL_TYPE = 'general-purpose'

type RightsOf = (policy: Policy, subject: Subject) => Rights

/** A policy that gives its main agent nothing is a list of denies, and sets no limit on what others allow. */
export function givesRights(policy: Policy): boolean {
  const main = roleNamed(policy, policy.main)
  return main.allow.length + main.extends.length + (main.allowLike?.length ?? 0) + main.delegates.length > 0
}

/** The layers above that limit rights, the highest last. */
export const capsOf = ({ ceilings = [] }: Policy): Ceiling[] => ceilings.filter(({ policy }) => givesRights(policy))

/** `rights` are what `lower` gives the subject. */
export function underCeiling(
  rights: Rights,
  lower: Policy,
  subject: Subject,
  ceiling: Ceiling,
  rightsOf: RightsOf,
): Rights {
  const above = rightsOf(ceiling.policy, subjectAbove(lower, subject, rights.role, ceiling))
  const deny = [...rights.deny, ...above.deny]
  const limited = { ...rights, deny, context: { ...rights.context, ...above.context } }
  if (!givesRights(ceiling.policy)) return limited
  const own = common(rights.allow, above.allow)
  const handed = common(handedOnBy(rights, own.allow), [...above.allow, ...above.handsOn])
  return {
    ...limited,
    allow: own.allow,
    handsOn: compactAllows(handed.allow, own.allow),
    deny: [...deny, ...own.boundaries, ...handed.boundaries],
    ttl: Math.min(rights.ttl, above.ttl),
  }
}

/** `handsOn` leaves out what the role has itself, but its delegates may be given what it has just lost. */
function handedOnBy({ allow, handsOn, delegates }: Rights, left: readonly Rule[]): Rule[] {
  const kept = new Set(singleRules(left).flatMap(formatRule))
  const lost = singleRules(allow).filter((single) => !formatRule(single).every((text) => kept.has(text)))
  return delegates.length > 0 ? [...lost, ...handsOn] : []
}

/** The subject as the upper policy knows it. `role` is its role in `lower`. */
export function subjectAbove(lower: Policy, subject: Subject, role: string | undefined, ceiling: Ceiling): Subject {
  const upper = ceiling.policy
  const type = subject.type ?? subject.role
  const named = upper.roles.find(({ name }) => name === subject.role && name !== upper.main)?.name
  const matched = roleNameOf(upper, { role: named, type })
  const isUnknown = isFallback(upper, matched)
  // The lower policy chooses its main role's name, and must not make another role of the upper one's the main one.
  const mayBeMain = subject.isMain || subject.role === upper.main || (isUnknown && !named)
  if (subject.role === lower.main && mayBeMain) return { ...subject, role: upper.main }
  // A project's own type of agent is of no use as a mere reader. It may have what the project could get anyway.
  const isProjectsOwn = ceiling.layer === 'user' && isUnknown && !isFallback(lower, role)
  return { ...subject, role: isProjectsOwn ? roleOfType(upper, GENERAL_TYPE) : matched }
}

const isFallback = (policy: Policy, role: string | undefined): boolean =>
  role === undefined || roleNamed(policy, role).match.includes('*')

/** What both surely allow. The boundaries hold if a folder of `wanted` is a symlink that leads out of `most`. */
export function common(wanted: readonly Rule[], most: readonly Rule[]): Narrowed {
  const offered = singleRules(most)
  const boundaries: Rule[] = []
  const allow = singleRules(wanted).flatMap((single) => {
    const alike = offered.filter(({ kind, scopes }) => kind === single.kind && scopes === single.scopes)
    const givesWhole = (other: Rule): boolean =>
      isOutright(other) && (other.capability === undefined || other.capability === single.capability)
    if (alike.some((other) => isSame(other, single) && givesWhole(other))) return [single]
    const covering = alike.filter((other) => covers(other, single))
    const mayStray = single.kind === 'file' && !covering.some((other) => isSame(other, single) || isEverything(other))
    if (covering.length > 0 && mayStray) {
      const except = covering.flatMap(({ patterns }) => patterns)
      boundaries.push({ scopes: single.scopes, kind: 'file', patterns: single.patterns, except })
    }
    if (covering.some(givesWhole)) return [single]
    const parts = alike.filter((other) => !covering.includes(other) && covers(single, other))
    // What `most` gives through a capability must leave when that is revoked.
    return [...covering, ...parts].map((other) => ({
      ...(covering.includes(other) ? within(single, other) : within(other, single)),
      capability: other.capability ?? single.capability,
    }))
  })
  return { allow: compactAllows(joinScopes(allow)), boundaries }
}
