import type { DecisionCode } from '../../core/decision.js'
import { attempt } from '../../core/errors.js'
import { escapeGlob } from '../../core/glob.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { isNameKind, type Rule } from '../../core/rules/rule.js'
import { splitResource } from '../../core/rules/rule-text.js'
import { cutFrom } from '../../policy/rule-sets/algebra.js'
import type { AgentRecord } from '../../store/agents.js'
import type { AccessRequirement } from '../authorize/requirement.js'
import { type Denial, deniedBy, isDenial } from '../authorize/result.js'
import { consider } from '../requests/answer.js'
import { decidersOf } from '../requests/deciders.js'
import { MOST_RULES } from '../requests/message.js'
import { isBase, type MissingAccess, readyFor, rulesOf } from '../requests/request.js'
import type { RequestContext } from '../requests/terms.js'
import type { Workspace } from '../workspace/workspace.js'
import type { CallEvaluation } from './evaluate.js'

/** `revoked` is not among these: giving a right back unasked would make revoking it pointless. */
const REQUESTABLE: readonly DecisionCode[] = ['not_granted', 'expired', 'budget_spent']
/** The refusals of a request that tell the agent more than the call's own denial does. */
const REPORTED: readonly DecisionCode[] = [
  'approval_pending',
  'request_denied',
  'too_many_requests',
  'exclusive',
  'internal_error',
]

/** Requests, in the agent's name, the grants that a call lacks, if that is all that stands in its way. */
export async function requestJustInTime(
  workspace: Workspace,
  evaluation: CallEvaluation,
): Promise<'granted' | Denial | undefined> {
  const context = requestFor(workspace, evaluation)
  if (!context) return undefined
  // No superior on another machine is asked, as a decision never waits on the network.
  const superiors = { deciders: decidersOf(workspace), upstream: new Map() }
  const { authorized, code, reason, suggestion } = await consider(context, superiors)
  if (authorized) return 'granted'
  const [first] = definiteDenials(evaluation)
  return REPORTED.includes(code) ? { ...first, ...deniedBy({ authorized, code, reason, suggestion }) } : undefined
}

const definiteDenials = ({ call, results }: CallEvaluation): Denial[] =>
  results.filter(isDenial).filter(({ promptable }) => !(promptable && call.canAsk))

export function requestFor(workspace: Workspace, evaluation: CallEvaluation): RequestContext | undefined {
  const { call, policy, principal } = evaluation
  const base = principal.grants.find(isBase)
  const denials = definiteDenials(evaluation)
  if (!base || denials.length === 0 || denials.length > MOST_RULES) return undefined
  const missing = denials.flatMap(({ code, requirement }) =>
    requirement?.type === 'access' && REQUESTABLE.includes(code)
      ? (missingAccess(workspace, base.agent, requirement) ?? [])
      : [],
  )
  if (missing.length < denials.length) return undefined
  const wanted = missing.flatMap((each) => each.wanted)
  const request = { base, wanted, task: base.grant.task, tool: call.tool, justInTime: missing }
  return { workspace, policy, request }
}

/** Gives nothing if no rule can name the access. */
function missingAccess(
  workspace: Workspace,
  agent: AgentRecord,
  requirement: AccessRequirement,
): MissingAccess | undefined {
  const { access } = requirement
  const rules = attempt(() => narrowestRules(requirement))
  if (!rules) return undefined
  const wanted = readyFor(workspace, agent, rules)
  // A command or a URL is requested by a name that says less than the call does, so an offer is tested on the call.
  const isNamedInFull = access.kind === 'file' || isNameKind(access.kind)
  return {
    wanted,
    isMetBy: (allow) =>
      isNamedInFull
        ? cutFrom(wanted, allow).length === 0
        : allow.some((rule) => new LinkRule(rule).allows(access) >= 0),
  }
}

function narrowestRules({ access: { bit, kind }, name, isTree }: AccessRequirement): Rule[] {
  if (isNameKind(kind)) return rulesOf({ claims: [name] })
  const [, text] = splitResource(name)
  // A `*` in a file's name is no wildcard.
  const pattern = kind === 'file' ? escapeGlob(text) + (isTree ? '/**' : '') : kindOf(kind).patternOf(text)
  return [{ scopes: bit, kind, patterns: [pattern] }]
}
