// Rules to add to a policy's text, so that it admits something more.

import { CapchainError } from '../core/errors.js'
import { LIMITS } from '../core/limits.js'
import { parseRule } from '../core/rules/rule-text.js'
import { type Data, dataOf, withData, withRoles } from './edit.js'
import type { Policy, PolicyFile } from './policy.js'
import { itemsOf, type RoleText, without, writtenRoles } from './written-roles.js'

export interface Addition {
  /** By the role's name, which may be new. Lists are added to those that the role has. */
  readonly roles: ReadonlyMap<string, RoleText>
  /** Left out of the denies of every agent. */
  readonly exceptions: readonly string[]
}

export function withAddition(file: PolicyFile, { roles, exceptions }: Addition): string {
  const { whole } = writtenRoles(file)
  const grown = [...roles].map(([name, more]) => [name, grownBy(whole.get(name), more)] as const)
  const text = withRoles(file, new Map(grown))
  if (exceptions.length === 0) return text
  const data: Data = dataOf(text)
  return withData(text, {
    ...data,
    exceptions: [...new Set([...((data.exceptions as string[] | null) ?? []), ...exceptions])],
  })
}

export function grownBy(role: RoleText | undefined, more: RoleText): RoleText {
  if (!role) return more
  const lists = (['delegates', 'claims', 'allow', 'exceptions'] as const).flatMap((key) => {
    const fresh = without(itemsOf(more, key), itemsOf(role, key))
    return fresh.length > 0 ? [[key, [...itemsOf(role, key), ...fresh]]] : []
  })
  return { ...role, ...Object.fromEntries(lists) }
}

/** The role that is every unnamed type's, and usually the base of the others. To widen it is to widen them all. */
export const isFallbackRole = (policy: Policy, name: string | undefined): boolean =>
  name === undefined ||
  (name !== policy.main && policy.roles.some((role) => role.name === name && role.match.includes('*')))

/** A name that no role has yet, for a role that is for this type. Some types cannot be matched by any. */
export function newRoleName(policy: Policy, type: string): string | undefined {
  if (/[*\\\p{Cc}]/u.test(type) || type.length > LIMITS.labelCharacters / 2) return undefined
  let name = type.replace(/\s+/g, '-')
  while (policy.roles.some((role) => role.name === name)) name += '-agent'
  return name
}

export const isPlainName = (access: string): boolean => /^(?:scope|capability):/.test(access)

/** An agent chooses its names, and one with a `*` in it would come back as a wildcard. The log cuts long ones at `…`. */
export function isSpellable(access: string): boolean {
  if (isPlainName(access)) return !access.includes('*')
  if (
    access
      .replace(/^(\w+ file:(?:.*\/)?)\*\*$/s, '$1')
      .replace(/(?<=^\w+ url:[^/]*\/\/(?:localhost|127\.0\.0\.1)):\*$/, '')
      .includes('*') ||
    /^\w+ cmd:.*[<"']/s.test(access)
  )
    return false
  try {
    return parseRule(access) !== undefined && !/[\s…]$/.test(access) && !/ file:~/.test(access)
  } catch (error) {
    if (error instanceof CapchainError) return false
    throw error
  }
}

/** A rule for a path in the home folder must hold for teammates too. */
export const withTilde = (access: string, home: string): string =>
  access.replace(/(?<=^\S+ file:).*/s, (name) =>
    `${name}/`.startsWith(`${home}/`) ? `~${name.slice(home.length)}` : name,
  )
