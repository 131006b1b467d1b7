import { url } from '../../core/rules/kinds/url.js'
import { SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import { type CanonicalAccess, canonicalAccess } from '../../core/rules/target.js'
import { checkAccess } from './access.js'
import { deniesOn, type Principal } from './principal.js'
import type { UnknownRequirement } from './requirement.js'
import type { Denial, Result } from './result.js'

/** An unknown resource passes only if the answer would be the same whatever it turned out to be. */
export function checkUnknown(principal: Principal, requirement: UnknownRequirement): Result | undefined {
  const { scope, kind, partly } = requirement
  const doubt: Denial = { allowed: false, code: 'cannot_tell', requirement, promptable: true }
  if (!partly) {
    // An unknown file could be a protected one. An agent that may run any program could reach that anyway.
    const holdsEvery = holdsAll(principal, scope, kind) && (kind !== 'file' || holdsAll(principal, 'execute', 'cmd'))
    return holdsEvery ? undefined : doubt
  }
  const result = checkAccess(principal, partly)
  if (kind === 'url') return result?.allowed && holdsSite(principal, scope, partly.access) ? result : doubt
  // A deny matches an unknown word whatever it is, so this one only may apply. One that surely does is found apart.
  return result?.allowed === false && result.code === 'denied_by_rule' ? { ...result, ...doubt } : result
}

const holdsAll = (principal: Principal, scope: Scope, kind: string): boolean =>
  deniesOn(principal, scope, kind).length === 0 && principal.tokens.some(({ rights }) => rights.grantsAll(scope, kind))

/** Whether one token allows pages at any depth under the site's top page, and nothing on the site is excluded. */
function holdsSite(principal: Principal, scope: Scope, topPage: CanonicalAccess): boolean {
  const site = topPage.names[0] as string
  const denies = deniesOn(principal, scope, 'url')
  const exceptions = principal.tokens
    .flatMap(({ rights }) => rights.chain.links.flatMap(({ allow }) => allow))
    .filter((rule) => rule.concerns({ bit: SCOPE_BITS[scope], kind: 'url' }))
    .flatMap(({ except = [] }) => except)
  const isOnSite = (pattern: string): boolean => url.matcher(pattern.replace(/(?<=:\/\/[^/]*)\/.*/, ''), 'broad')(site)
  const excluded = [...denies.flatMap(({ patterns }) => patterns), ...exceptions]
  if (denies.some(({ kind }) => kind === '*') || excluded.some(isOnSite)) return false
  const pages = [0, 1, 64].map((depth) =>
    canonicalAccess({ scope, resource: `url:${site}${'x--unnamed/'.repeat(depth).slice(0, -1)}` }),
  )
  return principal.tokens.some(({ rights }) => pages.every((page) => rights.evaluate(page).code === 'allowed'))
}
