// A caller's authority in the terms of a sandbox's plan. Every answer comes from the authorizer.
import type { Need } from '../../accesses/need.js'
import type { Rights } from '../../sandbox/plan/plan.js'
import { checkEach } from '../authorize/authorize.js'
import { type ActiveToken, deniesOn } from '../authorize/principal.js'
import type { Requirement } from '../authorize/requirement.js'
import { isDenial } from '../authorize/result.js'
import type { CallState } from '../decide/evaluate.js'

/** `paidFor` are the tokens that the call is charged to. Another with a budget of its own is left out, as nothing counts its uses. */
export function rightsOf(
  { principal: whole, resolver }: CallState,
  paidFor: readonly ActiveToken[] = whole.tokens,
): Rights {
  const accounts = new Set(paidFor.flatMap(({ charges }) => charges.map(({ account }) => account)))
  const tokens = whole.tokens.filter(({ charges }) => charges.every(({ account }) => accounts.has(account)))
  const principal = { ...whole, tokens }
  const resolved = new Map<string, Requirement[]>()

  function requirementsOf(scope: 'read' | 'write', resource: string): Requirement[] {
    const need: Need = resource.startsWith('file:')
      ? { need: 'path', scope, path: resource.slice('file:'.length) }
      : { need: 'resource', scope, resource }
    const known = resolved.get(scope + resource) ?? resolver.resolve(need)
    resolved.set(scope + resource, known)
    return known
  }

  const isRefused = (requirements: readonly Requirement[]): boolean => checkEach(principal, requirements).some(isDenial)
  const asDenyOnly = (each: Requirement): Requirement =>
    each.type === 'access' ? { ...each, check: 'specific-denies' } : each
  const denies = (['read', 'write'] as const).flatMap((scope) =>
    ['file', 'url'].flatMap((kind) => deniesOn(whole, scope, kind)),
  )
  return {
    allow: tokens.flatMap(({ rights }) => rights.chain.links.flatMap(({ allow }) => allow)),
    deny: [...new Set(denies)],
    grants: (scope, resource) => !isRefused(requirementsOf(scope, resource)),
    forbids: (scope, resource) => isRefused(requirementsOf(scope, resource).map(asDenyOnly)),
  }
}
