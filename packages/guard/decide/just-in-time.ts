import path from 'node:path'
import { escapeGlob } from '../../core/rules/glob.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { type Rule, SCOPE_BITS } from '../../core/rules/rule.js'
import { splitResource } from '../../core/rules/rule-text.js'
import { type CanonicalAccess, canonicalAccess } from '../../core/rules/target.js'
import { factsOf } from '../../policy/facts.js'
import { cutFrom } from '../../policy/rule-sets/algebra.js'
import type { Refusal } from '../authorize/denial.js'
import { consider } from '../requests/answer.js'
import type { Superiors } from '../requests/escalate.js'
import { MOST_RULES } from '../requests/message.js'
import { isBase, type MissingAccess, readyFor, rulesOf } from '../requests/request.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Case, Hearing } from './evaluation.js'

/** A token that was revoked is not among these: giving it back unasked would make revoking it pointless. */
const ASKABLE = ['not_granted', 'expired', 'budget_spent']
const TELLING = ['approval_pending', 'request_denied', 'too_many_requests', 'exclusive', 'internal_error']

/** Asks, in the agent's name, for what a call lacks. Gives a refusal only if that says more than the call's own. */
export async function requestJustInTime(
  workspace: Workspace & Partial<Pick<Superiors, 'deciders'>>,
  facts: Case,
  { refusals, settler }: Hearing,
): Promise<'granted' | Refusal | undefined> {
  const { call, policy, resolvedGrants } = facts
  const base = resolvedGrants.find(isBase)
  const definite = refusals.filter(({ promptable }) => !(promptable && call.canAsk))
  const isLack = ({ code, access }: Refusal): boolean => access !== undefined && ASKABLE.includes(code)
  if (!base || definite.length === 0 || definite.length > MOST_RULES || !definite.every(isLack)) return undefined
  const lacks = definite.flatMap((refusal): MissingAccess[] => {
    const rules = rulesMeeting(refusal, settler.needed)
    return rules ? [missingAccess(readyFor(workspace, base.agent, rules), targetsOf(facts, refusal))] : []
  })
  if (lacks.length < definite.length) return undefined
  const wanted = lacks.flatMap((lack) => lack.wanted)
  const request = { base, wanted, task: base.grant.task, tool: call.tool, justInTime: lacks }
  // No superior elsewhere is asked, as a decision never waits on the network.
  const superiors = { deciders: workspace.deciders ?? new Map(), upstream: new Map() }
  const { authorized, code, reason, suggestion } = await consider({ workspace, policy, request }, superiors)
  if (authorized) return 'granted'
  return TELLING.includes(code) ? { ...definite[0], code, reason, suggestion } : undefined
}

/** A command or a URL is asked for by its label, which says less than the call does. So the call itself is tested. */
const missingAccess = (wanted: readonly Rule[], targets: readonly CanonicalAccess[]): MissingAccess => ({
  wanted,
  isMetBy: (allow) =>
    targets.length > 0
      ? targets.every((target) => allow.some((rule) => new LinkRule(rule).allows(target) >= 0))
      : cutFrom(wanted, allow).length === 0,
})

/** The narrowest rules that would meet the need. A `*` in a file's name is no wildcard. */
function rulesMeeting({ access, missing }: Refusal, needed: ReadonlySet<string>): Rule[] | undefined {
  const { scope, resource } = access as NonNullable<Refusal['access']>
  if (scope === 'hold') return rulesOf({ claims: missing?.length ? missing : [resource] })
  const [kind, name] = splitResource(resource)
  const rule = (pattern: string): Rule[] => [{ scopes: SCOPE_BITS[scope], kind, patterns: [pattern] }]
  if (kind === 'file') {
    const isTree = needed.has(`${scope} file:${path.posix.join(name, '**')}`)
    return rule(escapeGlob(name) + (isTree ? '/**' : ''))
  }
  try {
    return rule(kindOf(kind).patternOf(name))
  } catch {
    // No rule can spell it, so the call's own refusal stands.
    return undefined
  }
}

function targetsOf({ needs, policy, now }: Case, { access }: Refusal): CanonicalAccess[] {
  return needs
    .filter((need) => need.need === 'resource')
    .filter(
      ({ scope, label, resource, denyOnly }) =>
        !denyOnly && scope === access?.scope && (label ?? resource) === access.resource,
    )
    .map((need) => canonicalAccess({ ...need, facts: factsOf(policy, need.resource, now * 1000) }))
}
