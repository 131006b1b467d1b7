import { invalidInput } from '../core/errors.js'
import { literalsOf, nameMatcher, sampleOfGlob } from '../core/glob.js'
import { type Rule, SCOPE_BITS } from '../core/rules/rule.js'
import type { Policy, Role, Subject } from './policy.js'

/** An exact name beats any pattern; among patterns, more literal characters win. */
export function specificity(pattern: string): number {
  const literals = literalsOf(pattern)
  return literals.length === 1 ? Number.MAX_SAFE_INTEGER : literals.join('').length
}

const beats = (pattern: string, other: string): boolean => specificity(pattern) > specificity(other)

/** Hosts find a type whatever its case. */
const fitsType = (pattern: string, type: string): boolean => nameMatcher(pattern.toLowerCase())(type.toLowerCase())

/** The role with the most specific pattern for this type. Of equals, the first in the policy. */
export function roleOfType(policy: Policy, type: string): string | undefined {
  let best: { role: string; pattern: string } | undefined
  for (const { name, match } of policy.roles) {
    for (const pattern of match) {
      if (fitsType(pattern, type) && (!best || beats(pattern, best.pattern))) best = { role: name, pattern }
    }
  }
  return best?.role
}

/** The role that is stated, or else the one that the type picks. */
export const roleNameOf = (policy: Policy, { role, type }: Pick<Subject, 'role' | 'type'>): string | undefined =>
  role ?? (type === undefined ? undefined : roleOfType(policy, type))

export function roleNamed(policy: Policy, name: string): Role {
  const role = policy.roles.find((candidate) => candidate.name === name)
  if (role) return role
  const known = policy.roles.map((candidate) => candidate.name).join(', ')
  throw invalidInput(`The policy has no role "${name}"`, `Its roles are: ${known}.`)
}

/** These roles and all that can be reached from them, each once. */
function reachable(policy: Policy, names: readonly string[], next: (role: Role) => readonly string[]): Role[] {
  const found = new Map(names.map((name) => [name, roleNamed(policy, name)]))
  for (const role of found.values()) {
    for (const name of next(role)) if (!found.has(name)) found.set(name, roleNamed(policy, name))
  }
  return [...found.values()]
}

/** The role, and those that it extends. */
export const lineageOf = (policy: Policy, role: Role): Role[] => reachable(policy, [role.name], (next) => next.extends)

/** The roles whose allows it has. */
export const allowSourcesOf = (policy: Policy, role: Role): Role[] =>
  reachable(policy, [role.name], (next) => [...next.extends, ...(next.allowLike ?? [])])

/** The roles that have all that this one allows. */
export const heirsOf = (policy: Policy, name: string): Role[] =>
  policy.roles.filter((role) => role.extends.includes(name) || role.allowLike?.includes(name))

export const delegatesOf = (policy: Policy, role: Role): string[] => [
  ...new Set(lineageOf(policy, role).flatMap((each) => each.delegates)),
]

/** Its delegates, and theirs. */
export const descendantsOf = (policy: Policy, role: Role): Role[] =>
  reachable(policy, delegatesOf(policy, role), (next) => delegatesOf(policy, next))

/** Lets an agent spawn the types of these roles, but not the types that a more specific role takes from them. */
export function spawnRules(policy: Policy, delegates: readonly string[]): Rule[] {
  const patternsOf = (delegated: boolean): string[] =>
    policy.roles.filter((role) => delegates.includes(role.name) === delegated).flatMap((role) => role.match)
  const others = patternsOf(false)
  return patternsOf(true).map((pattern) => {
    const taken = others.filter((other) => beats(other, pattern) && fitsType(pattern, sampleOfGlob(other)))
    return { scopes: SCOPE_BITS.execute, kind: 'agents', patterns: [pattern], ...(taken[0] && { except: taken }) }
  })
}
