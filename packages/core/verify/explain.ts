import type { Decision } from '../decision.js'
import type { Chain } from '../format/chain.js'
import type { Link } from '../format/link.js'
import { type Access, isNameKind } from '../rules/rule.js'
import { formatRule } from '../rules/rule-text.js'
import { samplesOf } from '../rules/samples.js'
import type { CanonicalAccess } from '../rules/target.js'
import type { Evaluation, UnverifiedRights } from './effective-rights.js'

/** `write file:/srv/a.ts`, or a claim by itself. */
export const formatAccess = ({ scope, resource }: Access): string =>
  scope === 'hold' ? resource : `${scope} ${resource}`

export const claimsOfAccess = ({ scope, resource }: Access): string[] =>
  scope === 'hold' ? [resource] : [`scope:${scope}`, `resource:${resource}`]

export function reasonOf({ code, link, rule }: Evaluation, access: Access, caller: Link): string {
  const what = formatAccess(access)
  switch (code) {
    case 'allowed':
      return `Allowed by "${rule}"`
    case 'denied_by_rule':
      return `${what} is denied by the rule "${rule}"`
    case 'revoked':
      return `${what} needs ${rule}, which was revoked from ${link.agent}`
    case 'not_granted':
      if (access.scope === 'hold') return `Missing required claim: ${what}`
      return `${caller.agent} is not granted ${what}${link.agent === caller.agent ? '' : `, as ${link.agent} above it is not`}`
  }
}

export function decisionOf(evaluation: Evaluation, access: Access, rights: UnverifiedRights): Decision {
  const { code, link, rule } = evaluation
  const { leaf, person } = rights.chain
  const reason = reasonOf(evaluation, access, leaf)
  if (code === 'allowed') return { authorized: true, code, reason, agent: leaf.agent, person, link: link.id, rule }
  const claims = claimsOfAccess(access)
  return {
    authorized: false,
    code,
    reason,
    agent: leaf.agent,
    person,
    link: link.id,
    rule,
    required_claims: claims,
    get agent_claims() {
      // Listing them costs more than the decision, and few callers look.
      return claimsOf(rights)
    },
    missing_claims: claims,
    suggestion:
      code === 'not_granted' ? `Ask for a token that allows ${formatAccess(access)}.` : 'Do the task without this.',
  }
}

/** The holder's role, context, claims and rules, less what is revoked and the claims that a link above lacks. */
export function claimsOf(rights: UnverifiedRights): string[] {
  if (rights.hasRevokedClaims) return listClaims(rights)
  const claims = listed.get(rights.chain) ?? listClaims(rights)
  listed.set(rights.chain, claims)
  return [...claims]
}

/** Listing them costs more than a decision. */
const listed = new WeakMap<Chain, string[]>()

function listClaims(rights: UnverifiedRights): string[] {
  const { leaf, links } = rights.chain
  const claims = new Set(leaf.role === undefined ? [] : [`role:${leaf.role}`])
  for (const link of links)
    for (const [key, value] of Object.entries(link.context ?? {})) claims.add(`context:${key}:${value}`)
  for (const rule of leaf.allow) {
    for (const { part, target } of samplesOf(rule)) if (isListed(rights, target)) claims.add(formatRule(part).join())
  }
  return [...claims]
}

/**
 * A claim is listed only if every link gives it. A rule is listed unless revoked, as the links above may give a part
 * of it.
 */
function isListed(rights: UnverifiedRights, sample: CanonicalAccess): boolean {
  if (isNameKind(sample.kind)) return rights.evaluate(sample).code === 'allowed'
  return !rights.hasRevokedClaims || rights.evaluate(sample).code !== 'revoked'
}
