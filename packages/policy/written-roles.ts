// Roles as they are written, for the commands that rewrite a policy.

import { isDeepStrictEqual } from 'node:util'
import type { RuleInput } from '../core/rules/rule-text.js'
import { readDocuments } from './includes.js'
import type { PolicyFile, Values } from './policy.js'

export interface RoleText {
  description?: string
  replace?: boolean
  match?: string | string[]
  extends?: string | string[]
  allow_like?: string | string[]
  delegates?: string | string[]
  ttl?: string | number
  claims?: string[]
  allow?: RuleInput[]
  deny?: RuleInput[]
  exceptions?: string[]
  attributes?: Values
}

export type Roles = ReadonlyMap<string, RoleText>

export const LISTS = ['match', 'extends', 'allow_like', 'delegates', 'claims', 'allow', 'deny', 'exceptions'] as const

export const itemsOf = (role: RoleText, key: (typeof LISTS)[number]): unknown[] => [role[key] ?? []].flat()
export const without = (items: unknown[], others: unknown[]): unknown[] =>
  items.filter((item) => !others.some((other) => isDeepStrictEqual(item, other)))

/** The roles of a policy that loads: those that it includes, and those with its own text added. */
export function writtenRoles(file: PolicyFile, documents = readDocuments(file, [])): { included: Roles; whole: Roles } {
  let included = new Map<string, RoleText>()
  let whole = included
  for (const { written } of documents) {
    included = whole
    whole = new Map(included)
    const stated = Object.entries((written as { roles?: Record<string, RoleText | null> }).roles ?? {})
    const own = new Map(stated.map(([name, role]) => [name, role ?? {}]))
    for (const name of included.keys()) whole.set(name, withoutTakenTypes(included, name, own) as RoleText)
    for (const [name, role] of own) whole.set(name, added(whole.get(name), role))
  }
  return { included, whole }
}

/** The included role of this name, less the types that another of the `later` roles is for. */
export function withoutTakenTypes(included: Roles, name: string, later: Roles): RoleText | undefined {
  const role = included.get(name)
  if (role?.match === undefined) return role
  const taken = [...later].flatMap(([other, { match }]) =>
    other === name ? [] : (match ?? (included.has(other) ? [] : other)),
  )
  const isTaken = (type: string): boolean => taken.some((other) => other.toLowerCase() === type.toLowerCase())
  return { ...role, match: [role.match].flat().filter((type) => !isTaken(type)) }
}

function added(included: RoleText | undefined, { replace, ...own }: RoleText): RoleText {
  if (!included || replace) return own
  const lists = LISTS.filter((key) => own[key] !== undefined).map((key) => [
    key,
    [...itemsOf(included, key), ...itemsOf(own, key)],
  ])
  const attributes = own.attributes && { attributes: { ...included.attributes, ...own.attributes } }
  return { ...included, ...own, ...Object.fromEntries(lists), ...attributes }
}

/** What a policy must say for an included role to become `wanted`: what is new, or all of it if something goes. */
export function ownTextFor(wanted: RoleText, included: RoleText | undefined): RoleText {
  if (!included) return wanted
  const losesSomething =
    LISTS.some((key) => without(itemsOf(included, key), itemsOf(wanted, key)).length > 0) ||
    (included.ttl !== undefined && wanted.ttl === undefined) ||
    Object.keys(included.attributes ?? {}).some((name) => wanted.attributes?.[name] === undefined)
  if (losesSomething) return { replace: true, ...wanted }
  const entries = Object.entries(wanted).flatMap(([key, value]) => {
    const list = LISTS.find((each) => each === key)
    if (!list) return isDeepStrictEqual(value, included[key as keyof RoleText]) ? [] : [[key, value]]
    const fresh = without(itemsOf(wanted, list), itemsOf(included, list))
    // The scopes of one list of claims apply to the resources of that list alone.
    const isProduct = list === 'claims' && fresh.some((claim) => /^(?:scope|resource):/.test(claim as string))
    if (isProduct) return [[key, value]]
    return fresh.length > 0 ? [[key, fresh]] : []
  })
  return Object.fromEntries(entries)
}
